"""What the completion solvers share: their start, their stopping test and the form of their answer."""

import math
from collections.abc import Iterator

import numpy as np

from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import mean_over_frames, randomised_svd, short_side_spectrum
from algorithms.parameters import number, whole_number

type Steps[State] = Iterator[tuple[State, float]]
"""A solver's endless iterations: where each one arrives, and the relative gap that is held against the tolerance."""

SEED = 0
MOST = 1_000_000
"""The bound on counts that users give."""


def iterate[State](steps: Steps[State], tolerance: float, max_iterations: int) -> tuple[State, bool, int]:
    """The last state, whether its gap is within the tolerance, and how many steps were taken."""
    number("tolerance", tolerance, 0, 1)
    for iteration in range(1, whole_number("max_iterations", max_iterations, 1, MOST) + 1):
        state, gap = next(steps)
        if gap <= tolerance:
            return state, True, iteration
    return state, False, max_iterations


def first_guess(data: Array, observed: Array) -> Array:
    """The data with each gap filled by the mean over frames, which is close already for a value that is seldom seen."""
    ever = np.asarray(observed.any(axis=0))
    for axis in range(ever.ndim):
        seen = ever.any(axis=tuple(other for other in range(ever.ndim) if other != axis))
        if not seen.all():
            raise ModelError(
                f"no frame observes position {seen.argmin()} of axis {axis + 1}, so it cannot be completed; "
                "add a frame that shows it, or crop it"
            )
    return np.where(observed, data, mean_over_frames(data, observed))


def usable_rank(rank: int, data: Array) -> int:
    """The rank across frames, lowered to what the data's shape allows."""
    return min(whole_number("rank", rank, 1, MOST), len(data), data[0].size)


def first_factors(data: Array, observed: Array, rank: int) -> tuple[Array, Array, Array]:
    """The leading U, singular values and Vᵀ of the first guess."""
    return randomised_svd(first_guess(data, observed), usable_rank(rank, data), np.random.default_rng(SEED))


def frame_basis(data: Array, rank: int) -> Array:
    """Orthonormal (frames, rank) columns that span the best approximation of that rank across frames."""
    matrix = data.reshape(len(data), -1)
    vectors = short_side_spectrum(matrix)[1][:, :rank]
    return vectors if len(matrix) <= matrix.shape[1] else np.linalg.qr(matrix @ vectors).Q


def cut_to_rank(completed: Array, rank: int) -> Array:
    """The best approximation of that rank across frames. It parts the background from what moves."""
    basis = frame_basis(completed, rank)
    return product(basis, basis.T @ completed.reshape(len(completed), -1)).reshape(completed.shape)


def second_singular_value(data: Array) -> float:
    """The size of the strongest change across frames: a first threshold that spares the background."""
    values = short_side_spectrum(data.reshape(len(data), -1))[0]
    return float(values[1]) if len(values) > 1 else 0.0


def product(left: Array, right: Array) -> Array:
    """left @ right. At rank 1, broadcasting is several times faster than NumPy's matrix product."""
    result: Array = left * right if len(right) == 1 else left @ right
    return result


def residual(data: Array, observed: Array, estimate: Array, out: Array | None = None) -> Array:
    """P_Ω(data - estimate)."""
    difference: Array = np.subtract(data, estimate, out=out)
    difference *= observed
    return difference


def inner(first: Array, second: Array) -> float:
    """The sum of products. Rows are added in double precision, as one long float32 sum loses too many digits."""
    return float(np.vecdot(first.reshape(len(first), -1), second.reshape(len(first), -1)).sum(dtype=np.float64))


def norm(values: Array) -> float:
    """The Frobenius norm."""
    return math.sqrt(inner(values, values))


def factor_change(left: Array, right: Array, last_left: Array, last_right: Array) -> float:
    """‖left right - last_left last_right‖, without forming either product."""
    return norm(np.linalg.qr(np.hstack([left, -last_left])).R @ np.vstack([right, last_right]))


def fill_unseen_frames(low_rank: Array, observed: Array) -> None:
    """A frame with nothing observed does not bind the model, which may leave it black. Give it the others' mean."""
    seen = observed.reshape(len(observed), -1).any(axis=1)
    if not seen.all():
        low_rank[~seen] = low_rank[seen].mean(axis=0)


def answer(data: Array, observed: Array, low_rank: Array, converged: bool, iterations: int) -> Decomposition:
    """The decomposition whose sparse part is the residual."""
    fill_unseen_frames(low_rank, observed)
    return Decomposition(low_rank, residual(data, observed, low_rank), converged, iterations)
