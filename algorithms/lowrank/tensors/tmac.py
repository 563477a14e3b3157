"""TMac: a low-rank factorisation of every unfolding at once (Xu, Hao, Yin and Su 2015)."""

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import (
    MOST,
    SEED,
    Steps,
    answer,
    cut_to_rank,
    first_guess,
    iterate,
    norm,
    residual,
    usable_rank,
)
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import randomised_svd
from algorithms.lowrank.tensor_primitives import mode_contraction, mode_product, short_axes_first, unfold
from algorithms.lowrank.tensors.weights import SPATIAL_WEIGHT, mode_weights
from algorithms.parameters import whole_number


def tmac(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    spatial_rank: int = 60,
    spatial_weight: float = SPATIAL_WEIGHT,
    tolerance: float = 3e-4,
    max_iterations: int = 200,
) -> Decomposition:
    """Minimise Σ α_n ‖X_n Y_n - unfold(Z, n)‖² with P_Ω(Z) = P_Ω(data), then cut Z to `rank` across frames.

    The frames' unfolding has `rank` and the others `spatial_rank`. α_n is the unfolding's weight, which is 1 or
    `spatial_weight`, over its misfit on Ω.
    """
    rank = usable_rank(rank, data)
    ranks = [rank, *[whole_number("spatial_rank", spatial_rank, 1, MOST)] * (data.ndim - 1)]
    guess, axes = short_axes_first(first_guess(data, observed))
    # An unfolding of full rank fits anything, and would take all the weight.
    binding = {
        int(mode): limit
        for mode, limit, length in zip(axes, ranks, data.shape, strict=True)
        if limit < min(length, data.size // length)
    }
    steps = _steps(guess, short_axes_first(observed)[0], binding, mode_weights(spatial_weight, axes))
    completed, converged, iterations = iterate(steps, tolerance, max_iterations)
    return answer(data, observed, cut_to_rank(completed.transpose(axes), rank), converged, iterations)


def _steps(completed: Array, observed: Array, ranks: dict[int, int], shares: list[float]) -> Steps[Array]:
    if observed.all() or not ranks:
        yield completed, 0.0
    size, missing, work = norm(completed), ~observed, np.empty_like(completed)
    least_misfit = size * float(np.finfo(completed.dtype).eps)
    random = np.random.default_rng(SEED)
    rights = {
        mode: mode_product(completed, randomised_svd(unfold(completed, mode), rank, random)[0].T, mode)
        for mode, rank in ranks.items()
    }
    while True:
        blend, total_weight = np.zeros_like(completed), 0.0
        for mode, right in rights.items():
            left = np.linalg.qr(mode_contraction(completed, right, mode)).Q
            rights[mode] = mode_product(completed, left.T, mode)
            fit = mode_product(rights[mode], left, mode)
            weight = shares[mode] / max(norm(residual(completed, observed, fit, out=work)), least_misfit)
            blend += np.multiply(fit, weight, out=fit)
            total_weight += weight
        blend /= total_weight
        change = residual(blend, missing, completed, out=work)
        completed += change
        yield completed, norm(change) / size
