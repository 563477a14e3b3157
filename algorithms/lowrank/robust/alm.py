"""The inexact augmented Lagrangian method (Lin, Chen and Ma 2010) that all the convex methods come down to.

    minimise ‖L‖* + Σ λᵢⱼ |Sᵢⱼ| + ‖E‖² / (2 noise)   subject to   A = L + S + E

Only S and the multiplier Y are stored. Each iteration leaves E = noise Y, and L is made a block of columns at a time,
so an iteration is one pass over memory and the products work in the cache.
"""

import math
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array
from algorithms.jit import kernel
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import gram_spectrum, thresholding_factors
from algorithms.parameters import number, whole_number

TOLERANCE = 1e-3
"""A quarter of an 8-bit grey level at full brightness."""
MAX_ITERATIONS = 100
GROWTH = 1.5
FIRST_PENALTY = 1.25
"""β₀ ‖A‖₂, so that the first L has rank 1."""

_STILL_MARGIN = 1.25
_SHARE_STEPS = 255
_BLOCK_ENTRIES = 2**16
_NARROWEST_BLOCK = 512


class Costs(NamedTuple):
    """λᵢⱼ = lambdas[classes[i, j]], at a byte an entry. A λ of 0 leaves the entry out; infinity holds S at 0."""

    lambdas: Array
    classes: Array

    @classmethod
    def uniform(cls, lam: float, shape: tuple[int, ...]) -> Costs:
        return cls(np.array([lam]), np.zeros(shape, np.uint8))

    @classmethod
    def leaving_out(cls, lam: float, counted: Array) -> Costs:
        """0 where an entry is not counted, and elsewhere `lam` over the share of frames that count that value.

        Each value then weighs as much as one that is always seen. With one λ, what is seldom seen fades to black.
        """
        shares = np.ceil(counted.mean(axis=0) * _SHARE_STEPS).astype(np.uint8)
        return cls(np.append(0, lam * _SHARE_STEPS / np.arange(1, _SHARE_STEPS + 1)), counted * shares)


def outlier_lambda(data: Array, sparsity: float, discount: float = 1.0) -> float:
    """`sparsity` times λ, which is `discount` over the root of the matrix's longer side (Candès et al. 2011).

    A value a that never changes costs |a| / ‖A‖ an entry to keep in L. λ is held above that, or the bright parts of
    a short or dark clip would be outliers in every frame.
    """
    brightest_still = max(data.min(axis=0).max(), -data.max(axis=0).min())
    least = _STILL_MARGIN * float(brightest_still / np.linalg.norm(data))
    return number("sparsity", sparsity, 1e-6, 1e6) * max(discount / math.sqrt(max(len(data), data[0].size)), least)


def noise_weight(data: Array, noise: float) -> float:
    """The largest singular value of white noise of deviation `noise`, which is what L then ignores.

    One frame cannot tell noise from the scene, and would only be dimmed.
    """
    deviation = number("noise", noise, 0, 1)
    return deviation * (math.sqrt(len(data)) + math.sqrt(data[0].size)) if len(data) > 1 else 0.0


def minimise(
    data: Array, costs: Costs, noise: float, tolerance: float, max_iterations: int, *, guessed: bool = False
) -> Decomposition:
    """Iterate until ‖A - L - S - E‖ ≤ tolerance ‖A‖, and once more to write out L. The first axis makes the rows.

    If some entries are `guessed`, the first threshold spares the background, since nothing would restore them.
    """
    tolerance = number("tolerance", tolerance, 0, 1)
    max_iterations = whole_number("max_iterations", max_iterations, 1, 1000)
    matrix, classes = data.reshape(len(data), -1), costs.classes.reshape(len(data), -1)
    if is_tall := matrix.shape[0] > matrix.shape[1]:
        matrix, classes = matrix.T.copy(), classes.T.copy()
    found = _minimise_wide(matrix, Costs(costs.lambdas, classes), noise, tolerance, max_iterations, guessed=guessed)
    low_rank, sparse = ((part.T if is_tall else part).reshape(data.shape) for part in (found.low_rank, found.sparse))
    return Decomposition(low_rank, sparse, found.converged, found.iterations)


