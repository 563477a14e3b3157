"""Whether a blob looks like a thing in front of the scene, or like the scene itself, moved or shaded."""

import math

import numpy as np

from algorithms.arrays import Array, Image, Mask

_INSIDE_SAMPLES, _OUTSIDE_SAMPLES = 40, 150
_MATCHES = 3  # A colour is in the surroundings when this many samples have it.


def novelty(image: Image, mask: Mask, corners: Array) -> float:
    """How far a blob's colours are from any around it, as a share of the brightness, in the most telling band.

    Leaves, ripples and shadows bring few new ones.
    """
    left, top, right, bottom = corners.tolist()
    margin = int(math.sqrt((right - left) * (bottom - top)) / 2) + 8
    x, y = max(left - margin, 0), max(top - margin, 0)
    window = np.s_[y : bottom + margin, x : right + margin]
    picture, foreground = np.nan_to_num(np.atleast_3d(image)[window]), mask[window]
    own = np.zeros_like(foreground)
    own[top - y : bottom - y, left - x : right - x] = mask[top:bottom, left:right]
    inside, outside = _sample(picture, own != 0, _INSIDE_SAMPLES), _sample(picture, foreground == 0, _OUTSIDE_SAMPLES)
    if not len(inside) or len(outside) < _MATCHES:
        return 1.0
    # The spread stands in for the brightness where that is mostly an offset, as in raw thermal counts.
    scale = np.minimum(np.abs(outside).mean(axis=0), 12 * outside.std(axis=0)) + 1e-30
    distances = (np.abs(inside[:, None] - outside) / scale).max(axis=2)
    typical = np.sort(np.partition(distances, _MATCHES - 1, axis=1)[:, _MATCHES - 1])[len(inside) * 7 // 10]
    return min(float(typical), 10.0)


def _sample(picture: Image, where: Array, count: int) -> Array:
    places = np.flatnonzero(where)
    return np.asarray(picture[np.divmod(places[:: max(len(places) // count, 1)], where.shape[1])], float)
