"""The tensor operations that the solvers share."""

import math
from collections.abc import Sequence

import numpy as np
from scipy import fft

from algorithms.arrays import Array
from algorithms.lowrank.primitives import threshold_singular_values


def unfold(tensor: Array, mode: int) -> Array:
    """The matrix with one row for each index of `mode`."""
    return np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)


def fold(matrix: Array, mode: int, shape: tuple[int, ...]) -> Array:
    """The inverse of `unfold`."""
    return np.moveaxis(matrix.reshape(shape[mode], *shape[:mode], *shape[mode + 1 :]), 0, mode)


def mode_product(tensor: Array, matrix: Array, mode: int) -> Array:
    """fold(matrix @ unfold(tensor, mode)), without moving an axis."""
    shape = (*tensor.shape[:mode], len(matrix), *tensor.shape[mode + 1 :])
    slabs = _slabs(tensor, mode)
    result: Array = slabs[..., 0] @ matrix.T if slabs.shape[2] == 1 else matrix @ slabs
    return result.reshape(shape)


def mode_contraction(first: Array, second: Array, mode: int) -> Array:
    """unfold(first, mode) @ unfold(second, mode).T, without moving an axis."""
    left, right = _slabs(first, mode), _slabs(second, mode)
    result: Array = left[..., 0].T @ right[..., 0] if left.shape[2] == 1 else (left @ right.mT).sum(axis=0)
    return result


def threshold_mode(tensor: Array, threshold: float, mode: int) -> Array:
    """The proximal map of the nuclear norm of one unfolding, from that unfolding's Gram matrix."""
    if tensor.shape[mode] ** 2 > tensor.size:
        return fold(threshold_singular_values(unfold(tensor, mode), threshold)[0], mode, tensor.shape)
    squares, vectors = np.linalg.eigh(mode_contraction(tensor, tensor, mode).astype(np.float64))
    above = squares > threshold**2
    kept = vectors[:, above].astype(tensor.dtype)
    scaled = (kept * (1 - threshold / np.sqrt(squares[above]))).astype(tensor.dtype)
    if 2 * kept.shape[1] < len(kept):  # Two thin products cost less than one square product.
        return mode_product(mode_product(tensor, kept.T, mode), scaled, mode)
    return mode_product(tensor, scaled @ kept.T, mode)


def threshold_tubes(tensor: Array, threshold: float) -> Array:
    """The proximal map of the tensor nuclear norm of Kilmer and Martin (2011): thresholding at each frequency."""
    spectrum = fft.rfft(tensor, axis=0)
    for matrix in spectrum:
        matrix[:] = threshold_singular_values(matrix, threshold)[0]
    result: Array = fft.irfft(spectrum, len(tensor), axis=0)
    return result


def short_axes_first(tensor: Array) -> tuple[Array, Array]:
    """The tensor with its axes in order of length, which suits the mode operations, and where each old axis went."""
    order = np.argsort(tensor.shape, kind="stable")
    return np.ascontiguousarray(tensor.transpose(order)), np.argsort(order)


def cp_values(factors: Sequence[Array]) -> Array:
    """The sum of outer products of the rows of (components, length) factors, one factor for each axis."""
    longest, rest = _khatri_rao_but_longest(factors)
    lengths = [factor.shape[1] for axis, factor in enumerate(factors) if axis != longest]
    return np.moveaxis((factors[longest].T @ rest).reshape(-1, *lengths), 0, longest)


def cp_targets(tensor: Array, factors: Sequence[Array], mode: int) -> Array:
    """(components, length of `mode`): the tensor contracted with each component's factors on all other axes."""
    others = [factor for axis, factor in enumerate(factors) if axis != mode]
    longest, rest = _khatri_rao_but_longest(others)
    partial = np.tensordot(others[longest], np.moveaxis(tensor, mode, -1), (1, longest))
    targets: Array = (rest[:, None] @ partial.reshape(*rest.shape, -1))[:, 0]
    return targets


def _khatri_rao_but_longest(factors: Sequence[Array]) -> tuple[int, Array]:
    """The longest axis is left to a matrix product, so that no array holds a whole picture for each component."""
    longest = int(np.argmax([factor.shape[1] for factor in factors]))
    rows = np.ones((len(factors[0]), 1), factors[0].dtype)
    for factor in (*factors[:longest], *factors[longest + 1 :]):
        rows = (rows[:, :, None] * factor[:, None]).reshape(len(rows), -1)
    return longest, rows


def _slabs(tensor: Array, mode: int) -> Array:
    return tensor.reshape(math.prod(tensor.shape[:mode]), tensor.shape[mode], math.prod(tensor.shape[mode + 1 :]))
