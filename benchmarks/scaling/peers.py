"""The least that any program has to do with the same input."""

from collections.abc import Iterable
from pathlib import Path

import av
import cv2
import numpy as np
import tifffile

from algorithms.arrays import Array, Image
from benchmarks.scaling.inputs import ACTIONS

_ROUNDS = 20


def decode(path: Path) -> None:
    """A video, without conversion to BGR, or every image below a folder."""
    if path.is_file():
        with av.open(str(path)) as container:
            container.streams.video[0].codec_context.thread_count = 1
            for _ in container.decode(video=0):
                pass
    for file in path.rglob("*.*"):
        if file.suffix == ".tif":
            tifffile.imread(file, key=slice(None))
        else:
            cv2.imread(str(file), cv2.IMREAD_UNCHANGED)


def mog2(frames: Iterable[Image]) -> None:
    """OpenCV's subtractor with its defaults, and nothing before or after it."""
    subtractor = cv2.createBackgroundSubtractorMOG2()
    for frame in frames:
        subtractor.apply(frame)


def parse_numbers(path: Path) -> None:
    np.array(path.read_bytes().split()[1:], float)


def k_means(sequences: Array) -> None:
    points = sequences.reshape(len(sequences), -1).astype(np.float32)
    labels = np.empty(len(points), np.int32)
    cv2.kmeans(points, ACTIONS, labels, (cv2.TERM_CRITERIA_MAX_ITER, _ROUNDS, 0), _ROUNDS, cv2.KMEANS_PP_CENTERS)
