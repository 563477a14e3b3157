"""Go decomposition (GoDec; Zhou and Tao 2011)."""

import math

import numpy as np

from algorithms.arrays import Array
from algorithms.jit import kernel
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import bilateral_projection
from algorithms.lowrank.robust.alm import MAX_ITERATIONS, TOLERANCE
from algorithms.parameters import number, whole_number

_SAMPLE_SIZE = 2**18
_DESCENT = 0.75


def godec(
    data: Array,
    *,
    rank: int = 1,
    outliers: float = 0.15,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Decomposition:
    """Minimise ‖A - L - S‖² with L of the given rank and at most a share `outliers` of S not zero.

    The cut for S descends to that share by steps, as in Netrapalli et al. (2014). Taken at once, it puts whole columns
    into S, where the first poor L is never corrected. In a large matrix a fixed sample stands for the entries.
    It stops when the cut has arrived and a step moves S by at most tolerance ‖A‖.
    """
    rank = min(whole_number("rank", rank, 1, 10_000), *data.shape)
    outliers = number("outliers", outliers, 0, 1)
    tolerance = number("tolerance", tolerance, 0, 1)
    max_iterations = whole_number("max_iterations", max_iterations, 1, 1000)
    allowed = tolerance * float(np.linalg.norm(data))
    random = np.random.default_rng(0)
    sample = np.sort(random.integers(data.size, size=_SAMPLE_SIZE)) if data.size > _SAMPLE_SIZE else slice(None)
    basis = random.standard_normal((len(data), rank), data.dtype)
    low_rank, sparse = np.empty_like(data), np.zeros_like(data)
    iterations, converged = 0, False
    while not converged and iterations < max_iterations:
        iterations += 1
        basis, coefficients = bilateral_projection(np.subtract(data, sparse, out=low_rank), basis)
        np.dot(basis, coefficients, out=low_rank)
        goal = np.quantile(np.abs(data.ravel()[sample] - low_rank.ravel()[sample]), 1 - outliers)
        cut = max(goal, _DESCENT**iterations)
        change = math.sqrt(_keep_largest(data, low_rank, data.dtype.type(cut), sparse))
        converged = change <= allowed and cut <= max(goal, tolerance)
    return Decomposition(low_rank, sparse, converged, iterations)


@kernel
def _keep_largest(data: Array, low_rank: Array, cut: float, sparse: Array) -> float:
    """S = A - L where that exceeds `cut` in magnitude, and 0 elsewhere. Returns the squared norm of S's change."""
    change = 0.0
    for row in range(data.shape[0]):
        for column in range(data.shape[1]):
            residual = data[row, column] - low_rank[row, column]
            outlier = residual if abs(residual) > cut else data.dtype.type(0)
            change += (outlier - sparse[row, column]) ** 2
            sparse[row, column] = outlier
    return change
