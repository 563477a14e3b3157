"""How a frame as a whole fits the model, from the grid's samples."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Floats
from algorithms.background.adaptive.grid import DARK, TILE, Cells, Flags, Indices
from algorithms.jit import finite_kernel, inline

PRIOR_SAMPLES = f32(4)
"""A few samples prove nothing, so each share starts from this many that fit."""

_OUTLIER = f32(3)  # Times the noise, plus as many levels and per cent of the brightness.


class FrameStatistics(NamedTuple):
    sensor_noise: float
    """The mean absolute noise of the smoothest cells of this frame, in levels."""
    contradicted: float
    """The share of the visible scene that no noise explains."""
    relit: float
    """The mean correction for light, as a share of the brightness."""
    contrast: float
    """The frame's contrast over that of the learned scene."""
    unchanged: float
    """The share that is as in the frame before."""
    excluded: float
    """The share that is not visible."""
    onset: float
    """The share that has come to differ grossly in this frame."""
    onset_width: float
    """The share of the picture's width that the onset touches."""


def measure(cells: Cells, mean: Floats) -> FrameStatistics:
    planes = cells.luma, cells.previous, cells.expected, mean, cells.noise, cells.excluded
    return FrameStatistics(*_measure(*planes, cells.grid.samples, u64(cells.grid.columns)))


@inline
def outlier_limit(noise: f32, level: f32) -> f32:
    """The residual that no noise explains."""
    return f32(_OUTLIER * (noise + f32(1) + level / f32(100)))


@finite_kernel
def _measure(
    luma: Floats, previous: Floats, expected: Floats, mean: Floats, noise: Floats, excluded: Flags, samples: Indices,
    row: u64,
) -> tuple[float, float, float, float, float, float, float, float]:  # fmt: skip
    """The fields of `FrameStatistics`, from (cells,) planes at the cells `samples`."""
    count, one, before = f32(len(samples)), u64(1), samples[0]
    smoothness, contrast, learned_contrast = f32(0), count, count
    for q in samples:
        roughness = f32(0)
        for near in (q - one, q + one, q - row, q + row):
            roughness += abs(luma[q] - expected[q] - luma[near] + expected[near])
        smoothness += f32(1) / (roughness + f32(4))
        contrast += abs(luma[q] - luma[before])
        learned_contrast += abs(mean[q] - mean[before])
        before = q
    # A harmonic mean hears only the smoothest cells, whose residual is about five times as rough as their noise.
    sensor_noise = max((count / smoothness - f32(4)) / f32(5), f32(0))
    contradicted = relit = unchanged = visible = onset = f32(0)
    strips = np.zeros(TILE, f32)
    for q in samples:
        shown, residual, change = f32(not excluded[q]), abs(luma[q] - expected[q]), abs(luma[q] - previous[q])
        limit = outlier_limit(max(noise[q], sensor_noise), expected[q])
        visible += shown
        contradicted += shown * f32(residual > limit)
        unchanged += f32(change < limit)
        relit += abs(expected[q] - mean[q]) / (mean[q] + DARK)
        if not excluded[q] and min(residual, change) > f32(2) * limit:
            onset += f32(1)
            strips[q % row * u64(len(strips)) // row] += f32(1)
    touched = 0
    for strip in strips:
        touched += 3 * len(strips) * strip > onset
    return (
        float(sensor_noise), float(contradicted / (visible + PRIOR_SAMPLES)), float(relit / count),
        float(contrast / learned_contrast), float(unchanged / count), float(1 - visible / count), float(onset / count),
        touched / len(strips),
    )  # fmt: skip
