"""Dynamic time warping (Sakoe and Chiba 1978) of curves of equal length, held as (curves, frames, values).

A path runs from both first frames to both last, steps on in either curve or both, and costs the sum of the Euclidean
distances between the frames that it pairs.
"""

import numpy as np
from scipy.spatial.distance import cdist

from algorithms.arrays import Array
from algorithms.jit import finite_kernel, kernel

_PAIRS_AT_ONCE = 128  # Their products stay in the processor's cache.
_TEMPLATE_ROUNDS = 3
_UNREACHABLE = 1e30


def warping_distances(curves: Array) -> Array:
    """The cheapest path's cost between every two curves, in single precision."""
    count, frames, values = curves.shape
    curves = (curves - curves.mean(axis=(0, 1))).astype(np.float32)
    squares = np.square(curves).sum(axis=2)
    distances = np.zeros((count, count), np.float32)
    for start in range(0, count, _PAIRS_AT_ONCE):
        block = slice(start, start + _PAIRS_AT_ONCE)
        others = np.ascontiguousarray(curves[block].T).reshape(values, -1)
        other_squares = np.ascontiguousarray(squares[block].T)
        for index in range(start + 1, count):
            products = (curves[index] @ others).reshape(frames, frames, -1)
            distances[index, block] = _least_costs(products, squares[index], other_squares)
    below = np.tril(distances, -1)
    return below + below.T


def warp_onto(curve: Array, template: Array) -> Array:
    """For each frame of the template, the mean of the curve's frames that the cheapest path pairs with it."""
    pairs = _cheapest_path(cdist(template, curve))
    warped: Array = pairs @ curve / pairs.sum(axis=1, keepdims=True)
    return warped


def warp_together(curves: Array) -> Array:
    """Warp all curves onto their own mean, again and again (Petitjean et al. 2011), so that no label is needed."""
    warped = curves
    for _ in range(_TEMPLATE_ROUNDS):
        template = warped.mean(axis=0)
        warped = np.stack([warp_onto(curve, template) for curve in curves])
    return warped


@finite_kernel
def _least_costs(products: Array, squares: Array, other_squares: Array) -> Array:
    """D[i, j] = |a[i] - b[j]| + min(D[i-1, j-1], D[i-1, j], D[i, j-1]) at the last cell, for one a and many b.

    Takes a[i]·b[j] as (frames, frames, pairs), |a|² as (frames,) and |b|² as (frames, pairs). Each cell needs the last,
    so the loop that vectorises is the one over the pairs.
    """
    rows, columns, pairs = products.shape
    above = np.full((columns + 1, pairs), _UNREACHABLE, np.float32)
    current = above.copy()
    above[0] = 0
    for row in range(rows):
        for column in range(columns):
            for pair in range(pairs):
                square = squares[row] + other_squares[column, pair] - np.float32(2) * products[row, column, pair]
                before = min(above[column, pair], above[column + 1, pair], current[column, pair])
                current[column + 1, pair] = np.sqrt(abs(square)) + before
        above, current = current, above
        current[0] = _UNREACHABLE
    cost: Array = above[columns]
    return cost


@kernel
def _cheapest_path(costs: Array) -> Array:
    """1 in the cells of the cheapest path through `costs`, and 0 elsewhere."""
    rows, columns = costs.shape
    totals = np.full((rows + 1, columns + 1), np.inf)
    totals[0, 0] = 0
    for row in range(rows):
        for column in range(columns):
            before = min(totals[row, column], totals[row, column + 1], totals[row + 1, column])
            totals[row + 1, column + 1] = costs[row, column] + before
    path = np.zeros((rows, columns))
    row, column = rows - 1, columns - 1
    while row >= 0 and column >= 0:
        path[row, column] = 1
        diagonal, above, left = totals[row, column], totals[row, column + 1], totals[row + 1, column]
        if diagonal <= min(above, left):
            row, column = row - 1, column - 1
        elif above <= left:
            row -= 1
        else:
            column -= 1
    return path
