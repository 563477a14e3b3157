"""Takes out of a guess the objects that stood still.

Time cannot tell such an object from the scene behind it, but its outline can: the object has an edge all along the
region where the two differ, and the scene runs on across it.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.initialisation.regions import disputed_regions, is_relit
from algorithms.lowrank.initialisation.sketches import NEIGHBOURS, plain_median, strongest_band

_RIVALS = 32
_ROUNDS = 2
_EDGE_LEFT = 0.9
"""A rival wins a region if it leaves less than this share of the edge along the outline."""
_EDGE_LEFT_BY_MEDIAN = 0.5
"""The same for the plain median, which is smoother than any frame."""
_SEEN_SHARE, _SEEN_FRAMES = 0.03, 1.5
"""A moment must also be seen this long, in frames times their weights: a passing object can fit in too."""
_MATCHING_AREA = 0.8


def remove_still_objects(sketches: Array, weights: Array, guess: Array, tolerance: float) -> Array:
    """`guess`, with each region replaced in which some moment of the clip fits the surroundings clearly better."""
    starts = np.unique(np.linspace(0, len(sketches) - 3, _RIVALS).astype(int))
    rivals = [_median_of_three(*sketches[start : start + 3]) for start in starts]
    for _ in range(_ROUNDS):
        before = guess
        for rival in rivals:
            for region, widened in _regions_won(guess, rival, tolerance, _EDGE_LEFT):
                if _is_seen_enough(sketches, weights, rival, region, tolerance):
                    guess = np.where(widened, rival, guess)
        if guess is before:
            break
    # Water never recurs, so a plain hull that passes can outvote it, and no one moment is seen enough to win it back.
    usual = plain_median(sketches)
    for _, widened in _regions_won(guess, usual, tolerance, _EDGE_LEFT_BY_MEDIAN):
        guess = np.where(widened, usual, guess)
    return guess


def _median_of_three(first: Array, second: Array, third: Array) -> Array:
    median: Array = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return median


def _regions_won(guess: Array, rival: Array, tolerance: float, edge_left: float) -> Iterator[tuple[Array, Array]]:
    """Each (h, w) region along whose outline the rival has less edge, and the (h, w, 1) place to paste it."""
    count, regions = disputed_regions(guess, rival, tolerance)
    # A pixel more all round takes in the object's blurred rim.
    grown = cv2.dilate(regions, NEIGHBOURS)
    outline = cv2.morphologyEx((regions > 0).astype(np.uint8), cv2.MORPH_GRADIENT, NEIGHBOURS) > 0
    pasted = cv2.copyTo(rival, (grown > 0).astype(np.uint8), guess.copy())
    kept, replaced = (np.bincount(grown[outline].astype(int), _edges(each)[outline], count) for each in (guess, pasted))
    for region in np.flatnonzero((replaced < edge_left * kept) & ~is_relit(guess, rival, count, regions)):
        yield regions == region, (grown == region)[..., None]


def _edges(image: Array) -> Array:
    return strongest_band(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS))


def _is_seen_enough(sketches: Array, weights: Array, rival: Array, region: Array, tolerance: float) -> bool:
    gaps = strongest_band(np.abs(sketches[:, region].astype(np.int16) - rival[region]))
    showing = weights[:, region].mean(axis=1)[(gaps <= tolerance).mean(axis=1) >= _MATCHING_AREA].sum()
    return bool(showing >= max(_SEEN_SHARE * len(sketches), _SEEN_FRAMES))