def _minimise_wide(
    data: Array, costs: Costs, noise: float, tolerance: float, max_iterations: int, *, guessed: bool
) -> Decomposition:
    real, (rows, columns) = data.dtype.type, data.shape
    width = max(_BLOCK_ENTRIES // rows, _NARROWEST_BLOCK)
    blocks = [slice(start, min(start + width, columns)) for start in range(0, columns, width)]
    scratch = np.empty((2, rows * width), real)
    sparse, multiplier = np.zeros(data.shape, real), np.zeros(data.shape, real)

    # Summed by blocks in double precision, the Gram matrix keeps the small singular values of float32 data.
    gram = np.zeros((rows, rows))
    for block in blocks:
        gram += data[:, block] @ data[:, block].T
    allowed = tolerance**2 * gram.trace()
    values, vectors = gram_spectrum(gram)
    step = values[0] / FIRST_PENALTY  # 1 / β
    smallest_step = step * np.finfo(real).eps
    if guessed:
        step = values[1:].max(initial=smallest_step)
    converged = False
    for iteration in range(1, max_iterations + 1):
        is_last = converged or iteration == max_iterations
        scaled, kept = thresholding_factors(values, vectors.astype(real), step)
        factors = [np.ascontiguousarray(kept), scaled] if 2 * len(kept) < rows else [scaled @ kept]
        thresholds, next_step = (costs.lambdas * step).astype(real), max(step / GROWTH, smallest_step)
        gram[:], residual = 0, 0.0
        for block in blocks:
            target, low_rank = (part[: rows * (block.stop - block.start)].reshape(rows, -1) for part in scratch)
            _aim(data, sparse, multiplier, block.start, real(step - noise), target)
            np.matmul(factors[-1], factors[0] @ target if len(factors) > 1 else target, out=low_rank)
            residual += _update(
                data, low_rank, sparse, multiplier, block.start, thresholds, costs.classes, real(step), real(noise)
            )
            if is_last:
                multiplier[:, block] = low_rank
            else:
                _aim(data, sparse, multiplier, block.start, real(next_step - noise), target)
                gram += target @ target.T
        converged = converged or residual <= allowed
        if is_last:
            break
        (values, vectors), step = gram_spectrum(gram), next_step
    return Decomposition(multiplier, sparse, converged, iteration)


@kernel
def _aim(data: Array, sparse: Array, multiplier: Array, start: int, weight: float, target: Array) -> None:
    """target = A - S - E + Y / β for the columns from `start` on, with weight = 1 / β - noise."""
    stop = start + target.shape[1]
    for row in range(len(target)):
        given, outliers, dual = data[row, start:stop], sparse[row, start:stop], multiplier[row, start:stop]
        aimed = target[row]
        for at in range(len(aimed)):
            aimed[at] = given[at] - outliers[at] + weight * dual[at]


@kernel
def _update(
    data: Array,
    low_rank: Array,
    sparse: Array,
    multiplier: Array,
    start: int,
    thresholds: Array,
    classes: Array,
    step: float,
    noise: float,
) -> float:
    """Equation 4.4's steps for S, E and Y, given L for the columns from `start` on. Returns ‖A - L - S - E‖².

    With X = A - L + Y / β:  S = shrink(X - E, λ / β),  E = κ (X - S),  and Y + β (A - L - S - E) = (1 - κ) β (X - S).
    """
    stop = start + low_rank.shape[1]
    limits = np.empty(low_rank.shape[1], data.dtype)
    limits[:] = thresholds[0]
    residual = 0.0
    for row in range(len(low_rank)):
        given, outliers, dual = data[row, start:stop], sparse[row, start:stop], multiplier[row, start:stop]
        background, kinds = low_rank[row], classes[row, start:stop]
        if len(thresholds) > 1:  # In a loop of its own, so that the next one vectorises.
            for at in range(len(limits)):
                limits[at] = thresholds[kinds[at]]
        squares = data.dtype.type(0)
        for at in range(len(limits)):
            unexplained = given[at] - background[at] + step * dual[at]
            denoised = unexplained - noise * dual[at]
            outlier = denoised - min(max(denoised, -limits[at]), limits[at])
            updated = (unexplained - outlier) / (step + noise)
            violation = step * (updated - dual[at])
            squares += violation * violation
            outliers[at], dual[at] = outlier, updated
        residual += squares
    return residual
