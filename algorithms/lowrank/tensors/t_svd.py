"""Completion by the tensor nuclear norm of the t-SVD (Zhang, Ely, Aeron, Hao and Kilmer 2014)."""

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import (
    answer,
    cut_to_rank,
    first_guess,
    iterate,
    second_singular_value,
    usable_rank,
)
from algorithms.lowrank.completion.ialm import ialm, multiplier_steps
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.tensor_primitives import threshold_tubes
from algorithms.parameters import whole_number

_WIDTH_AXIS = 2


def t_svd(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    axis: int | None = None,
    growth: float = 1.3,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Minimise the summed nuclear norms of the slices of fft(L, axis) with P_Ω(L) = P_Ω(data), then cut L to `rank`.

    `axis` is by default the picture's width, so that each slice compares frames (the twist of Hu et al. 2015). With 0,
    the tubes run through time, as in Zhang et al. Bands are laid side by side in each slice.
    """
    if axis is None and data.ndim == 2:  # A matrix is one slice, with tubes of length 1.
        return ialm(data, observed, rank=rank, growth=growth, tolerance=tolerance, max_iterations=max_iterations)
    axis = _WIDTH_AXIS if axis is None else whole_number("axis", axis, 0, data.ndim - 1)
    rank, guess = usable_rank(rank, data), first_guess(data, observed)
    shape = np.moveaxis(data, axis, 0).shape
    tubes, known = (np.moveaxis(part, axis, 0).copy().reshape(*shape[:2], -1) for part in (guess, observed))
    steps = multiplier_steps(tubes, known, threshold_tubes, second_singular_value(guess), growth)
    completed, converged, iterations = iterate(steps, tolerance, max_iterations)
    low_rank = cut_to_rank(np.moveaxis(completed.reshape(shape), 0, axis), rank)
    return answer(data, observed, low_rank, converged, iterations)
