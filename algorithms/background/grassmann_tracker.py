"""Robust tracking of a subspace from some of each vector's values: GRASTA (He, Balzano and Szlam 2012).

The orthonormal basis U is stored transposed, as (rank, p) float32, so that every inner loop runs along memory.
"""

import math

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.background.wide_products import dot, gram_matrix, mix_rows
from algorithms.jit import finite_kernel

_PENALTY = np.float32(20)  # Of the augmented Lagrangian, for values of about 1.
_ITERATIONS = 10
# The multi-level rule of the authors' release: μ's range, where it resumes on a new level, and the sigmoid's width.
_MU_MIN, _MU_MAX = 1.0, 15.0
_MU_AFTER_DOUBLING, _MU_AFTER_HALVING = 3.0, 7.0
_SIGMOID_WIDTH = 0.1
_TINY = 1e-12  # A shorter vector has no direction in float32.


class GrassmannTracker:
    """U, the state of the step rule, and the fit to the latest vector."""

    def __init__(self, size: int, rank: int, step: float, levels: int) -> None:
        self.basis = np.zeros((rank, size), np.float32)
        self.low_rank = np.zeros(size, np.float32)
        # The last gradient is the outer product of these two unit vectors.
        self.last_gamma = np.zeros(size, np.float32)
        self.last_weights = np.zeros(rank, np.float32)
        self.mu = np.full((), _MU_MIN)
        self.level = np.zeros(())
        self._step, self._levels = step, levels

    def update(self, values: Floats, indices: Array) -> None:
        """Fit `low_rank` to a vector's `values` at distinct `indices`, then turn the basis towards them."""
        rows = self.basis.take(indices, axis=1)
        inverse = np.linalg.pinv(gram_matrix(rows), 1e-6, hermitian=True)
        weights, dual = _least_absolute_fit(rows, inverse.astype(np.float32), values)
        mix_rows(weights[None].astype(np.float64), self.basis, self.low_rank[None])
        # Γ: the dual, padded with zeros, less its part inside the subspace.
        gamma = np.empty_like(self.low_rank)
        mix_rows(np.array([[-dot(row, dual) for row in rows]]), self.basis, gamma[None])
        gamma[indices] += dual
        gamma_length, length = _length(gamma), _length(weights)
        # A Γ that is only the rounding error of that subtraction would not be orthogonal to the basis.
        if length < _TINY or gamma_length < max(1e-3 * _length(dual), _TINY):
            return
        gamma *= np.float32(1 / gamma_length)
        weights *= np.float32(1 / length)
        angle = self._next_angle(dot(gamma, self.last_gamma) * dot(weights, self.last_weights))
        self.last_gamma[:], self.last_weights[:] = gamma, weights
        along, across = np.float32((math.cos(angle) - 1) / length), np.float32(-math.sin(angle))
        _turn(self.basis, weights, self.low_rank, along, gamma, across)

    def reorthonormalise(self) -> None:
        """Undo the drift of rounding, by one Newton step towards the nearest orthonormal basis."""
        mix_rows((3 * np.eye(len(self.basis)) - gram_matrix(self.basis)) / 2, self.basis, self.basis)

    def _next_angle(self, agreement: float) -> float:
        """Longer steps while successive gradients agree, and shorter ones while they oppose each other."""
        mu = max(float(self.mu) - math.tanh(agreement / (2 * _SIGMOID_WIDTH)), _MU_MIN)
        angle = self._step * 2 ** -float(self.level) * (1 + _MU_MIN) / (1 + mu)
        if mu <= _MU_MIN and self.level > 0:
            self.level -= 1
            mu = _MU_AFTER_DOUBLING
        elif mu > _MU_MAX and self.level < self._levels:
            self.level += 1
            mu = _MU_AFTER_HALVING
        self.mu[...] = min(mu, _MU_MAX)
        return float(angle)


def _length(vector: Floats) -> float:
    return math.sqrt(dot(vector, vector))


@finite_kernel
def _least_absolute_fit(rows: Floats, inverse: Floats, v: Floats) -> tuple[Floats, Floats]:
    """ADMM for min ‖s‖₁ with U w + s = v, given Uᵀ (rank, n) and (UᵀU)⁻¹. Returns w and the dual y."""
    rank, size = rows.shape
    weights, fit = np.zeros(rank, np.float32), np.empty(size, np.float32)
    scaled_dual, target, limit = np.zeros(size, np.float32), v.copy(), np.float32(1) / _PENALTY
    for _ in range(_ITERATIONS):
        weights[:] = 0
        for j in range(rank):
            row, correlation = rows[j], np.float32(0)
            for i in range(size):
                correlation += row[i] * target[i]
            for k in range(rank):
                weights[k] += inverse[k, j] * correlation
        fit[:] = 0
        for j in range(rank):
            row, weight = rows[j], weights[j]
            for i in range(size):
                fit[i] += weight * row[i]
        for i in range(size):
            # Shrinking leaves the clipped part behind, and that part, negated, is the next scaled dual.
            excess = v[i] - fit[i] - scaled_dual[i]
            clipped = min(max(excess, -limit), limit)
            scaled_dual[i] = -clipped
            target[i] = v[i] - (excess - clipped) + clipped
    return weights, scaled_dual * _PENALTY


@finite_kernel
def _turn(basis: Floats, weights: Floats, fit: Floats, along: np.float32, gamma: Floats, across: np.float32) -> None:
    """The geodesic step U ← U + (along · fit + across · Γ) wᵀ, with `fit` and Γ as (p,)."""
    for j in range(len(basis)):
        row, weight = basis[j], weights[j]
        for i in range(row.size):
            row[i] += weight * (along * fit[i] + across * gamma[i])
