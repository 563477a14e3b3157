"""A picture of the empty scene, to stand in for a stacked source that has stopped."""

import math
from collections import deque
from dataclasses import replace

import numpy as np

from agent.sources.frame import Frame

_SAMPLES, _SAMPLE_SECONDS = 9, 4.0
"""Someone who stays in one place for less than half of this window is not in the median."""
_MAX_BYTES, _LEAST_SAMPLES = 32 * 2**20, 3


class TemporalMedian:
    """A source's last picture may show a passer-by, who would keep an event open. Its recent median does not."""

    def __init__(self) -> None:
        self._samples: deque[Frame] = deque()
        self._due = -math.inf
        self._median: Frame | None = None

    def add(self, frame: Frame, captured: float) -> None:
        if self._samples and _layout(frame) != _layout(self._samples[-1]):
            self._samples.clear()
        elif captured < self._due:
            return
        count = max(min(_MAX_BYTES // frame.image.nbytes, _SAMPLES), _LEAST_SAMPLES)
        self._samples.append(frame.without_full_image())
        if len(self._samples) > count:
            self._samples.popleft()
        self._due, self._median = captured + _SAMPLE_SECONDS * _SAMPLES / count, None

    def frame(self) -> Frame:
        """Call after `add`. It is computed only when asked for."""
        if self._median is None:
            images = [sample.image for sample in self._samples]
            middle = (len(images) - 1) // 2
            # Of an even number the newest is left out, since a tie could go to the passer-by.
            image = np.partition(images[: 2 * middle + 1], middle, axis=0)[middle].copy()
            self._median = replace(self._samples[-1], image=image).without_full_image()
        return self._median


def _layout(frame: Frame) -> object:
    return frame.size, frame.image.shape, frame.image.dtype
