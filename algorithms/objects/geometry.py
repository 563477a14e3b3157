"""Polygons in shares of the picture, as masks."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from algorithms.arrays import Mask

_FRACTION_BITS = 4


def fill_polygons(polygons: Iterable[Sequence[tuple[float, float]]], size: tuple[int, int]) -> Mask:
    """255 on and inside any polygon, on a grid of (width, height). (0, 0) and (1, 1) are the picture's corners."""
    mask = np.zeros(size[::-1], np.uint8)
    # One at a time, because OpenCV leaves the overlap of two empty.
    for points in polygons:
        centred = np.clip(np.multiply(points, size) - 0.5, 0, np.subtract(size, 1))
        cv2.fillPoly(mask, [np.rint(centred * 2**_FRACTION_BITS).astype(np.int32)], (255,), shift=_FRACTION_BITS)
    return mask


def widen(mask: Mask, pixels: float) -> Mask:
    """255 within this distance of the mask."""
    distances = cv2.distanceTransform(cv2.bitwise_not(mask), cv2.DIST_L2, cv2.DIST_MASK_PRECISE)
    return np.where(distances <= pixels, np.uint8(255), np.uint8(0))
