"""Symmetric graphs, with weights from 0 to 1, that say which sequences belong together."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from algorithms.arrays import Array

_TINY = 1e-12


def neighbour_affinity(distances: Array, neighbours: int) -> Array:
    """Each point gives exp(-d² / r²) to the others within r, its distance to the last of its `neighbours`.

    The scale is each point's own, so dense and sparse clusters count alike, and no outlier is cut off from the rest.
    """
    reach = np.maximum(np.partition(distances, neighbours, axis=1)[:, [neighbours]], _TINY)
    return _symmetric(np.where(distances <= reach, np.exp(-np.square(distances / reach)), 0))


def coefficient_affinity(coefficients: Array, share: float = 1) -> Array:
    """|C| + |C|ᵀ, halved, from each row's largest coefficients that reach `share` of its sum, scaled to a peak of 1."""
    weights = np.abs(coefficients)
    np.fill_diagonal(weights, 0)
    ranked = np.sort(weights, axis=1)[:, ::-1]
    sums = ranked.cumsum(axis=1)
    last = (sums >= share * sums[:, -1:]).argmax(axis=1, keepdims=True)
    weights[weights < np.take_along_axis(ranked, last, axis=1)] = 0
    return _symmetric(weights / np.maximum(ranked[:, :1], _TINY))


def count_islands(affinity: Array) -> int:
    """How many groups have no link to any other."""
    return int(connected_components(csr_array(affinity > 0), directed=False)[0])


def _symmetric(weights: Array) -> Array:
    np.fill_diagonal(weights, 0)
    mean: Array = (weights + weights.T) / 2
    return mean
