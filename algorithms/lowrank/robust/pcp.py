"""Principal component pursuit, exact and stable."""

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import mean_over_frames
from algorithms.lowrank.robust.alm import MAX_ITERATIONS, TOLERANCE, Costs, minimise, noise_weight, outlier_lambda

SENSOR_NOISE = 0.01
"""A deviation of 2.5 grey levels in 255."""


def pcp(
    data: Array,
    observed: Array,
    *,
    sparsity: float = 1.0,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Decomposition:
    """Minimise ‖L‖* + λ ‖S‖₁ subject to A = L + S where it is observed (Candès et al. 2011)."""
    return stable_pcp(data, observed, sparsity=sparsity, noise=0, tolerance=tolerance, max_iterations=max_iterations)


def stable_pcp(
    data: Array,
    observed: Array,
    *,
    sparsity: float = 1.0,
    noise: float = SENSOR_NOISE,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Decomposition:
    """Minimise ‖L‖* + λ ‖S‖₁ + λ₂ ‖E‖² subject to A = L + S + E (Zhou et al. 2010), for E of deviation `noise`."""
    if guessed := not observed.all():  # The start only: those entries cost nothing to change.
        data = np.where(observed, data, mean_over_frames(data, observed))
    lam = outlier_lambda(data, sparsity)
    costs = Costs.leaving_out(lam, observed) if guessed else Costs.uniform(lam, data.shape)
    return minimise(data, costs, noise_weight(data, noise), tolerance, max_iterations, guessed=guessed)
