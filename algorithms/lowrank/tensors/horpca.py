"""HoRPCA: robust PCA of every unfolding at once (Goldfarb and Qin 2014, the singleton model)."""

import math

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import Steps, fill_unseen_frames, first_guess, iterate, norm
from algorithms.lowrank.completion.ialm import MOST_GROWTH
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import shrink
from algorithms.lowrank.robust.alm import outlier_lambda
from algorithms.lowrank.tensor_primitives import short_axes_first, threshold_mode
from algorithms.lowrank.tensors.weights import SPATIAL_WEIGHT, mode_weights
from algorithms.parameters import number

_MOST_SPARSITY = 1e6
_FIRST_THRESHOLD = 0.1
"""As a share of the data's norm."""
_SETTLED = 0.1
"""The dual residual, as a share of the multipliers, up to which a step counts as settled (Boyd et al. 2011, 3.3)."""


def horpca(
    data: Array,
    observed: Array,
    *,
    sparsity: float | None = None,
    spatial_weight: float = SPATIAL_WEIGHT,
    growth: float = 1.3,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Minimise Σ α_n ‖unfold(L, n)‖* + sparsity ‖P_Ω(S)‖₁ with L + S = data, by alternating directions.

    α_n is 1 for the frames and `spatial_weight` for the other axes. `sparsity` is by default Σ α_n times PCP's weight
    for the matrix of frames. The penalty rises by `growth` after each settled step: raised regardless, it would
    freeze L and S wherever they are, and that would pass for convergence.
    """
    guess = first_guess(data, observed)
    lam = outlier_lambda(guess, 1)
    guess, axes = short_axes_first(guess)
    shares = mode_weights(spatial_weight, axes)
    if sparsity is None and len(data) == 1:  # Nothing can be seen to move, so nothing is an outlier.
        sparsity = _MOST_SPARSITY
    elif sparsity is None:
        sparsity = sum(shares) * lam
    # As in Candès et al. (2011), the weight rises as 1/√(share observed), or a value seldom seen would be an outlier.
    weights = number("sparsity", sparsity, 0, _MOST_SPARSITY) / np.sqrt(
        np.maximum(observed.mean(axis=0), 1 / len(data))
    )
    weights = short_axes_first(observed * weights.astype(data.dtype))[0]
    steps = _steps(guess, weights, shares, number("growth", growth, 1, MOST_GROWTH))
    (low_rank, sparse), converged, iterations = iterate(steps, tolerance, max_iterations)
    low_rank = low_rank.transpose(axes).copy()
    fill_unseen_frames(low_rank, observed)
    return Decomposition(low_rank, sparse.transpose(axes).copy(), converged, iterations)


def _steps(data: Array, weights: Array, shares: list[float], growth: float) -> Steps[tuple[Array, Array]]:
    """L_n = prox_μ(data - S + Λ_n), S = shrink(mean(data - L_n + Λ_n), μ weights/Σ α) and Λ_n += data - S - L_n.

    Each constraint's penalty is α_n/μ, so the mean is weighted by α and all unfoldings have the same threshold.
    """
    size, modes, total = norm(data), data.ndim, sum(shares)
    threshold = _FIRST_THRESHOLD * size
    low_rank, work = data.copy(), np.empty_like(data)
    multipliers = [np.zeros_like(data) for _ in range(modes)]
    while True:
        parts = [threshold_mode(np.add(low_rank, multipliers[n], out=work), threshold, n) for n in range(modes)]
        mean = data.copy()
        for multiplier, part, share in zip(multipliers, parts, shares, strict=True):
            mean += np.multiply(np.subtract(multiplier, part, out=work), share / total, out=work)
        sparse = shrink(mean, np.multiply(weights, threshold / total, out=work))
        np.subtract(data, sparse, out=mean)
        change, low_rank = norm(np.subtract(mean, low_rank, out=work)), mean
        breach = 0.0
        for multiplier, part in zip(multipliers, parts, strict=True):
            breach = max(breach, norm(np.subtract(low_rank, part, out=part)))
            np.add(multiplier, part, out=multiplier)
        settled = change <= _SETTLED * max(map(norm, multipliers))
        if settled:
            threshold /= growth
            for multiplier in multipliers:
                np.divide(multiplier, growth, out=multiplier)
        yield (low_rank, sparse), max(breach, change) / size if settled else math.inf
