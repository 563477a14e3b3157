"""Turns what FFmpeg decodes into upright arrays, scaling and converting in one pass."""

import threading
from functools import partial

import av
import numpy as np
from av.video.reformatter import Interpolation, VideoReformatter

from agent.sources.frame import Frame, Size, WorkingSize, check_size
from agent.sources.halving import can_halve, halve
from algorithms.arrays import Image


class PictureConverter:
    """Converts pictures that have the size, format and rotation of `first`."""

    def __init__(self, first: av.VideoFrame, working_size: WorkingSize | None) -> None:
        self.layout = _layout(first)
        self._quarter_turns = round(first.rotation / 90) % 4
        self._is_mirrored = _is_mirrored(first)
        self._format = _array_format(first.format)
        self._size = self._turned((first.width, first.height))
        self._wanted = working_size(*self._size) if working_size else self._size
        self._reformatter = VideoReformatter()
        self._full_reformatter, self._full_lock = VideoReformatter(), threading.Lock()

    def frame(self, picture: av.VideoFrame, t: float, index: int) -> Frame:
        image = self._convert(picture, self._wanted, self._reformatter)
        unscaled = None if self._wanted == self._size else partial(self._full_image, picture)
        return Frame(image, t, index, self._size, unscaled)

    def _full_image(self, picture: av.VideoFrame) -> Image:
        # Any thread may ask for it, and a reformatter serves one at a time.
        with self._full_lock:
            return self._convert(picture, self._size, self._full_reformatter)

    def _convert(self, picture: av.VideoFrame, size: Size, reformatter: VideoReformatter) -> Image:
        width, height = self._turned(size)
        if can_halve(picture, (width, height)):
            image = halve(picture)
        else:
            image = reformatter.reformat(
                picture, width, height, self._format, interpolation=Interpolation.AREA, threads=1
            ).to_ndarray()
        if self._is_mirrored:
            image = image[::-1]
        return np.ascontiguousarray(np.rot90(image, self._quarter_turns) if self._quarter_turns else image)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self._quarter_turns % 2 else size


def converter_for(
    picture: av.VideoFrame, last: PictureConverter | None, working_size: WorkingSize | None
) -> PictureConverter:
    """The last converter, or a new one if a live stream has changed its size or format."""
    if last is not None and last.layout == _layout(picture):
        return last
    check_size("the picture", picture.width, picture.height)
    return PictureConverter(picture, working_size)


def _layout(picture: av.VideoFrame) -> tuple[int, int, str]:
    return picture.width, picture.height, picture.format.name


def _is_mirrored(picture: av.VideoFrame) -> bool:
    """`rotation` says only where the x axis goes. A negative determinant also reverses the y axis."""
    matrix = picture.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return False
    (xx, xy, _), (yx, yy, _), _ = np.frombuffer(bytes(matrix), np.int32).reshape(3, 3).tolist()
    return bool(xx * yy < xy * yx)


def _array_format(decoded: av.VideoFormat) -> str:
    if not decoded.name.startswith("gray"):
        return "bgr24"
    return "gray" if decoded.components[0].bits <= 8 else "gray16le"
