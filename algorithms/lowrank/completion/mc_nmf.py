"""MC-NMF: completion with non-negative factors, by alternating directions (Xu, Yin, Wen and Zhang 2012)."""

import numpy as np

from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.lowrank.completion.common import Steps, answer, factor_change, first_factors, iterate, norm, product
from algorithms.lowrank.decomposition import Decomposition

_MULTIPLIER_STEP = 1.618
_PENALTY_SHARE = 0.02
"""Both penalties, as a share of the data's norm, which is the scale of XᵀX and Y Yᵀ for balanced factors."""


def mc_nmf(
    data: Array, observed: Array, *, rank: int = 1, tolerance: float = 1e-4, max_iterations: int = 200
) -> Decomposition:
    """Minimise ½‖X Y - Z‖² with P_Ω(Z) = P_Ω(data), X = U ≥ 0 and Y = V ≥ 0. The low-rank part is U V."""
    if data.min() < 0:
        raise ModelError("mc-nmf needs data without negative values; use lmafit for this data")
    left, values, right = first_factors(data, observed, rank)
    steps = _steps(data, observed, np.abs(left) * np.sqrt(values), np.abs(right) * np.sqrt(values)[:, None])
    factors, converged, iterations = iterate(steps, tolerance, max_iterations)
    return answer(data, observed, product(*factors), converged, iterations)


def _steps(data: Array, observed: Array, left: Array, right: Array) -> Steps[tuple[Array, Array]]:
    size = norm(data)
    penalty = _PENALTY_SHARE * size
    ridge = penalty * np.eye(len(right), dtype=data.dtype)
    positive_left, positive_right = left, right
    left_multiplier, right_multiplier = np.zeros_like(left), np.zeros_like(right)
    while True:
        last = left, right
        completed = product(left, right)
        np.copyto(completed, data, where=observed)
        left_target = completed @ right.T + penalty * positive_left - left_multiplier
        left = left_target @ np.linalg.inv(right @ right.T + ridge)
        right_target = left.T @ completed + penalty * positive_right - right_multiplier
        right = product(np.linalg.inv(left.T @ left + ridge), right_target)
        positive_left = np.maximum(left + left_multiplier / penalty, 0)
        positive_right = np.maximum(right + right_multiplier / penalty, 0)
        left_multiplier += _MULTIPLIER_STEP * penalty * (left - positive_left)
        right_multiplier += _MULTIPLIER_STEP * penalty * (right - positive_right)
        gap = max(factor_change(left, right, *last), factor_change(left, right, positive_left, positive_right))
        yield (positive_left, positive_right), gap / size
