"""Candidates: the highest local maxima of a score map of any dimension."""

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import finite_kernel


def best_peaks(scores: Array, count: int, radius: float) -> tuple[Array, Floats]:
    """Greedy non-maximum suppression: up to `count` sites with positive scores, each over `radius` from all before it.

    Returns positions (count, dimensions) in the order of the axes, and scores (count,), best first. A score of 0
    marks an unused place. A local maximum moves to the vertex of a parabola along each axis.
    """
    reach = int(radius)
    steps = np.indices((2 * reach + 1,) * scores.ndim).reshape(scores.ndim, -1) - reach
    padded = np.zeros([side + 2 * reach + 2 for side in scores.shape], np.float32)
    padded[(slice(reach + 1, -reach - 1),) * scores.ndim] = scores
    strides = np.array(padded.strides) // padded.itemsize
    ball = strides @ steps[:, (steps**2).sum(axis=0) <= radius**2]
    positions, found = np.zeros((count, scores.ndim)), np.zeros(count, np.float32)
    _suppress(padded.ravel(), strides, ball, positions, found)
    return positions - reach - 1, found


@finite_kernel
def _suppress(scores: Floats, strides: Array, ball: Array, positions: Array, found: Floats) -> None:
    """Fill `positions` (count, dimensions) and `found` (count,) from the flattened, zero-padded `scores`.

    `strides` (dimensions,) and `ball` are offsets into `scores`: one step along each axis, and all within the radius.
    """
    left = scores.copy()
    for peak in range(len(found)):
        site, height = 0, np.float32(0)
        for index in range(len(left)):
            if left[index] > height:
                site, height = index, left[index]
        if height == 0:
            return
        found[peak] = height
        for step in ball:
            left[site + step] = 0
        rest = site
        for axis, stride in enumerate(strides):
            positions[peak, axis], rest = divmod(rest, stride)
            before, after = scores[site - stride], scores[site + stride]
            if 0 < before < height and 0 < after < height:
                positions[peak, axis] += (after - before) / (2 * (2 * height - before - after))
