"""From a decomposition to masks, by one rule for every method.

The thesis cuts |S| at a multiple of its deviation (equation 4.8). That marks something in every clip, however empty,
and can never mark more than a tenth of one. Here the cut is Otsu's, with a floor that an empty scene stays under.
"""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.lowrank.decomposition import Decomposition

_BLUR = 1 / 80
"""Of the frame's longer side."""
_OUTLINE, _CORE = 0.7, 1.5
"""Multiples of Otsu's threshold. A region above the first is kept if some of it is above the second."""
_FAINTEST = 0.06
"""A core's least contrast, as a share of the clip's brightest value."""
_ABOVE_FLICKER = 3.0
"""A core's least contrast, in the place's median changes from one frame to the next."""
_FRAMES_FOR_FLICKER = 6
"""In fewer, the two changes that a passing object makes are the median."""
_SAMPLE_STEP = 4
_WHITE = 255


def foreground_masks(frames: Array, decomposition: Decomposition) -> Array:
    """(T, H, W) uint8, 255 for foreground, from the (T, H, W) or (T, H, W, bands) frames that were decomposed."""
    if frames.ndim not in (3, 4) or frames.shape != decomposition.sparse.shape:
        raise ModelError(
            f"masks need pictures shaped like their decomposition, {decomposition.sparse.shape}, not {frames.shape}"
        )
    evidence = np.empty(frames.shape[:3], np.float32)
    for blurred, sparse in zip(evidence, decomposition.sparse, strict=True):
        magnitudes = np.abs(np.atleast_3d(sparse), dtype=np.float32)
        blurred[:] = _blur(np.einsum("hwb->hw", magnitudes) / magnitudes.shape[-1])
    sample = evidence[:, ::_SAMPLE_STEP, ::_SAMPLE_STEP]
    core = np.maximum(_CORE * _otsu_threshold(sample), _least_contrast(frames))
    outline = core * (_OUTLINE / _CORE)
    masks = np.empty(evidence.shape, np.uint8)
    for mask, blurred in zip(masks, evidence, strict=True):
        count, regions = cv2.connectedComponents((blurred > outline).view(np.uint8))
        shades = np.zeros(count, np.uint8)
        shades[regions[blurred > core]] = _WHITE
        shades.take(regions, out=mask)
    return masks


def _otsu_threshold(values: Array) -> float:
    level = float(values.max()) / _WHITE or 1.0
    levels = np.rint(values / level).astype(np.uint8).reshape(len(values), -1)
    return level * (cv2.threshold(levels, 0, _WHITE, cv2.THRESH_OTSU)[0] + 0.5)


def _least_contrast(frames: Array) -> Array:
    """(H, W): what a core must exceed at each place. It is high on water, on leaves and in a noisy picture."""
    height, width = frames.shape[1:3]
    sample = frames.reshape(len(frames), height, width, -1)[:, ::_SAMPLE_STEP, ::_SAMPLE_STEP].astype(np.float32)
    flicker = np.zeros(sample.shape[1:3], np.float32)
    if len(sample) >= _FRAMES_FOR_FLICKER:
        changes = np.einsum("thwb->hwt", np.abs(np.diff(sample, axis=0)), order="C") / sample.shape[-1]
        flicker = np.median(changes, axis=-1)
    least: Array = np.maximum(
        _ABOVE_FLICKER * _blur(cv2.resize(flicker, (width, height))), _FAINTEST * np.abs(sample).max()
    )
    return least


def _blur(picture: Array) -> Array:
    return cv2.GaussianBlur(picture, (0, 0), _BLUR * max(picture.shape))
