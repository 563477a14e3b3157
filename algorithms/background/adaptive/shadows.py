"""The depth of this scene's cast shadows.

Objects come in every brightness, but all shadows of one lamp or sun take the same share of the light. They show as a
peak in the histogram of the ratios by which smooth, colourless changes darken the scene.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import Cells
from algorithms.jit import finite_kernel

BLACK = f32(5)
"""Levels added to both sides of a shadow's ratio."""

_BINS = 25
_DEEPEST, _FAINTEST = 7, 18  # Bins. Darker is a black object, and fainter is within the ordinary tolerance.
_STRIDE = 5
_MEMORY_SECONDS = 30.0
_PASSING_SECONDS = 2.0  # Someone in grey who stands longer than this would make a peak of their own.


class ShadowTuning(NamedTuple):
    share: float = 0.025
    """Of all changed cells, the share at the peak from which shadows are believed in."""
    flanks: float = 0.5
    """The peak counts as far as it rises above this share of the ratios on either side. Grey cars make no peak."""
    relief: float = 15.0
    veto: float = 1.0
    """A cell of at least that relief whose texture is gone counts this much against its ratio."""
    casters: float = 0.1
    """Something must cast them: this share of the changes is brighter or coloured. A lone grey object is no shadow."""
    margin: float = 0.8
    """Shadows reach down to this multiple of the peak's ratio."""
    smooth: float = 20.0
    """The most texture residual that a shadow's inside has."""


class Shadows:
    def __init__(self, tuning: ShadowTuning) -> None:
        self._tuning = tuning
        self._histogram = np.zeros(_BINS + 2)
        """Seconds times the share of the picture. Two more bins hold all changes, and those that no shadow makes."""
        self.estimate = np.zeros(2, f32)
        """The lowest ratio of luma to expected luma that a shadow explains, and the belief in it, from 0 to 1."""

    def learned(self) -> dict[str, Array]:
        return {"shadow_histogram": self._histogram, "shadow": self.estimate}

    def start(self) -> None:
        self._histogram[:] = 0
        self.estimate[:] = 0

    def learn(self, cells: Cells, covered: Floats, elapsed: float) -> None:
        self._histogram *= math.exp(-elapsed / _MEMORY_SECONDS)
        _count(
            cells.luma,
            cells.expected,
            cells.texture,
            cells.relief,
            cells.colour,
            covered,
            elapsed,
            self._tuning,
            self._histogram,
            self.estimate,
        )


@finite_kernel
def _count(
    luma: Floats, expected: Floats, texture: Floats, relief: Floats, colour: Floats, covered: Floats, elapsed: float,
    tuning: ShadowTuning, histogram: Array, estimate: Floats,
) -> None:  # fmt: skip
    weight = elapsed * _STRIDE / len(luma)
    for q in range(0, len(luma), _STRIDE):
        if (
            abs(luma[q] - expected[q]) > max(f32(0.25) * (expected[q] + BLACK), f32(15))
            and covered[q] < _PASSING_SECONDS
        ):
            ratio = (luma[q] + BLACK) / (expected[q] + BLACK)
            histogram[_BINS] += weight
            histogram[_BINS + 1] += weight * (ratio > 1 or colour[q] >= 1)
            if ratio < 1 and colour[q] < 1:
                # A plain object wipes out the scene's texture, which leaves a residual as rough as the scene.
                erased = relief[q] > tuning.relief and 0.5 * relief[q] < texture[q] < 1.3 * relief[q]
                histogram[max(int(ratio * _BINS), 0)] += weight * (
                    -tuning.veto if erased else texture[q] < tuning.smooth
                )
    peak = 0.0
    for middle in range(_DEEPEST, _FAINTEST + 1):
        mass = histogram[middle - 1] + histogram[middle] + histogram[middle + 1]
        mass -= tuning.flanks * (
            histogram[middle - 3] + histogram[middle - 2] + histogram[middle + 2] + histogram[middle + 3]
        )
        if mass > peak:
            peak, estimate[0] = mass, tuning.margin * (middle + 0.5) / _BINS
    # The constant is the doubt that a few hundredths of a picture-second of evidence must overcome.
    estimate[1] = min(max(3 * (peak / (histogram[_BINS] + 0.01) / tuning.share - 1), 0.0), 1.0)
    estimate[1] *= min(max(histogram[_BINS + 1] / (histogram[_BINS] + 1e-9) / tuning.casters * 2 - 1, 0.0), 1.0)
