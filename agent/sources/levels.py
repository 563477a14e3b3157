"""Automatic black and white levels, for a 16-bit or float source without the setting `levels`."""

import math

import numpy as np

from algorithms.arrays import Image

_SAMPLES = 2000
_FOLLOW_SECONDS = 30.0
_SPAN_RATE = 0.001  # A share each second. At the ends of the range that is an eighth of a level.
_LONGEST_STEP, _MAX_CLIPPED = 5.0, 5.0  # Seconds.


class AutoLevels:
    """Keeps the median at mid grey, with room on each side of the scene's range.

    The levels follow a scene that warms or cools, so that it stays in range, and too slowly to look like motion.
    """

    def __init__(self) -> None:
        self.levels: tuple[float, float] | None = None
        """Unknown until a picture has shown more than one value."""
        self._middle = self._span = self._time = self._clipped_for = 0.0

    def follow(self, image: Image, t: float) -> None:
        step, self._time = min(max(t - self._time, 0.0), _LONGEST_STEP), t
        stride = max(math.isqrt(image.size // _SAMPLES), 1)
        values = image[::stride, ::stride]
        values = np.sort(values[np.isfinite(values)])
        if not values.size or values[0] == values[-1]:  # A closed shutter.
            return
        least, low, below, above, high, most = (
            float(values[index])
            for index in (len(values) * np.array([0.005, 0.1, 0.4999, 0.5, 0.9, 0.995])).astype(np.intp)
        )
        middle = (below + above) / 2
        # A stove or a dead pixel may be clipped, rather than flatten all the rest.
        span = min(3 * (most - least), 12 * (high - low)) or 3 * (float(values[-1]) - float(values[0]))
        if self.levels is not None:
            black, white = self.levels
            is_clipped = 2 * np.count_nonzero((values < black) | (values > white)) > len(values)
            self._clipped_for = self._clipped_for + step if is_clipped else 0.0
        if self.levels is None or self._clipped_for >= _MAX_CLIPPED:
            self._middle, self._span, self._clipped_for = middle, span, 0.0
        else:
            # Something large and warm that passes must not drag the rest of the picture with it.
            pull = min(max(middle - self._middle, -self._span / 4), self._span / 4)
            self._middle += pull * step / _FOLLOW_SECONDS
            most_change = 1 + _SPAN_RATE * step
            self._span = min(max(span, self._span / most_change), self._span * most_change)
        self.levels = (self._middle - self._span / 2, self._middle + self._span / 2)
