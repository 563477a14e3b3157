"""The spectral clustering of Ng, Jordan and Weiss (2001), with nothing left to chance."""

import numpy as np
from scipy.linalg import eigh

from algorithms.actions.skeletons import unit
from algorithms.arrays import Array

_STARTS = 30
_MAX_STEPS = 100
_BACKGROUND_DEGREE = 1e-3
"""Spread over all of a point's edges, so that the graph is connected and no degree is 0."""


def spectral_clusters(affinity: Array, clusters: int) -> Array:
    """k-means on the unit rows of the leading eigenvectors of D^-½ W D^-½. Labels count up as they first appear."""
    count = len(affinity)
    weights = affinity.astype(np.float64) + _BACKGROUND_DEGREE / count
    degrees = weights.sum(axis=1)
    weights /= np.sqrt(degrees)
    weights /= np.sqrt(degrees)[:, None]
    rows = unit(eigh(weights.T, subset_by_index=(count - clusters, count - 1), overwrite_a=True)[1])
    # Starts are picked by degree, not by position, so the order of the points does not matter.
    starts = np.argsort(degrees)[np.linspace(0, count - 1, min(_STARTS, count)).astype(int)]
    trials = (_k_means(rows, _far_apart(rows, start, clusters)) for start in starts)
    labels, _ = min(trials, key=lambda trial: trial[1])
    _, firsts, labels = np.unique(labels, return_index=True, return_inverse=True)
    return firsts.argsort().argsort()[labels]


def _far_apart(rows: Array, start: int, count: int) -> Array:
    """Unit rows, each the farthest from those before it."""
    chosen, likeness = [start], rows @ rows[start]
    while len(chosen) < count:
        chosen.append(int(likeness.argmin()))
        likeness = np.maximum(likeness, rows @ rows[chosen[-1]])
    return rows[chosen]


def _k_means(rows: Array, centres: Array) -> tuple[Array, float]:
    """Lloyd's iteration: the labels, and the sum of squared distances to the centres."""
    labels = np.full(len(rows), -1)
    for _ in range(_MAX_STEPS):
        previous, labels = labels, (np.square(centres).sum(axis=1) - 2 * rows @ centres.T).argmin(axis=1)
        if np.array_equal(previous, labels):
            break
        members = labels == np.arange(len(centres))[:, None]
        sizes = members.sum(axis=1, keepdims=True)
        centres = np.where(sizes > 0, members @ rows / np.maximum(sizes, 1), centres)
    return labels, float(np.square(rows - centres[labels]).sum())
