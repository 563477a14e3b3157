"""CP (Carroll and Chang 1970; Harshman 1970) and Tucker (1966) models, fitted by TensorLy."""

import math

import numpy as np
import tensorly
from tensorly import decomposition

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import MOST, SEED, usable_rank
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.tensor_primitives import cp_values
from algorithms.lowrank.tensors.compression import MOST_COMPONENTS, complete_with
from algorithms.parameters import whole_number

_RIDGE = 1e-6
"""Keeps the least squares solvable where there are more components than the data needs."""


def cp(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    components: int = 150,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Fit a sum of `components` outer products, which has `rank` across frames, by alternating least squares."""
    rank, components = usable_rank(rank, data), whole_number("components", components, 1, MOST_COMPONENTS)
    random = np.random.default_rng(SEED)
    model = (None, [random.standard_normal((length, components)) for length in (rank, *data.shape[1:])])

    def refit(tensor: Array) -> Array:
        nonlocal model
        model = decomposition.parafac(tensor.astype(float), components, n_iter_max=1, init=model, tol=0, l2_reg=_RIDGE)
        return cp_values([factor.T for factor in model[1]]).astype(data.dtype)

    return complete_with(refit, data, observed, rank, tolerance, max_iterations)


def tucker(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    spatial_rank: int = 100,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Fit a core and one basis for each axis, of `rank` across frames and `spatial_rank` along the other axes."""
    rank, spatial_rank = usable_rank(rank, data), whole_number("spatial_rank", spatial_rank, 1, MOST)
    ranks = [rank, *(min(spatial_rank, length) for length in data.shape[1:])]
    ranks = [min(limit, math.prod(ranks) // limit) for limit in ranks]  # No unfolding of the core can have more.

    def refit(tensor: Array) -> Array:
        model = decomposition.tucker(tensor, ranks, n_iter_max=1, random_state=SEED)
        return np.asarray(tensorly.tucker_to_tensor(model), data.dtype)

    return complete_with(refit, data, observed, rank, tolerance, max_iterations)
