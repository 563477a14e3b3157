"""Completion by a tensor model that is fitted to the frames' leading components (Bro and Andersson 1998)."""

from collections.abc import Callable

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import Steps, answer, first_guess, frame_basis, iterate, norm, product
from algorithms.lowrank.decomposition import Decomposition

MOST_COMPONENTS = 1000


def complete_with(
    refit: Callable[[Array], Array], data: Array, observed: Array, rank: int, tolerance: float, max_iterations: int
) -> Decomposition:
    """Fit and fill the gaps in turn, until the fit changes by less than `tolerance`.

    `refit` improves its model of a (rank, ...) tensor and gives the model's values. A sharp picture takes a hundred
    components, and this way their cost does not grow with the number of frames.
    """
    steps = _steps(refit, first_guess(data, observed), ~observed, rank)
    return answer(data, observed, *iterate(steps, tolerance, max_iterations))


def _steps(refit: Callable[[Array], Array], completed: Array, missing: Array, rank: int) -> Steps[Array]:
    size, matrix = norm(completed), completed.reshape(len(completed), -1)
    basis, estimate = frame_basis(completed, rank), np.zeros_like(completed)
    while True:
        model = refit((basis.T @ matrix).reshape(rank, *completed.shape[1:])).reshape(rank, -1)
        # The best orthonormal basis for this model (Procrustes), which keeps the model's coordinates from turning.
        left, _, right = np.linalg.svd(matrix @ model.T, full_matrices=False)
        basis = left @ right
        last, estimate = estimate, product(basis, model).reshape(completed.shape)
        np.copyto(completed, estimate, where=missing)
        yield estimate, norm(np.subtract(last, estimate, out=last)) / size
