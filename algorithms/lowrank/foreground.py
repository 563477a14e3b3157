"""From a decomposition to masks, by one rule for every method.

The thesis cuts |S| at a multiple of its deviation (equation 4.8). That marks something in every clip, however empty,
and can never mark more than a tenth of one. Here the cut is Otsu's, with a floor that an empty scene stays under.
"""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.decomposition import Decomposition, LowRankError

_BLUR = 1 / 80
"""Of the frame's longer side."""
_OUTLINE, _CORE = 0.7, 1.5
"""Multiples of Otsu's threshold. A region above the first is kept if some of it is above the second."""
_FAINTEST = 0.06
"""A core's least contrast, as a share of the clip's brightest value."""
_ABOVE_FLICKER = 3.0
"""A core's least contrast, in median changes from one frame to the next."""
_SAMPLE_STEP = 4
_WHITE = 255


def foreground_masks(frames: Array, decomposition: Decomposition) -> Array:
    """(T, H, W) uint8, 255 for foreground, from the (T, H, W) or (T, H, W, bands) frames that were decomposed."""
    if frames.ndim not in (3, 4) or frames.shape != decomposition.sparse.shape:
        raise LowRankError(
            f"masks need pictures shaped like their decomposition, {decomposition.sparse.shape}, not {frames.shape}"
        )
    evidence = np.empty(frames.shape[:3], np.float32)
    for blurred, sparse in zip(evidence, decomposition.sparse, strict=True):
        magnitude = np.einsum("hwb->hw", np.abs(np.atleast_3d(sparse), dtype=np.float32)) / (sparse.size / blurred.size)
        cv2.GaussianBlur(magnitude, (0, 0), _BLUR * max(blurred.shape), dst=blurred)
    core = max(_CORE * _otsu_threshold(evidence[:, ::_SAMPLE_STEP, ::_SAMPLE_STEP]), _least_contrast(frames))
    masks = np.empty(evidence.shape, np.uint8)
    for mask, blurred in zip(masks, evidence, strict=True):
        count, regions = cv2.connectedComponents((blurred > core * _OUTLINE / _CORE).view(np.uint8))
        shades = np.zeros(count, np.uint8)
        shades[regions[blurred > core]] = _WHITE
        shades.take(regions, out=mask)
    return masks


def _otsu_threshold(values: Array) -> float:
    level = float(values.max()) / _WHITE or 1.0
    levels = np.rint(values / level).astype(np.uint8).reshape(len(values), -1)
    return level * (cv2.threshold(levels, 0, _WHITE, cv2.THRESH_OTSU)[0] + 0.5)


def _least_contrast(frames: Array) -> float:
    sample = frames[:, ::_SAMPLE_STEP, ::_SAMPLE_STEP].astype(np.float32)
    flicker = float(np.median(np.abs(np.diff(sample, axis=0)))) if len(sample) > 1 else 0.0
    return max(_FAINTEST * float(np.abs(sample).max()), _ABOVE_FLICKER * flicker)
