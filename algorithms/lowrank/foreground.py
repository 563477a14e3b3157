"""From a decomposition to masks, by one rule for every method."""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.decomposition import Decomposition, LowRankError


def foreground_masks(frames: Array, decomposition: Decomposition) -> Array:
    """(T, H, W) uint8, 255 for foreground, from the (T, H, W) or (T, H, W, bands) frames that were decomposed."""
    if frames.ndim not in (3, 4) or frames.shape != decomposition.sparse.shape:
        raise LowRankError(f"masks need frames shaped like the decomposition, not {frames.shape}")
    limit = 0.05 * float(frames.max())
    masks = np.empty(frames.shape[:3], np.uint8)
    for mask, sparse in zip(masks, decomposition.sparse, strict=True):
        mask[:] = (cv2.GaussianBlur(np.abs(np.atleast_3d(sparse)).mean(axis=2), (0, 0), 3) > limit) * np.uint8(255)
    return masks
