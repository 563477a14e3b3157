"""A cheap look at whether anything has changed since the last frame that was worked on.

A camera sees an empty, unchanging scene for most of its life, and a glance costs a fifth of a frame.
"""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Floats, Image
from algorithms.background.adaptive.bands import Bands
from algorithms.background.adaptive.grid import Cells
from algorithms.jit import finite_kernel

# Under what makes a cell foreground, and over what noise and a codec do.
_FLOOR, _FLICKER, _BRIGHTNESS = 7.0, 6.0, 0.05
_FEWEST_CHANGES = 4


class Glance:
    def __init__(self, cells: Cells) -> None:
        self._bands, self._luma = np.zeros_like(cells.bands), np.zeros_like(cells.luma)

    def sees_change(self, cube: Image, bands: Bands, cells: Cells, flicker: Floats, gain: float) -> bool:
        bands.pool(cube, (0, 0), cells.grid, self._bands, self._luma)
        return _count_changes(self._bands, cells.bands, flicker, _FLOOR / gain) >= _FEWEST_CHANGES


@finite_kernel
def _count_changes(now: Floats, before: Floats, flicker: Floats, floor: float) -> int:
    count = np.int32(0)
    for band in range(len(now)):
        for q in range(len(flicker)):
            limit = f32(floor) + f32(_FLICKER) * flicker[q] + f32(_BRIGHTNESS) * before[band, q]
            count = np.int32(count + (abs(now[band, q] - before[band, q]) > limit))
    return int(count)
