"""LRGeomCG: conjugate gradients on the manifold of matrices of one rank (Vandereycken 2013, algorithm 1)."""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import Steps, answer, first_factors, inner, iterate, norm, product, residual
from algorithms.lowrank.decomposition import Decomposition

_ARMIJO_SLOPE = 1e-4
_LEAST_COSINE = 0.1
"""A direction that is further than this from steepest descent is replaced by it."""


class _Point(NamedTuple):
    """U diag(values) Vᵀ."""

    left: Array
    values: Array
    right: Array

    def dense(self) -> Array:
        return product(self.left * self.values, self.right)

    def project(self, times_right: Array, left_times: Array) -> Array:
        """The tangent U A + B Vᵀ nearest to Z, from Z V and Uᵀ Z. It is stored as [Bᵀ A], with Uᵀ B = 0."""
        return np.hstack([(times_right - self.left @ (self.left.T @ times_right)).T, left_times])

    def factors(self, tangent: Array) -> tuple[Array, Array]:
        """[U B] and [A; Vᵀ], whose product is the tangent."""
        frames = len(self.left)
        return np.hstack([self.left, tangent[:, :frames].T]), np.vstack([tangent[:, frames:], self.right])

    def transport(self, tangent: Array, origin: _Point) -> Array:
        left, right = origin.factors(tangent)
        return self.project(left @ (right @ self.right.T), (self.left.T @ left) @ right)

    def retract(self, tangent: Array) -> _Point:
        """The best approximation of this rank to the point plus the tangent."""
        rank = len(self.values)
        left, right = self.factors(tangent)
        right[:rank] += self.values[:, None] * self.right
        basis, triangle = np.linalg.qr(left)
        long_side, values, short_side = np.linalg.svd((triangle @ right).T, full_matrices=False)
        return _Point(basis @ short_side[:rank].T, values[:rank], np.ascontiguousarray(long_side[:, :rank].T))


def lrgeomcg(
    data: Array, observed: Array, *, rank: int = 1, tolerance: float = 1e-4, max_iterations: int = 200
) -> Decomposition:
    """Minimise ½‖P_Ω(L - data)‖² over the matrices L of the given rank, until L changes by less than `tolerance`."""
    steps = _steps(data, observed, _Point(*first_factors(data, observed, rank)))
    point, converged, iterations = iterate(steps, tolerance, max_iterations)
    return answer(data, observed, point.dense(), converged, iterations)


def _steps(data: Array, observed: Array, point: _Point) -> Steps[_Point]:
    size = norm(data)
    smallest_move = size * float(np.finfo(data.dtype).eps)
    error = residual(data, observed, point.dense())
    cost = inner(error, error) / 2
    direction = descent = point.project(error @ point.right.T, point.left.T @ error)
    while True:
        along = np.matmul(*point.factors(direction), out=error)
        along *= observed
        slope, curvature = inner(descent, direction), inner(along, along)
        step = slope / curvature if curvature else 0.0  # Exact on the tangent space.
        last, last_cost = point, cost
        while True:
            point = last.retract(step * direction)
            residual(data, observed, point.dense(), out=error)
            cost, move = inner(error, error) / 2, step * norm(direction)
            if last_cost - cost >= _ARMIJO_SLOPE * step * slope or move <= smallest_move:
                break
            step /= 2
        yield point, move / size

        last_descent, descent = descent, point.project(error @ point.right.T, point.left.T @ error)
        numerator = inner(descent, descent - point.transport(last_descent, last))
        polak_ribiere = numerator / inner(last_descent, last_descent) if numerator > 0 else 0.0
        direction = descent + polak_ribiere * point.transport(direction, last)
        if inner(direction, descent) <= _LEAST_COSINE * norm(direction) * norm(descent):
            direction = descent
