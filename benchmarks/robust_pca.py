"""Robust PCA on short labelled clips: each method's masks, and the speed beside a full SVD in every iteration."""

import argparse
from collections.abc import Callable
from functools import partial
from itertools import islice
from pathlib import Path
from time import process_time

import numpy as np

from agent.errors import UserError
from agent.offline.evaluation.datasets import find_sequences
from algorithms.arrays import Array
from algorithms.lowrank import solve
from algorithms.lowrank.foreground import foreground_masks
from algorithms.metrics.masks import Confusion
from benchmarks.tables import print_table
from tests.algorithms.lowrank import robust_transcription

type Clips = dict[str, tuple[Array, Array]]

_METHODS = ("scm-rpca", "3wd", "rmamr", "stable-pcp", "pcp", "godec")
_TEXTBOOK: dict[str, Callable[[Array], robust_transcription.Parts]] = {
    "pcp": robust_transcription.pcp,
    "scm-rpca": robust_transcription.scm_rpca,
}
_MOST_FRAMES = 100


def labelled_clips(folder: Path) -> Clips:
    """The first scored frames of each sequence, with their labels."""
    clips = {}
    for sequence in find_sequences([folder]):
        with sequence.open() as source:
            scored = ((frame.image, truth) for frame, truth in sequence.read(source) if truth is not None)
            images, truths = zip(*islice(scored, _MOST_FRAMES), strict=True)
        clips[Path(sequence.name).name] = np.stack(images), np.stack(truths)
    return clips


def f_measure(method: str, frames: Array, truths: Array) -> float:
    return Confusion.of(foreground_masks(frames, solve(method, frames)), truths).f_measure


def compare_masks(clips: Clips) -> None:
    rows = []
    for method in _METHODS:
        scores = [f_measure(method, *clip) for clip in clips.values()]
        rows.append([method, *(f"{score:.3f}" for score in (*scores, np.mean(scores)))])
    print_table("F-measure with the defaults", ["Method", *clips, "Mean"], rows)


def compare_speeds(clips: Clips) -> None:
    """Both stop at the same residual. Run it after `compare_masks`, which loads the kernels."""
    rows = []
    for method, textbook in _TEXTBOOK.items():
        for name, (frames, _) in clips.items():
            peak = frames.max()
            ours, seconds = _timed(partial(solve, method, frames))
            theirs, their_seconds = _timed(partial(textbook, frames / peak))
            gap = np.abs(ours.low_rank - peak * theirs.low_rank).mean()
            times = f"{seconds:.2f}", f"{their_seconds:.2f}", f"{their_seconds / seconds:.1f}x"
            rows.append([method, name, *times, f"{ours.iterations} / {theirs.iterations}", f"{gap:.3f}"])
    header = ["Method", "Clip", "Seconds", "Full SVD", "Ratio", "Iterations", "Mean gap in L, grey levels"]
    print_table("CPU time beside the double-precision transcription, saliency included", header, rows)


def _timed[Result](work: Callable[[], Result]) -> tuple[Result, float]:
    started = process_time()
    return work(), process_time() - started


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.robust_pca", description=__doc__)
    parser.add_argument("folder", type=Path, help="sequences in CDnet's layout, such as UCSD's maritime clips")
    try:
        clips = labelled_clips(parser.parse_args().folder)
    except UserError as mistake:
        parser.exit(2, f"{mistake}\n")
    compare_masks(clips)
    compare_speeds(clips)


if __name__ == "__main__":
    main()
