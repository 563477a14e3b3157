"""The files that `decompose` writes."""

from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

import cv2
import numpy as np

from agent.offline.batch.decomposer import FrameParts
from agent.offline.outputs.files import refuse_input_folder
from agent.offline.outputs.image_files import ImageFolder, encode
from agent.offline.outputs.video_file import VideoFile
from agent.offline.outputs.writer_thread import WriterThread
from agent.pipeline.drawing import viewable
from agent.pipeline.scaling import enlarge_mask
from agent.sources import Size, Source
from algorithms.arrays import Image

VIDEO_NAME = "side_by_side.mp4"

_FOLDERS = {"low_rank": "low_rank", "sparse": "sparse", "mask": "masks"}
"""By the part's name, which also begins the names of its files."""


@contextmanager
def open_part_files(source: Source, output: Path, *, overwrite: bool) -> Iterator[list[WriterThread[FrameParts]]]:
    """Gives a writer for each output. Nothing is written before the first frame."""
    refuse_input_folder(output, source.files, "--output")
    writers: list[WriterThread[FrameParts]] = [
        _PartFolder(output / name, part, "--output", source.files, overwrite=overwrite)
        for part, name in _FOLDERS.items()
    ]
    writers.append(_SideBySide(output / VIDEO_NAME, source, overwrite=overwrite))
    with ExitStack() as stack:
        yield [stack.enter_context(closing(writer)) for writer in writers]


class _SideBySide(VideoFile[FrameParts]):
    """The frame, its low-rank part, its sparse part and its mask in a row."""

    def _draw(self, parts: FrameParts) -> tuple[Image, float]:
        # Joined first, so that all three are shown with one level of white.
        pictures = viewable(np.hstack([parts.frame.image, parts.low_rank, parts.sparse]))
        return np.hstack([pictures, cv2.cvtColor(parts.mask, cv2.COLOR_GRAY2BGR)]), parts.frame.t


class _PartFolder(ImageFolder[FrameParts]):
    def _save(self, parts: FrameParts) -> None:
        enlarge = enlarge_mask if self._prefix == "mask" else _enlarge
        self._save_file(parts.frame.index, *encode(enlarge(getattr(parts, self._prefix), parts.frame.size)))


def _enlarge(image: Image, size: Size) -> Image:
    return image if image.shape[1::-1] == size else cv2.resize(image, size, interpolation=cv2.INTER_LINEAR)
