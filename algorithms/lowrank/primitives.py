"""The matrix operations that the solvers share. Each keeps its argument's precision."""

import numpy as np

from algorithms.arrays import Array

_OVERSAMPLING = 10


def shrink(values: Array, threshold: float | Array) -> Array:
    """The proximal map of the l1 norm: sign(x) max(|x| - threshold, 0)."""
    kept: Array = np.clip(values, -threshold, threshold)
    return np.subtract(values, kept, out=kept)


def short_side_spectrum(matrix: Array) -> tuple[Array, Array]:
    """The singular values, largest first, and the singular vectors of the shorter side, as columns.

    They come from that side's Gram matrix, which costs one matrix product. Values below the largest times the square
    root of the precision are noise.
    """
    wide = matrix if matrix.shape[0] <= matrix.shape[1] else matrix.conj().T
    values, vectors = gram_spectrum(wide @ wide.conj().T)
    return values, vectors.astype(matrix.dtype)


def gram_spectrum(gram: Array) -> tuple[Array, Array]:
    """The singular values, largest first, and the left singular vectors of M, from M M*, in double precision."""
    squares, vectors = np.linalg.eigh(gram.astype(np.promote_types(gram.dtype, np.float64)))
    return np.sqrt(np.maximum(squares[::-1], 0)), vectors[:, ::-1]


def thresholding_factors(values: Array, vectors: Array, threshold: float) -> tuple[Array, Array]:
    """F and G such that F G M is M with `threshold` taken off its singular values, given those and the left vectors."""
    rank = np.count_nonzero(values > threshold)
    kept = vectors[:, :rank]
    return (kept * (1 - threshold / values[:rank])).astype(vectors.dtype), kept.conj().T


def threshold_singular_values(matrix: Array, threshold: float, out: Array | None = None) -> tuple[Array, int]:
    """The proximal map of the nuclear norm, U max(Σ - threshold, 0) V*, and its rank. The long factor is not formed."""
    scaled, kept = thresholding_factors(*short_side_spectrum(matrix), threshold)
    factors = [scaled, kept, matrix] if matrix.shape[0] <= matrix.shape[1] else [matrix, scaled, kept]
    return np.linalg.multi_dot(factors, out=out), len(kept)


def randomised_svd(
    matrix: Array, rank: int, random: np.random.Generator, power_steps: int = 2
) -> tuple[Array, Array, Array]:
    """The leading U, singular values and Vᵀ, by Halko, Martinsson and Tropp's (2011) range finder."""
    if matrix.shape[0] > matrix.shape[1]:
        right, values, left = randomised_svd(matrix.T, rank, random, power_steps)
        return left.T, values, right.T
    # Only the short side is orthogonalised, as QR on the long side would cost more than the products.
    basis = random.standard_normal((len(matrix), min(rank + _OVERSAMPLING, len(matrix))), matrix.dtype)
    for _ in range(power_steps + 1):
        basis = np.linalg.qr(matrix @ (matrix.T @ basis)).Q
    right, values, left = np.linalg.svd(matrix.T @ basis, full_matrices=False)
    return basis @ left[:rank].T, values[:rank], right[:, :rank].T


def bilateral_projection(matrix: Array, start: Array, power_steps: int = 1) -> tuple[Array, Array]:
    """Factors Q (orthonormal columns) and R with matrix ≈ Q R, by Zhou and Tao's (2011) bilateral random projections.

    `start` is (rows, rank): random, or the last Q. The matrix is projected from the left and the right in turn.
    """
    basis = start
    for _ in range(power_steps + 1):
        basis = np.linalg.qr(matrix @ (basis.T @ matrix).T).Q
    return basis, basis.T @ matrix


def mean_over_frames(data: Array, observed: Array) -> Array:
    """Each value's mean over the frames that observe it, or the mean of all where none does. Unobserved data is 0."""
    sums, counts = data.sum(axis=0), observed.sum(axis=0)
    means: Array = np.where(counts > 0, sums / np.maximum(counts, 1), sums.sum() / counts.sum()).astype(data.dtype)
    return means
