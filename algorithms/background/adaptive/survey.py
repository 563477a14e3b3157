"""How a frame as a whole fits the model, from the grid's samples."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Indices
from algorithms.jit import finite_kernel, inline

_EDGE = 30  # The relief from which a cell tells how well frame and model are aligned.
_LIVELY = 0.5
_GUST_STEP, _GUST_STEPS = f32(0.5), 32
_CALM_SAMPLES = 8
_FITTING_SAMPLES = f32(4)  # A few samples prove nothing, so each count starts from a handful that fit.
_STRIPS = 8

_LUMA, _CHANGE, _RESIDUAL, _EXPECTED, _MEAN, _TEXTURE, _RELIEF, _NOISE, _LIVELINESS, _VISIBLE = range(10)


class Survey(NamedTuple):
    slack: float
    """The residual per unit of relief: blur, and what registration left."""
    excess: float
    """The residual over the learned noise, at least 1."""
    contradicted: float
    """The share of the visible scene that no noise explains."""
    relit: float
    """The mean correction for light, as a share of the brightness."""
    contrast: float
    """The frame's contrast over that of the learned scene."""
    grain: float
    """The sensor's noise as this frame shows it, in levels."""
    unchanged: float
    """The share that is as in the frame before."""
    gust: float
    """By how many times their liveliness water and leaves exceed their usual residual."""
    held: float
    """The share that is not visible."""


class Onset(NamedTuple):
    """What has come to differ in this frame."""

    share: float
    spread: float
    """The share of the picture's width that it touches."""
    density: float
    """The share of its bounding box that it fills."""


def take_survey(cells: Cells, mean: Floats, noise: Floats, liveliness: Floats) -> Survey:
    planes = cells.luma, cells.previous, cells.expected, mean, cells.texture, cells.relief, noise, liveliness
    return Survey(*_survey(*planes, cells.held, cells.grid.samples))


def find_onset(cells: Cells) -> Onset:
    return Onset(*_onset(cells.score, cells.held, cells.grid.samples, cells.grid.columns))


@inline
def _gust(at: Floats) -> f32:
    """Near the median over the lively samples, so that an object must stir most of them to pass for wind."""
    tally = np.zeros(_GUST_STEPS, np.int32)
    tally[0] = total = _CALM_SAMPLES
    for s in range(at.shape[1]):
        if at[_LIVELINESS, s] > _LIVELY:
            unusual = min(at[_RESIDUAL, s], f32(2) * at[_CHANGE, s]) - at[_NOISE, s]
            tally[min(max(int(unusual / (_GUST_STEP * at[_LIVELINESS, s])), 0), _GUST_STEPS - 1)] += 1
            total += 1
    step, reached = 0, tally[0]
    while reached <= 0.6 * total:
        step += 1
        reached += tally[step]
    return _GUST_STEP * f32(step)


@finite_kernel
def _survey(
    luma: Floats, previous: Floats, expected: Floats, mean: Floats, texture: Floats, relief: Floats, noise: Floats,
    liveliness: Floats, held: Flags, samples: Indices,
) -> tuple[float, float, float, float, float, float, float, float, float]:  # fmt: skip
    at, count = np.empty((10, len(samples)), f32), f32(len(samples))
    for s, q in enumerate(samples):
        at[_LUMA, s], at[_CHANGE, s], at[_RESIDUAL, s] = luma[q], abs(luma[q] - previous[q]), abs(luma[q] - expected[q])
        at[_EXPECTED, s], at[_MEAN, s], at[_TEXTURE, s], at[_RELIEF, s] = expected[q], mean[q], texture[q], relief[q]
        at[_NOISE, s], at[_LIVELINESS, s], at[_VISIBLE, s] = noise[q], liveliness[q], not held[q]
    smoothness, contrast, learned_contrast = f32(0), count, count
    for s in range(len(samples)):
        smoothness += f32(1) / (at[_TEXTURE, s] + f32(4))
    for s in range(len(samples) - 1):
        contrast += abs(at[_LUMA, s + 1] - at[_LUMA, s])
        learned_contrast += abs(at[_MEAN, s + 1] - at[_MEAN, s])
    # A harmonic mean hears only the smoothest cells, whose texture residual is about five times their noise.
    grain, gust = (count / smoothness - f32(4)) / f32(5), _gust(at)
    slack = edges = excess = contradicted = relit = unchanged = visible = f32(0)
    for s in range(len(samples)):
        shown, residual, learned = at[_VISIBLE, s], at[_RESIDUAL, s], at[_NOISE, s]
        edge = shown * f32(at[_RELIEF, s] > _EDGE)
        slack += edge * min((residual - learned) / (at[_RELIEF, s] + f32(1)), f32(0.4))
        edges += edge
        usual = max(learned, grain) + gust * at[_LIVELINESS, s]
        excess += shown * min(residual, f32(3) * (usual + f32(0.5))) / (learned + f32(0.5))
        limit = f32(3) * usual + f32(3) + f32(0.03) * at[_EXPECTED, s]
        contradicted += shown * f32(residual > limit)
        unchanged += f32(at[_CHANGE, s] < limit)
        relit += abs(at[_EXPECTED, s] - at[_MEAN, s]) / (at[_MEAN, s] + DARK)
        visible += shown
    return (
        max(float(slack / (edges + _FITTING_SAMPLES)), 0.0),
        max(float(excess / (visible + _FITTING_SAMPLES)), 1.0),
        float(contradicted / (visible + _FITTING_SAMPLES)),
        float(relit / count),
        float(contrast / learned_contrast),
        float(grain),
        float(unchanged / count),
        float(gust),
        float(1 - visible / count),
    )


@finite_kernel
def _onset(score: Array, held: Flags, samples: Indices, columns: int) -> tuple[float, float, float]:
    changed = np.zeros(_STRIPS)
    left, top, right, bottom = columns, len(score), 0, 0
    for q in samples:
        if score[q] > 0 and not held[q]:
            y, x = divmod(int(np.int64(q)), columns)
            changed[x * _STRIPS // columns] += 1 / len(samples)
            left, top, right, bottom = min(left, x), min(top, y), max(right, x), max(bottom, y)
    box = max((right - left) * (bottom - top), 1) / len(score)
    share, touched = 0.0, 0
    for strip in range(_STRIPS):
        share += changed[strip]
    for strip in range(_STRIPS):
        touched += changed[strip] > 0.3 * (share / _STRIPS)
    return share, touched / _STRIPS, share / box
