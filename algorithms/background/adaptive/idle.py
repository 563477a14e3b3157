"""The frame-difference gate: a cheap test of whether anything has changed since the last frame that was worked on.

A camera sees an empty, unchanging scene for most of its life, and the test costs a fifth of a frame.
"""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Floats, Image
from algorithms.background.adaptive.features import FEWEST_SIGNIFICANT
from algorithms.background.adaptive.scene import NO_SHIFT, LearnedScene
from algorithms.background.adaptive.statistics import outlier_limit
from algorithms.jit import finite_kernel

LONGEST_SKIP = 0.45
"""Seconds. The gate is tried after as long without a find, so that a restless scene pays for few tests."""


class DifferenceGate:
    def __init__(self, scene: LearnedScene) -> None:
        self._scene = scene
        self._bands, self._luma = np.zeros_like(scene.cells.bands), np.zeros_like(scene.cells.luma)

    def sees_change(self, cube: Image, gain: float) -> bool:
        scene = self._scene
        scene.bands.pool(cube, NO_SHIFT, scene.grid, self._bands, self._luma)
        return _count_changes(self._bands, scene.cells.bands, scene.cells.flicker, f32(gain)) >= FEWEST_SIGNIFICANT


@finite_kernel
def _count_changes(now: Floats, before: Floats, flicker: Floats, gain: f32) -> int:
    """How many of the (bands, cells) differ by more than their `flicker`, (cells,), explains."""
    count = np.int32(0)
    for band in range(len(now)):
        for q in range(len(flicker)):
            # A band has about twice the noise of the luma, whose flicker this is, and a keyframe adds a step.
            limit = outlier_limit(f32(2) * (flicker[q] + f32(1)), before[band, q])
            count = np.int32(count + (gain * abs(now[band, q] - before[band, q]) > limit))
    return int(count)
