"""Nuclear norm completion by inexact augmented Lagrange multipliers (Lin, Chen and Ma 2010, algorithm 6)."""

from collections.abc import Callable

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
from algorithms.lowrank.primitives import threshold_singular_values
from algorithms.parameters import number

MOST_GROWTH = 10


def ialm(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    growth: float = 1.3,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Minimise ‖L‖* with P_Ω(L) = P_Ω(data), then cut L to `rank`. The penalty rises by `growth` in each iteration."""
    rank, guess = usable_rank(rank, data), first_guess(data, observed)
    steps = multiplier_steps(
        guess,
        observed,
        lambda matrix, threshold: threshold_singular_values(matrix, threshold)[0],
        second_singular_value(guess),
        growth,
    )
    completed, converged, iterations = iterate(steps, tolerance, max_iterations)
    return answer(data, observed, cut_to_rank(completed, rank), converged, iterations)


def multiplier_steps(
    guess: Array, observed: Array, proximal: Callable[[Array, float], Array], threshold: float, growth: float
) -> Steps[Array]:
    """Minimise the norm that has this proximal map, among the arrays that equal `guess` where it is observed.

    With Z the completed array and 1/μ the threshold: L = prox(Z + Y/μ), Z = L off Ω, and Y += μ (Z - L). The gap is
    ‖last Z - L‖, which holds both the breach of the constraint on Ω and the change off it. `guess` is overwritten.
    """
    growth = number("growth", growth, 1, MOST_GROWTH)
    size, missing, completed = norm(guess), ~observed, guess
    if not missing.any():
        yield completed, 0.0
    scaled_multiplier, work = np.zeros_like(guess), np.empty_like(guess)
    while True:
        low_rank = proximal(np.add(completed, scaled_multiplier, out=work), threshold)
        gap = norm(np.subtract(completed, low_rank, out=work)) / size
        np.copyto(completed, low_rank, where=missing)
        scaled_multiplier += np.multiply(work, observed, out=work)
        scaled_multiplier /= growth
        threshold /= growth
        yield completed, gap
