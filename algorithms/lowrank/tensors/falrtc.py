"""FaLRTC: accelerated descent on smoothed nuclear norms (Liu, Musialski, Wonka and Ye 2013)."""

import itertools
import math

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import (
    Steps,
    answer,
    cut_to_rank,
    first_guess,
    iterate,
    norm,
    second_singular_value,
    usable_rank,
)
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.tensor_primitives import short_axes_first, threshold_mode
from algorithms.lowrank.tensors.weights import SPATIAL_WEIGHT, mode_weights

_SMOOTHING_DECAY = 1.15
"""The smoothing falls as this power of the iteration's number."""


def falrtc(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    spatial_weight: float = SPATIAL_WEIGHT,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Minimise Σ α_n ‖unfold(L, n)‖* with P_Ω(L) = P_Ω(data), then cut L to `rank` across frames."""
    rank, guess = usable_rank(rank, data), first_guess(data, observed)
    start, axes = short_axes_first(guess)
    steps = _steps(
        start, short_axes_first(~observed)[0], mode_weights(spatial_weight, axes), second_singular_value(guess)
    )
    completed, converged, iterations = iterate(steps, tolerance, max_iterations)
    return answer(data, observed, cut_to_rank(completed.transpose(axes), rank), converged, iterations)


def _steps(completed: Array, missing: Array, shares: list[float], first_smoothing: float) -> Steps[Array]:
    """Nesterov's scheme. Smoothed by μ, a nuclear norm has the gradient (X - prox_μ(X))/μ, so μ is a safe step."""
    if not missing.any() or not first_smoothing:
        yield completed, 0.0
    size, anchor, total_weight = norm(completed), completed.copy(), 0.0
    for iteration in itertools.count(1):
        smoothing = first_smoothing / iteration**_SMOOTHING_DECAY
        weight = smoothing * (1 + math.sqrt(1 + 4 * total_weight / smoothing)) / 2
        total_weight += weight
        probe = completed + weight / total_weight * (anchor - completed)
        descent = np.zeros_like(probe)
        for mode, share in enumerate(shares):
            descent += share * threshold_mode(probe, smoothing, mode)
        descent /= sum(shares)
        descent -= probe
        descent *= missing
        anchor += weight / smoothing * descent
        last, completed = completed, probe + descent
        yield completed, norm(completed - last) / size
