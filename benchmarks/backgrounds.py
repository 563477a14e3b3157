"""Backgrounds beside the temporal median: `python -m benchmarks.backgrounds DATA [--solvers SEQUENCE]`."""

import argparse
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent.offline.batch.background import BackgroundMethod
from agent.offline.evaluation.datasets import find_sequences
from agent.sources.images import read_image
from algorithms.arrays import Array, Image
from algorithms.lowrank import SOLVER_NAMES
from algorithms.lowrank.initialisation import estimate_background
from algorithms.lowrank.initialisation.sampling import like_frame
from algorithms.metrics.backgrounds import score_background
from benchmarks.tables import print_table

_BACKGROUND_LABELS = (0, 50)
_OBJECT_LEVELS = 30
_HIDDEN = np.uint16(256)


def load(folder: Path) -> tuple[Array, Image]:
    """The labelled frames, and `background.png` or else the median of each pixel's values labelled background."""
    (sequence,) = find_sequences([folder])
    with sequence.open() as source:
        pairs = [(frame.image, truth) for frame, truth in sequence.read(source) if truth is not None]
    frames = np.stack([image for image, _ in pairs])
    if (given := folder / "background.png").exists():
        return frames, read_image(given)
    clear = np.stack([np.isin(truth, _BACKGROUND_LABELS) for _, truth in pairs])[..., None]
    clear |= ~clear.any(axis=0)
    rows = []
    for values, shown in zip(np.moveaxis(frames, 0, -1), np.moveaxis(clear, 0, -1), strict=True):
        ordered = np.sort(np.where(shown, values, _HIDDEN).copy())
        count = shown.sum(axis=-1, keepdims=True)
        rows.append(np.take_along_axis(ordered, np.concatenate([(count - 1) // 2, count // 2], -1), -1).mean(axis=-1))
    return frames, like_frame(np.stack(rows), frames[0])


def _median(frames: Array) -> Image:
    return like_frame(np.stack([np.median(row, axis=0) for row in frames.swapaxes(0, 1)]), frames[0])


def _measure(method: Callable[[], Image], truth: Image) -> list[str]:
    began = time.process_time()
    picture = method()
    seconds = time.process_time() - began
    return [f"{score_background(picture, truth).age:.2f}", f"{seconds:.2f}"]


def _default_row(folder: Path) -> list[str]:
    frames, truth = load(folder)
    turned = estimate_background(frames[::-1, :, ::-1])[:, ::-1]
    return [
        folder.name,
        str(len(frames)),
        *_measure(partial(_median, frames), truth),
        *_measure(partial(estimate_background, frames), truth),
        f"{score_background(turned, truth).age:.2f}",
    ]


def _best_blend(folder: Path) -> float:
    """The error that is left when the frames' weights are fitted to the true picture, with objects taken out."""
    frames, truth = load(folder)
    grey = np.stack(
        [cv2.cvtColor(image, cv2.COLOR_BGR2GRAY).ravel() for image in (truth, estimate_background(frames), *frames)]
    )
    wanted, empty, seen = grey[0].astype(float), grey[1].astype(float), grey[2:]
    terms = np.vstack([np.where(np.abs(seen - empty) > _OBJECT_LEVELS, empty, seen), empty, np.ones_like(empty)])
    return float(np.abs(np.linalg.solve(terms @ terms.T, terms @ wanted) @ terms - wanted).mean())


def _solver_row(name: str, frames: Array, truth: Image) -> list[str]:
    began = time.process_time()
    picture, converged = BackgroundMethod.parse(name).estimate(lambda: frames)
    seconds = time.process_time() - began
    return [name, f"{score_background(picture, truth).age:.2f}", f"{seconds:.1f}", "yes" if converged else "no"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder of labelled sequences in CDnet's layout")
    parser.add_argument("--solvers", metavar="SEQUENCE", help="run every solver on this sequence instead")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    if arguments.solvers:
        frames, truth = load(arguments.data / arguments.solvers)
        rows = [["temporal median", *_measure(partial(_median, frames), truth), "-"]]
        rows += [_solver_row(name, frames, truth) for name in ("montage", *SOLVER_NAMES)]
        print_table(arguments.solvers, ["Method", "AGE", "CPU s", "Converged"], rows)
    else:
        header = ["Sequence", "Frames", "Median: AGE", "CPU s", "montage: AGE", "CPU s", "Reversed and mirrored: AGE"]
        folders = sorted(path for path in arguments.data.iterdir() if path.is_dir())
        print_table("Mean grey-level error", header, [_default_row(folder) for folder in folders])
        for folder in (folder for folder in folders if (folder / "background.png").exists()):
            print(f"\n{folder.name}: the least-squares blend of all frames scores {_best_blend(folder):.2f}.")


if __name__ == "__main__":
    main()
