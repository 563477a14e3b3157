"""The default method: decide what the background looks like on sketches, then average the frames that show it."""

from collections.abc import Iterable, Sequence

import cv2
import numpy as np

from algorithms.arrays import Array, Image
from algorithms.errors import ModelError
from algorithms.lowrank.initialisation.exposure import exposures
from algorithms.lowrank.initialisation.outlines import remove_still_objects
from algorithms.lowrank.initialisation.recurrence import recurrence
from algorithms.lowrank.initialisation.regions import disputed_regions, is_relit
from algorithms.lowrank.initialisation.sampling import like_frame, sample_evenly, strips
from algorithms.lowrank.initialisation.sketches import (
    NEIGHBOURS,
    distance,
    low_quantile,
    plain_median,
    shrink,
    sketch,
    weighted_median,
)

_FEWEST_TO_VOTE = 3
_LEAST_TOLERANCE = 20.0  # Of a sketch's 255 levels.
_LEAST_SPAN = 32
"""In whole levels. Stretched further, a dark clip's rounding would pass for change."""
_NOISE_TOLERANCE = 4.0
_CLOSEST_SHARE, _CLOSEST_TOLERANCE = 0.1, 3.0
"""Where even the closest frames differ from the guess, as on water, the tolerance grows with their distance."""
_STEEPNESS = 4  # So that a few frames that recur outvote many that nearly do.
_BURNT_OUT = 250
_RELIT_MARGIN = 2
_TRIMMED = 0.4  # At each end.
_STRIP_VALUES = 2**20


def estimate_background(frames: Iterable[Image]) -> Image:
    """The empty scene, in the frames' shape and type. They are read once, and a bounded sample of them is kept."""
    sample = sample_evenly(frames)
    if not any(np.isfinite(frame).any() for frame in sample):
        raise ModelError("every value is NaN or infinite, so the clip shows no background")
    if len(sample) < _FEWEST_TO_VOTE:
        return np.where(np.isfinite(sample[0]), sample[0], sample[-1])
    small = shrink(sample)
    gains = exposures(small)
    least_span = _LEAST_SPAN if sample[0].dtype.kind == "u" else 0
    sketches = sketch(small, gains, least_span)
    recorded = sketch(small, np.ones_like(gains), least_span)
    usual = plain_median(recorded)
    # A burnt-out highlight does not follow the exposure. All that it tells is that the scene is at least so bright.
    np.maximum(sketches, usual, out=sketches, where=recorded >= _BURNT_OUT)
    weights, noise = recurrence(sketches)
    guess = weighted_median(sketches, weights**_STEEPNESS)
    tolerance = max(_LEAST_TOLERANCE, _NOISE_TOLERANCE * noise)
    guess = remove_still_objects(sketches, weights, _in_usual_light(sketches, guess, tolerance), tolerance)
    clear = _agreement(sketches, guess, tolerance) | (_gaps(recorded, guess) <= tolerance)
    picture = _average(sample, clear)
    # What was seen only at an unusual exposure is brought to that of the rest.
    picture /= cv2.resize(_exposure_seen(gains, clear), picture.shape[1::-1], interpolation=cv2.INTER_NEAREST_EXACT)[
        ..., None
    ]
    return like_frame(picture, sample[0])


def _in_usual_light(sketches: Array, guess: Array, tolerance: float) -> Array:
    """The calmest moments may have a rare light, and another in each place. There the plain median is better."""
    usual = plain_median(sketches)
    return np.where(_relit(guess, usual, tolerance)[..., None], usual, guess)


def _agreement(sketches: Array, guess: Array, tolerance: float) -> Array:
    """(T, h, w): where each frame shows the guess. Every pixel has at least one such frame."""
    gaps = _gaps(sketches, guess)
    clear: Array = gaps <= np.maximum(_CLOSEST_TOLERANCE * low_quantile(gaps, _CLOSEST_SHARE), tolerance)
    for index, each in enumerate(sketches):
        clear[index] |= _relit(each, guess, tolerance)
    return clear


def _gaps(sketches: Array, guess: Array) -> Array:
    """(T, h, w): each frame's distance from the guess, smoothed, and spread over the rims of objects."""
    return np.stack([cv2.dilate(cv2.blur(distance(each, guess), NEIGHBOURS.shape), NEIGHBOURS) for each in sketches])


def _relit(first: Array, second: Array, tolerance: float) -> Array:
    """(h, w): where two sketches differ in their light alone. Light fades out, so its regions are drawn wider."""
    count, regions = disputed_regions(first, second, tolerance / 2)
    widened: Array = cv2.dilate(regions, NEIGHBOURS, iterations=_RELIT_MARGIN)
    relit: Array = is_relit(first, second, count, regions)[widened]
    return relit


def _exposure_seen(gains: Array, clear: Array) -> Array:
    """(h, w): the gain of the values that `_average` takes, relative to that of a pixel that is always clear."""
    small = np.broadcast_to(gains[:, None, None], clear.shape)
    everywhere = _average(list(gains[:, None, None]), np.ones((len(gains), 1, 1), bool))
    seen: Array = _average(list(small), clear) / everywhere
    return seen


def _average(frames: Sequence[Image], clear: Array) -> Array:
    """(H, W, bands): the mean of the middle fifth of each pixel's clear values, which ignores specks."""
    picture = np.empty(np.atleast_3d(frames[0]).shape, np.float32)
    sketch_rows, sketch_columns = (_nearest(picture.shape[axis], clear.shape[axis + 1]) for axis in (0, 1))
    hiding = np.where(np.moveaxis(clear, 0, -1), np.float32(0), np.float32(np.nan)).copy()
    # Row n holds the weights of the sorted values of a pixel that has n of them.
    counts, ranks = np.ogrid[: len(frames) + 1, : len(frames)]
    cut = (counts * _TRIMMED).astype(int)
    middle = ((ranks >= cut) & (ranks < counts - cut)).astype(np.float32)
    middle /= np.maximum(middle.sum(axis=1, keepdims=True), 1)
    for rows, strip in strips(frames, _STRIP_VALUES):
        values = np.moveaxis(strip, 0, -1).astype(np.float32, order="C")
        values += hiding[sketch_rows[rows]][:, sketch_columns, None]
        values.sort()
        missing = ~np.isfinite(values)
        values[missing] = 0
        count = len(frames) - missing.sum(axis=-1, dtype=np.uint8)
        picture[rows] = np.where(count > 0, np.einsum("...t,...t->...", values, middle[count]), np.nan)
    return picture


def _nearest(full: int, small: int) -> Array:
    """For each of a frame's rows or columns, the sketch's that holds its centre."""
    return np.asarray((2 * np.arange(full) + 1) * small // (2 * full))
