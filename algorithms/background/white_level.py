"""The value that stands for white, for models whose constants assume a fixed range."""

import math

import numpy as np

from algorithms.arrays import Image


def white_level(frame: Image) -> float:
    """255 for uint8. Otherwise the power of two that holds the frame, since 12-bit sensors also deliver uint16."""
    if frame.dtype == np.uint8:
        return 255.0
    least = 256 if frame.dtype.kind == "u" else 1
    peak = float(frame.max(initial=least))
    if not math.isfinite(peak):  # Leaving values out is many times slower.
        peak = float(frame.max(initial=least, where=np.isfinite(frame)))
    return 2.0 ** min(math.ceil(math.log2(peak)), np.finfo(np.float32).maxexp - 1)
