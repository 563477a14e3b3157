"""Small 8-bit copies of the frames, on which every choice is made, whatever the clip's size, bands and depth."""

import math
from collections.abc import Iterator, Sequence
from functools import reduce
from itertools import accumulate

import cv2
import numpy as np

from algorithms.arrays import Array, Image

NEIGHBOURS = np.ones((3, 3), np.uint8)

_PIXELS = 200 * 150
_BANDS = 3
_RANGE_PERCENTILES = (0.1, 99.9)  # A few dead or hot pixels do not set the scale.
_RANGE_STRIDE = 11


def shrink(frames: Sequence[Image]) -> Array:
    """(T, h, w, 3), in the frames' own units. A value that is not finite is taken from the last frame that has it."""
    height, width = frames[0].shape[:2]
    scale = min(1.0, math.sqrt(_PIXELS / (height * width)))
    size = (math.ceil(width * scale), math.ceil(height * scale))
    whole = _without_gaps(frames) if frames[0].dtype.kind == "f" else frames
    return np.stack([cv2.resize(_three_bands(frame), size, interpolation=cv2.INTER_AREA) for frame in whole])


def _without_gaps(frames: Sequence[Image]) -> Iterator[Image]:
    def filled(last: Image, frame: Image) -> Image:
        return np.where(np.isfinite(frame), frame, last)

    return accumulate(frames[1:], filled, initial=reduce(filled, reversed(frames)))


def sketch(small: Array, gains: Array, least_span: float) -> Array:
    """Shrunken frames as uint8 at one exposure, stretched so that the clip's values, or `least_span`, fill 0 to 255."""
    some = small.ravel()[::_RANGE_STRIDE]
    some = some[np.isfinite(some)]
    black, white = np.percentile(some, _RANGE_PERCENTILES) if some.size else (0.0, 0.0)
    stretch = 255 / (max(white - black, least_span) or 255)
    stretched = (
        (each / gain - np.float32(black)) * np.float32(stretch) for each, gain in zip(small, gains, strict=True)
    )
    return np.stack([np.nan_to_num(each, copy=False).clip(0, 255).astype(np.uint8) for each in stretched])


def distance(first: Array, second: Array) -> Array:
    """The largest difference over the bands of two sketches."""
    return strongest_band(cv2.absdiff(first, second))


def strongest_band(image: Array) -> Array:
    """As `image.max(axis=-1)`, which is many times slower along so short an axis."""
    strongest: Array = np.maximum(np.maximum(image[..., 0], image[..., 1]), image[..., 2])
    return strongest


def low_quantile(maps: Array, share: float) -> Array:
    """For each pixel of (T, h, w), the value that this share of the frames is below."""
    return np.sort(np.moveaxis(maps, 0, -1).astype(np.float32, order="C"))[..., int(share * len(maps))].copy()


def weighted_median(sketches: Array, weights: Array) -> Array:
    """The highest level with less than half of the weight below it, found a bit at a time with no sorting.

    `sketches` is (T, h, w, bands) of uint8, and `weights` is (T, h, w).
    """
    half = weights.sum(axis=0) / 2
    medians = []
    for band in np.ascontiguousarray(np.moveaxis(sketches, -1, 0)):
        median = np.zeros(half.shape, np.uint8)
        for bit in reversed(range(8)):
            trial = median | np.uint8(1 << bit)
            median = np.where(np.einsum("thw,thw->hw", band < trial, weights) < half, trial, median)
        medians.append(median)
    return np.dstack(medians)


def plain_median(sketches: Array) -> Array:
    return weighted_median(sketches, np.ones(sketches.shape[:3], np.float32))


def _three_bands(frame: Image) -> Image:
    bands = np.atleast_3d(frame)
    if bands.shape[2] == _BANDS and bands.dtype == np.uint8:
        return bands
    if bands.shape[2] < _BANDS:
        return bands[..., np.arange(_BANDS) % bands.shape[2]].astype(np.float32, order="C")
    return np.dstack([group.mean(axis=2, dtype=np.float32) for group in np.array_split(bands, _BANDS, axis=2)])
