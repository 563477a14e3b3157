"""Length and orientation terms: histograms of the step from one part to another (Kappes 2011, 3.16 and 3.17)."""

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.parts.features import OBJECT_CELLS
from algorithms.parts.histograms import Axis, log_histogram

LENGTH = Axis(2 * OBJECT_CELLS, 2 * OBJECT_CELLS, blur=0.8)
ANGLE = Axis(2 * np.pi, 32, blur=0.8, is_circular=True)
GEOMETRY_TERMS = 3

_USUAL_SHARE = 0.988
"""A histogram spreads its last hundredth evenly."""
_JITTER, _COPIES = 1.0, 4
"""Candidates miss by about this many cells, so the examples are shaken by as much."""


def fit_geometry(points: Array, pairs: Array, rng: np.random.Generator) -> Floats:
    """(pairs, lengths, angles): ln of each bin's probability, from points (examples, parts, 2) in cells."""
    shaken = np.tile(points, (_COPIES, 1, 1))
    shaken += rng.normal(0, _JITTER, shaken.shape)
    steps = (shaken[:, second] - shaken[:, first] for first, second in pairs)
    return np.array([log_histogram((LENGTH, ANGLE), _polar(step[np.isfinite(step[:, 0])])) for step in steps])


def geometry_tables(joint: Floats) -> Floats:
    """(pairs, lengths, angles, 3): the terms for length, for angle and for both together.

    Wrong candidates are spread evenly over the picture, so a length's probability is divided by its ring's area.
    """
    chances, ring = np.exp(joint), np.log(np.arange(LENGTH.bins, dtype=np.float32) + 0.5)[:, None]
    length, angle = (np.log(chances.sum(axis=axis, keepdims=True)) for axis in (2, 1))
    return np.stack(np.broadcast_arrays(length - ring, angle, joint - ring), axis=-1)


def longest_lengths(joint: Floats) -> Array:
    """(pairs,) in cells: lengths beyond these hardly occur."""
    shorter = np.cumsum(np.exp(joint).sum(axis=2), axis=1) < _USUAL_SHARE
    return np.asarray((shorter.sum(axis=1) + 1) * LENGTH.end / LENGTH.bins)


def geometry_terms(tables: Floats, edges: Array, steps: Array) -> Floats:
    """Look up steps (edges, candidates, candidates, 2) in these edges' tables."""
    length, angle = _polar(steps)
    bins = (edges[:, None, None] * LENGTH.bins + LENGTH.bin_of(length)) * ANGLE.bins + ANGLE.bin_of(angle)
    return np.asarray(tables.reshape(-1, GEOMETRY_TERMS).take(bins, axis=0))


def _polar(steps: Array) -> tuple[Array, Array]:
    across, down = steps[..., 0], steps[..., 1]
    return np.sqrt(across**2 + down**2), np.arctan2(down, across)
