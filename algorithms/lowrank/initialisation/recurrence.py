"""How far to trust each part of each frame. A background recurs to within noise; what moves never quite does."""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.initialisation.sketches import distance, low_quantile

_PATCH = (7, 7)
_MOMENTS = 13
"""A frame is compared with others at this many equal steps round the clip."""
_SHORT_LAG = 2  # For what is seen only briefly. The very next frame may be a duplicate.
_BEST_SHARE = 0.03
_QUIET_AREA = 0.2
_LEAST_NOISE = 1.0
_SLACK = 1.5


def recurrence(sketches: Array) -> tuple[Array, float]:
    """(T, h, w) weights for three or more sketches, and the clip's noise in levels.

    weight = min(1, 1.5 best / gap), where gap is a patch's least mean distance from the same patch at other moments,
    and best is nearly the least gap at that place, or the noise if that is more.
    """
    count = len(sketches)
    gaps = np.full(sketches.shape[:3], 255, np.uint8)
    for lag in {_SHORT_LAG, *(max(1, step * count // _MOMENTS) for step in range(1, _MOMENTS // 2 + 1))}:
        for index in range(count):
            other = (index + lag) % count
            gap = cv2.blur(distance(sketches[index], sketches[other]), _PATCH)
            for each in (gaps[index], gaps[other]):
                np.minimum(each, gap, out=each)
    best = low_quantile(gaps, _BEST_SHARE)
    noise = max(float(np.quantile(best, _QUIET_AREA)), _LEAST_NOISE)
    allowed = _SLACK * np.maximum(best, noise)
    return allowed / np.maximum(gaps, allowed), noise
