"""Measures of (left, top, right, bottom) boxes, for kernels."""

import math

from algorithms.arrays import Floats
from algorithms.jit import inline

_WIDEST_UPRIGHT = 0.62  # Width over height, of someone in full stride.


@inline
def overlap(one: Floats, other: Floats) -> float:
    across, down = min(one[2], other[2]) - max(one[0], other[0]), min(one[3], other[3]) - max(one[1], other[1])
    return float(max(across, 0) * max(down, 0))


@inline
def extent(box: Floats) -> float:
    return float(max((box[2] - box[0]) * (box[3] - box[1]), 1))


@inline
def iou(one: Floats, other: Floats) -> float:
    shared = overlap(one, other)
    return shared / (extent(one) + extent(other) - shared)


@inline
def gap(one: Floats, other: Floats) -> float:
    across, down = max(one[0], other[0]) - min(one[2], other[2]), max(one[1], other[1]) - min(one[3], other[3])
    return math.hypot(max(across, 0), max(down, 0))


@inline
def at_edge(box: Floats, width: int, height: int) -> bool:
    return bool(min(box[0], box[1], width - box[2], height - box[3]) < 1)


@inline
def is_upright(width: float, height: float) -> bool:
    return width < _WIDEST_UPRIGHT * height


@inline
def common_shift(box: Floats, earlier: Floats, axis: int, length: int) -> float:
    """How far two opposite sides have both moved the same way. A side on the picture's edge has no say."""
    near, far = float(box[axis] - earlier[axis]), float(box[axis + 2] - earlier[axis + 2])
    near_cut, far_cut = min(box[axis], earlier[axis]) < 1, max(box[axis + 2], earlier[axis + 2]) > length - 1
    if near_cut != far_cut:
        return far if near_cut else near
    return max(min(near, far), 0.0) + min(max(near, far), 0.0)


@inline
def translation(box: Floats, earlier: Floats, width: int, height: int) -> float:
    """How far a box has moved as a whole, which a patch that spreads or flickers does not."""
    return math.hypot(common_shift(box, earlier, 0, width), common_shift(box, earlier, 1, height))


@inline
def growth(box: Floats, earlier: Floats) -> float:
    """How far the sides have moved, if the box has grown or shrunk both ways, as when someone comes head-on."""
    across, down = box[2] - box[0] - earlier[2] + earlier[0], box[3] - box[1] - earlier[3] + earlier[1]
    return float(min(abs(across), abs(down)) / 2) if across * down > 0 else 0.0
