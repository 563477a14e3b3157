"""What the published low-rank models share: values with white at 1 on the way in, and a median on the way out."""

import cv2
import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask

_MEDIAN_SIZE = 5
_HEADROOM = 1024  # Times white. Wilder floats are clipped, so that their squares cannot overflow.


def to_unit(values: Image, white: Array, stand_in: Floats) -> Floats:
    """A contiguous copy with white at 1. Where a value is missing, `stand_in`, of the same shape, gives it."""
    scaled: Floats = np.multiply(values, np.float32(1 / white), order="C")
    if values.dtype.kind == "f":
        return np.where(np.isfinite(scaled), scaled.clip(-_HEADROOM, _HEADROOM), stand_in)
    return scaled


def median_mask(foreground: Array) -> Mask:
    """(H, W) booleans as a mask, after a 5x5 median."""
    return np.asarray(cv2.medianBlur(foreground * np.uint8(255), _MEDIAN_SIZE), np.uint8)
