"""How a frame as a whole fits the model, from the grid's samples."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Floats
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Indices
from algorithms.jit import finite_kernel, inline

PRIOR_SAMPLES = f32(4)
"""A few samples prove nothing, so each share starts from this many that fit."""

_STRIPS = 8  # Across the picture.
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


class Onset(NamedTuple):
    """What is foreground or differs grossly from the scene, and was no object in the frame before."""

    share: float
    width: float
    """The share of the picture's width that it touches."""
    density: float
    """The share of its bounding box that it fills."""


def measure(cells: Cells, mean: Floats) -> FrameStatistics:
    planes = cells.luma, cells.previous, cells.expected, mean, cells.noise, cells.excluded
    return FrameStatistics(*_measure(*planes, cells.grid.samples, u64(cells.grid.columns)))


def find_onset(cells: Cells, excluded_before: Flags, sensor_noise: float) -> Onset:
    planes = cells.luma, cells.expected, cells.colour, cells.noise, cells.foreground, excluded_before
    return Onset(*_onset(*planes, cells.grid.samples, cells.grid.columns, f32(sensor_noise)))


@inline
def outlier_limit(noise: f32, level: f32) -> f32:
    """The residual that no noise explains."""
    return f32(_OUTLIER * (noise + f32(1) + level / f32(100)))


@finite_kernel
def _measure(
    luma: Floats, previous: Floats, expected: Floats, mean: Floats, noise: Floats, excluded: Flags, samples: Indices,
    row: u64,
) -> tuple[float, float, float, float, float, float]:  # fmt: skip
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
    contradicted = relit = unchanged = visible = f32(0)
    for q in samples:
        shown, residual, change = f32(not excluded[q]), abs(luma[q] - expected[q]), abs(luma[q] - previous[q])
        limit = outlier_limit(max(noise[q], sensor_noise), expected[q])
        visible += shown
        contradicted += shown * f32(residual > limit)
        unchanged += f32(change < limit)
        relit += abs(expected[q] - mean[q]) / (mean[q] + DARK)
    return (
        float(sensor_noise), float(contradicted / (visible + PRIOR_SAMPLES)), float(relit / count),
        float(contrast / learned_contrast), float(unchanged / count), float(1 - visible / count),
    )  # fmt: skip


@finite_kernel
def _onset(
    luma: Floats, expected: Floats, colour: Floats, noise: Floats, foreground: Flags, excluded: Flags,
    samples: Indices, columns: int, sensor_noise: f32,
) -> tuple[float, float, float]:  # fmt: skip
    """The fields of `Onset`, from (cells,) planes at the cells `samples`."""
    strips, share = np.zeros(_STRIPS), 0.0
    left, top, right, bottom = columns, len(luma), 0, 0
    for q in samples:
        limit = f32(2) * outlier_limit(max(noise[q], sensor_noise), expected[q])
        gross = max(abs(luma[q] - expected[q]), f32(2) * colour[q]) > limit
        if not excluded[q] and (gross or foreground[q] > 255 // 2):
            y, x = divmod(int(np.int64(q)), columns)
            strips[x * _STRIPS // columns] += 1 / len(samples)
            share += 1 / len(samples)
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    touched = 0
    for strip in strips:
        touched += int(3 * _STRIPS * strip > share)
    return share, touched / _STRIPS, share * len(luma) / max((right - left) * (bottom - top), 1)
