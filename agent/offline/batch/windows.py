"""Which frames of a recording are solved together, and at what size."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from agent.pipeline.scaling import fit_within
from agent.sources import Frame, Size

DEFAULT_MEMORY_MB = 600
MIN_FRAMES = 32
"""Frames are scaled down until this many fit in a window."""
MAX_FRAMES = 200
"""The cost of each frame grows with the window's length."""
WINDOWS_PER_STRETCH = 20
"""Bounds the frames that wait on disk."""


@dataclass(frozen=True, slots=True)
class WindowPlan:
    size: Size
    """At which the frames are solved."""
    frames: int
    """The most that one window holds."""

    @classmethod
    def for_frames_like(cls, first: Frame, length: int | None, values: int) -> WindowPlan:
        """For windows of at most so many `values`. A recording of a known, short `length` need not be scaled as far."""
        pixels = values // np.atleast_3d(first.image).shape[2]
        height, width = first.image.shape[:2]
        size = fit_within((width, height), pixels // min(length or MIN_FRAMES, MIN_FRAMES))
        return cls(size, min(max(pixels // (size[0] * size[1]), 1), MAX_FRAMES))

    def stretches[Item](self, frames: Iterable[Item]) -> Iterator[Iterator[Item]]:
        """Runs of consecutive frames, each to be used up before the next. Less than a window joins the run before."""
        rest = iter(frames)
        ahead = list(islice(rest, self.frames))

        def stretch() -> Iterator[Item]:
            yield from chain(ahead, islice(rest, self.frames * (WINDOWS_PER_STRETCH - 1)))
            ahead[:] = islice(rest, self.frames)
            if len(ahead) < self.frames:
                yield from ahead
                ahead.clear()

        while ahead:
            yield stretch()

    def windows(self, count: int) -> list[range]:
        """Interleaves the windows: each takes every n-th frame, and so spans the whole stretch.

        In a window of consecutive frames, whatever is slow or stops for a while would be low-rank, and so background.
        """
        stride = math.ceil(count / self.frames)
        return [range(first, count, stride) for first in range(stride)]
