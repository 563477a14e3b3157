"""The files that `decompose` writes."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.files import explaining_failure
from agent.offline.batch.decomposer import FrameParts
from agent.offline.outputs.image_files import ImageFolder, encode
from agent.offline.outputs.writers import holds_source, in_background, open_video
from agent.pipeline.drawing import viewable
from agent.pipeline.scaling import enlarge_mask
from agent.sources import Size, Source
from algorithms.arrays import Image

VIDEO_NAME = "side_by_side.mp4"

_FOLDERS = {"low_rank": "low_rank", "sparse": "sparse", "mask": "masks"}
"""By the part's name, which also begins the names of its files."""


@contextmanager
def open_part_files(source: Source, output: Path, *, overwrite: bool) -> Iterator[list[Callable[[FrameParts], None]]]:
    """Gives a function for each output, to call with every frame's parts. Nothing is written before the first."""
    for folder in (output, *(output / name for name in _FOLDERS.values())):
        if holds_source(folder, source):
            raise UserError(f"{folder} holds the source itself; give --output a new or empty folder")
    with ExitStack() as stack:
        writers = []
        for part, name in _FOLDERS.items():
            with explaining_failure(output / name):
                images = ImageFolder(output / name, part, "--output", overwrite=overwrite)
            writers.append(stack.enter_context(in_background(output / name, partial(_write, images, part))))
        video = open_video(output / VIDEO_NAME, source, side_by_side, overwrite=overwrite)
        yield [*writers, stack.enter_context(video)]


def side_by_side(parts: FrameParts) -> tuple[Image, float]:
    """The frame, its low-rank part, its sparse part and its mask in a row, and the time at which to show them."""
    # Joined first, so that all three are shown with one level of white.
    pictures = viewable(np.hstack([parts.frame.image, parts.low_rank, parts.sparse]))
    return np.hstack([pictures, cv2.cvtColor(parts.mask, cv2.COLOR_GRAY2BGR)]), parts.frame.t


def _write(folder: ImageFolder, part: str, parts: FrameParts) -> None:
    enlarge = enlarge_mask if part == "mask" else _enlarge
    folder.write(parts.frame.index, *encode(enlarge(getattr(parts, part), parts.frame.size)))


def _enlarge(image: Image, size: Size) -> Image:
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
