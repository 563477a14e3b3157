"""A clip of any length as a bounded number of frames."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np

from algorithms.arrays import Array, Image
from algorithms.errors import ModelError

MOST_FRAMES = 128
MOST_BYTES = 384 * 2**20
FEWEST_FRAMES = 8
"""Kept however large they are, since fewer cannot outvote an object."""


def capacity(frame: Image) -> int:
    """How many frames like this one are held at a time."""
    return min(max(MOST_BYTES // frame.nbytes, FEWEST_FRAMES), MOST_FRAMES)


def sample_evenly(frames: Iterable[Image]) -> list[Image]:
    """Every frame, or every 2nd, 4th, 8th..., whichever is the most that fit. The length need not be known."""
    kept: list[Image] = []
    stride = 1
    for index, frame in enumerate(frames):
        if frame.ndim not in (2, 3) or frame.size == 0 or frame.dtype.kind not in "uf":
            raise ModelError(f"a frame must be (H, W[, bands]), unsigned or float, not {_describe(frame)}")
        if kept and _describe(frame) != _describe(kept[0]):
            raise ModelError(f"the frames change from {_describe(kept[0])} to {_describe(frame)}; cut the clip there")
        if index % stride == 0:
            kept.append(frame)
        if len(kept) > capacity(frame):
            kept, stride = kept[::2], 2 * stride
    if not kept:
        raise ModelError("the clip has no frames")
    return kept


def strips(frames: Sequence[Image], values: int) -> Iterator[tuple[slice, Array]]:
    """Runs of rows, each with its (T, rows, W, bands) part of the clip, of about this many values."""
    height = len(frames[0])
    count = min(-(-len(frames) * frames[0].size // values), height)
    for index in range(count):
        rows = slice(index * height // count, (index + 1) * height // count)
        yield rows, np.stack([np.atleast_3d(frame[rows]) for frame in frames])


def like_frame(picture: Array, frame: Image) -> Image:
    """Real values in the frame's shape and type."""
    if frame.dtype.kind == "u":
        picture = np.rint(picture).clip(0, np.iinfo(frame.dtype).max)
    return picture.astype(frame.dtype).reshape(frame.shape)


def _describe(frame: Image) -> str:
    return f"{frame.shape} of {frame.dtype}"
