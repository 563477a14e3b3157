"""The tensor operations that the solvers share."""

import numpy as np

from algorithms.arrays import Array


def unfold(tensor: Array, mode: int) -> Array:
    """The matrix with one row for each index of `mode`."""
    return np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)


def fold(matrix: Array, mode: int, shape: tuple[int, ...]) -> Array:
    """The inverse of `unfold`."""
    return np.moveaxis(matrix.reshape(shape[mode], *shape[:mode], *shape[mode + 1 :]), 0, mode)


def t_product(left: Array, right: Array) -> Array:
    """Kilmer and Martin's (2011) product of (n, a, b) and (n, b, c): a circular convolution of matrices along axis 0."""
    return np.fft.irfft(np.fft.rfft(left, axis=0) @ np.fft.rfft(right, axis=0), len(left), axis=0)
