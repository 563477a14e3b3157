"""Online robust PCA of a stream of vectors: Algorithms 3 and 4 of Sobral (2017), for one mode.

A sample y of p values is split into L r + e + noise. L and B are stored transposed, as (rank, p) float32, so that every
inner loop runs along memory. Sums are float32 within a block and float64 across blocks.
"""

import math

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.background.wide_products import dot
from algorithms.jit import inline, kernel

_BLOCK = 1024  # Values per step: a block of every basis vector stays in cache between its uses.
# The stopping rule of the author's release.
_TOLERANCE = 1e-6
_MAX_ITERATIONS = 100


class OnlineRpca:
    """L, A and B of Algorithm 3, and the two parts of the latest sample."""

    def __init__(self, size: int, rank: int, sparsity: float) -> None:
        self.basis = np.zeros((rank, size), np.float32)
        self.a = np.zeros((rank, rank))
        self.b = np.zeros((rank, size), np.float32)
        self.low_rank = np.zeros(size, np.float32)
        self.sparse = np.zeros(size, np.float32)
        self._lambda1 = 1 / math.sqrt(size)
        self._lambda2 = np.float32(sparsity * self._lambda1)

    def update(self, sample: Floats) -> None:
        """Split a (p,) sample into `low_rank` and `sparse`, then learn from it."""
        ridge = self._lambda1 * np.eye(len(self.a))
        r = self._project(sample, ridge)
        self.a += np.outer(r, r)  # (6.11)
        _accumulate(self.b, sample, self.sparse, r)
        for j, column in enumerate(self.a + ridge):
            length = _update_column(self.basis, self.b, column.astype(np.float32), j)
            if length > 1:  # As in the author's release; the printed (6.14) omits it.
                self.basis[j] *= np.float32(1 / length)

    def _project(self, sample: Floats, ridge: Array) -> Floats:
        """Minimise (6.10) by alternating (6.8) and (6.9), from e = 0."""
        gram, correlation = _normal_equations(self.basis, sample)
        # Not `inv`: the first basis may repeat one vector, and then rounding can swallow the ridge.
        inverse = np.linalg.pinv(gram + ridge, hermitian=True)
        r: Floats = np.zeros(len(gram), np.float32)
        self.sparse[:] = 0
        for _ in range(_MAX_ITERATIONS):
            previous, r = r, (inverse @ correlation).astype(np.float32)  # (6.8)
            correlation, change = _shrink(self.basis, r, sample, self._lambda2, self.low_rank, self.sparse)
            if max(change, math.dist(r, previous)) < _TOLERANCE * sample.size:
                break
        return r


@kernel
def _normal_equations(basis: Floats, y: Floats) -> tuple[Array, Array]:
    """LᵀL (rank, rank) and Lᵀy (rank,) of (6.8), in one pass over the basis."""
    rank = len(basis)
    gram, correlation = np.zeros((rank, rank)), np.zeros(rank)
    for start in range(0, y.size, _BLOCK):
        stop = start + _BLOCK
        for j in range(rank):
            correlation[j] += dot(basis[j, start:stop], y[start:stop])
            for k in range(j + 1):
                gram[j, k] += dot(basis[j, start:stop], basis[k, start:stop])
                gram[k, j] = gram[j, k]
    return gram, correlation


@kernel
def _shrink(
    basis: Floats, r: Floats, y: Floats, lambda2: np.float32, low_rank: Floats, e: Floats
) -> tuple[Array, float]:
    """(6.9): e ← shrink(y - L r, λ2), leaving L r in `low_rank`. All three are (p,).

    Returns Lᵀ(y - e) for the next (6.8), computed while the block is in cache, and how far e moved.
    """
    correlation, moved = np.zeros(len(basis)), 0.0
    clean = np.empty(_BLOCK, np.float32)
    for start in range(0, y.size, _BLOCK):
        stop = start + _BLOCK
        fit, values, outliers = low_rank[start:stop], y[start:stop], e[start:stop]
        _combine(basis, r, start, fit)
        squares = np.float32(0)
        for i in range(values.size):
            residual = values[i] - fit[i]
            outlier = residual - min(max(residual, -lambda2), lambda2)
            squares += (outlier - outliers[i]) * (outlier - outliers[i])
            outliers[i] = outlier
            clean[i] = values[i] - outlier
        moved += float(squares)
        for j in range(len(basis)):
            correlation[j] += dot(basis[j, start:stop], clean)
    return correlation, math.sqrt(moved)


@kernel
def _accumulate(b: Floats, y: Floats, e: Floats, r: Floats) -> None:
    """(6.12): B ← B + (y - e) rᵀ, with B as (rank, p)."""
    for j in range(len(b)):
        row, weight = b[j], r[j]
        for i in range(y.size):
            row[i] += (y[i] - e[i]) * weight


@kernel
def _update_column(basis: Floats, b: Floats, a_j: Floats, j: int) -> float:
    """(6.14): l_j ← l_j + (b_j - L ã_j) / Ã_jj, with ã_j as (rank,). Returns the new length of l_j."""
    step, length = np.float32(1) / a_j[j], 0.0
    scratch = np.empty(_BLOCK, np.float32)
    for start in range(0, basis.shape[1], _BLOCK):
        l_j, b_j = basis[j, start : start + _BLOCK], b[j, start : start + _BLOCK]
        _combine(basis, a_j, start, scratch[: l_j.size])
        for i in range(l_j.size):
            l_j[i] += (b_j[i] - scratch[i]) * step
        length += dot(l_j, l_j)
    return math.sqrt(length)


@inline
def _combine(basis: Floats, weights: Floats, start: int, out: Floats) -> None:
    """out ← L · weights, for the values from `start` on."""
    for i in range(out.size):
        out[i] = 0
    for j in range(len(basis)):
        vector, weight = basis[j, start : start + out.size], weights[j]
        for i in range(out.size):
            out[i] += weight * vector[i]
