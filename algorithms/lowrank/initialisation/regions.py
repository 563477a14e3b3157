"""The regions in which two sketches differ, and whether they differ there in their light alone."""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.initialisation.sketches import NEIGHBOURS, distance

_SAME_TEXTURE = 0.7  # A correlation: half of the variance in common.
_RIM = 2


def disputed_regions(first: Array, second: Array, tolerance: float) -> tuple[int, Array]:
    """How many numbers are used, and (h, w) with each region's number. Where the sketches agree it is 0."""
    disputed: Array = (distance(first, second) > tolerance).astype(np.uint8)
    for cleaning in (cv2.MORPH_CLOSE, cv2.MORPH_OPEN):
        disputed = cv2.morphologyEx(disputed, cleaning, NEIGHBOURS)
    return cv2.connectedComponents(disputed, ltype=cv2.CV_16U)


def is_relit(first: Array, second: Array, count: int, regions: Array) -> Array:
    """For each region, whether the gradients inside it are correlated. Light keeps a texture; an object hides it."""
    inside = cv2.erode((regions > 0).astype(np.uint8), NEIGHBOURS, iterations=_RIM) > 0
    one, other = (_gradients(each)[inside] for each in (first, second))
    shared, own, others = (
        np.bincount(regions[inside], (left * right).sum(axis=1), count)
        for left, right in ((one, other), (one, one), (other, other))
    )
    relit: Array = shared > _SAME_TEXTURE * np.sqrt(own * others)
    return relit


def _gradients(sketch: Array) -> Array:
    return np.dstack([cv2.Sobel(sketch, cv2.CV_32F, *order) for order in ((1, 0), (0, 1))])
