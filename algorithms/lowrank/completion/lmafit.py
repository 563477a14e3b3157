"""LMaFit: alternating least squares with successive over-relaxation (Wen, Yin and Zhang 2012, algorithm 1)."""

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import (
    Steps,
    answer,
    factor_change,
    first_factors,
    iterate,
    norm,
    product,
    residual,
)
from algorithms.lowrank.decomposition import Decomposition

_SLOW_RATIO = 0.7
"""The relaxation grows while a step leaves more than this share of the residual."""
_INCREMENT_SHARE = 0.25


def lmafit(
    data: Array, observed: Array, *, rank: int = 1, tolerance: float = 1e-4, max_iterations: int = 200
) -> Decomposition:
    """Minimise ½‖X Y - Z‖² with P_Ω(Z) = P_Ω(data), until X Y changes by less than `tolerance`."""
    left, values, right = first_factors(data, observed, rank)
    steps = _steps(data, observed, left, values[:, None] * right)
    factors, converged, iterations = iterate(steps, tolerance, max_iterations)
    return answer(data, observed, product(*factors), converged, iterations)


def _steps(data: Array, observed: Array, left: Array, right: Array) -> Steps[tuple[Array, Array]]:
    size = norm(data)
    error = residual(data, observed, product(left, right))
    misfit, spare = norm(error), np.empty_like(error)
    relaxation = increment = 1.0
    while True:
        # X = orth(Z Yᵀ) and Y = Xᵀ Z, where Z = X Y + relaxation * error is never formed.
        new_left = np.linalg.qr(left @ (right @ right.T) + relaxation * (error @ right.T)).Q
        new_right = product(new_left.T @ left, right) + relaxation * (new_left.T @ error)
        new_misfit = norm(residual(data, observed, product(new_left, new_right), out=spare))
        if new_misfit >= misfit and relaxation > 1:
            relaxation = increment = 1.0
            continue
        if new_misfit >= _SLOW_RATIO * misfit:
            increment = max(increment, _INCREMENT_SHARE * (relaxation - 1))
            relaxation += increment
        change = factor_change(new_left, new_right, left, right)
        left, right, misfit, error, spare = new_left, new_right, new_misfit, spare, error
        yield (left, right), change / size
