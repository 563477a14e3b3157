"""The part detector on faces and bodies: accuracy by graph and weights, the time for one pose, and training."""

import argparse
import time
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import NamedTuple

import cv2
import numpy as np

from agent.offline.parts.keypoints import read_keypoints
from agent.offline.parts.pictures import read_picture
from algorithms.arrays import Image
from algorithms.metrics.parts import PartScore, longer_side
from algorithms.parts import Example, PartDetector, Points, train
from algorithms.parts.candidates import GRAPHS
from algorithms.parts.state import WEIGHTINGS
from benchmarks.tables import print_table

_BLOB, _PADDING = 150, 0.25
_TIMED = {"auto": 50, "astar": 5}


class Task(NamedTuple):
    folders: tuple[str, ...]
    """The first is scored. The others' columns correspond to its own by position."""
    mirror: tuple[int, ...]
    radius: float
    length: Callable[[Points], float]
    reference: str


TASKS = {
    "faces": Task(("faces",), (1, 0, 2, 4, 3), 0.2, lambda points: longer_side(points[:2]), "the eye distance"),
    "bodies": Task(
        ("parse", "leeds"), (5, 4, 3, 2, 1, 0, 11, 10, 9, 8, 7, 6, 12, 13), 0.1, longer_side, "the box's longer side"
    ),
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "folder", type=Path, help="holds faces, parse and leeds, each with keypoints.csv, and no_people"
    )
    parser.add_argument("--only", choices=TASKS)
    parser.add_argument("--tries", type=int, help="tests tried at each node; 1 gives fully random trees")
    arguments = parser.parse_args()
    cv2.setNumThreads(1)
    backgrounds = [read_picture(path) for path in sorted((arguments.folder / "no_people").glob("*.jpg"))]
    for name in [arguments.only] if arguments.only else TASKS:
        _run(name, arguments.folder, backgrounds, {"tries": arguments.tries} if arguments.tries else {})


def _run(name: str, folder: Path, backgrounds: Sequence[Image], options: dict[str, int]) -> None:
    task = TASKS[name]
    files = [read_keypoints(folder / each / "keypoints.csv") for each in task.folders]
    learning, validation, test = (
        [
            Example(read_picture(each.image), each.points)
            for file in files
            for each in file.objects
            if each.split == split
        ]
        for split in ("train", "val", "test")
    )
    wall, cpu = time.perf_counter(), time.process_time()
    detector = train(learning, files[0].parts, validation, backgrounds, task.mirror, **options)
    wall, cpu = time.perf_counter() - wall, time.process_time() - cpu
    megabytes = sum(array.nbytes for array in detector.state().values()) / 1e6
    print_table(
        f"Training on {name}",
        ["Train", "Validation", "Seconds", "CPU seconds", "MB in memory"],
        [[str(len(learning)), str(len(validation)), f"{wall:.0f}", f"{cpu:.0f}", f"{megabytes:.0f}"]],
    )
    _print_accuracy(name, detector, test)
    if name == "bodies":
        _print_times(detector, test)


def _print_accuracy(name: str, detector: PartDetector, test: Sequence[Example]) -> None:
    task, truth = TASKS[name], np.array([example.points for example in test])
    lengths = [task.length(points) for points in truth]
    found: dict[tuple[str, str], list[Points]] = {}
    for example in test:
        scales = list(detector.scales(example.image))
        for variant in product(GRAPHS, WEIGHTINGS):
            found.setdefault(variant, []).append(detector.choose(scales, *variant).points)
        candidates = np.concatenate([scale.points for scale in scales], axis=1)
        nearest = np.nanargmin(np.linalg.norm(candidates - np.nan_to_num(example.points)[:, None], axis=2), axis=1)
        found.setdefault(("nearest candidate", ""), []).append(candidates[np.arange(len(nearest)), nearest])
    scores = {variant: PartScore.of(points, truth, lengths, task.radius) for variant, points in found.items()}
    print_table(
        f"Parts within {task.radius} of {task.reference}, on {len(test)} test {name}",
        ["Graph", "Weights", "Within", "Beyond", "Missing"],
        [[*variant, f"{score.within:.1%}", str(score.out), str(score.fn)] for variant, score in scores.items()],
    )
    best = np.array(found["complete", "learned"])
    shares = (PartScore.of(best[:, [at]], truth[:, [at]], lengths, task.radius).within for at in range(best.shape[1]))
    print_table("By part, complete and learned", detector.parts, [[f"{share:.0%}" for share in shares]])


def _print_times(detector: PartDetector, test: Sequence[Example]) -> None:
    rows = []
    for solver, count in _TIMED.items():
        blobs, times = [_blob(example) for example in test[:count]], []
        detector.detect(blobs[0], _BLOB, solver=solver)
        for blob in blobs:
            start = time.process_time()
            detector.detect(blob, _BLOB, solver=solver)
            times.append(1000 * (time.process_time() - start))
        rows.append([solver, str(count), f"{np.median(times):.0f}", f"{max(times):.0f}"])
    print_table(
        f"One pose in a blob of {_BLOB} pixels, on one core", ["Solver", "Blobs", "Median ms", "Slowest ms"], rows
    )


def _blob(example: Example) -> Image:
    """The object's box at the blob's size, with the padding that the agent adds."""
    zoom = _BLOB / longer_side(example.points)
    low, high = zoom * np.nanmin(example.points, axis=0), zoom * np.nanmax(example.points, axis=0)
    shape = np.rint(high - low + 2 * _PADDING * _BLOB).astype(int).tolist()
    return cv2.getRectSubPix(cv2.resize(example.image, None, fx=zoom, fy=zoom), shape, ((low + high) / 2).tolist())


if __name__ == "__main__":
    main()
