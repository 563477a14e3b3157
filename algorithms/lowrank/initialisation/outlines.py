"""Takes out of a guess the objects that stood still.

Time cannot tell such an object from the scene behind it, but its outline can: the object has an edge all along the
region where the two differ, and the scene runs on across it.
"""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.initialisation.regions import disputed_regions, is_relit
from algorithms.lowrank.initialisation.sketches import NEIGHBOURS, strongest_band

_RIVALS = 32
_ROUNDS = 2
_EDGE_LEFT = 0.9
"""A rival wins a region if it leaves less than this share of the edge along the outline."""
_SEEN_SHARE, _SEEN_FRAMES = 0.03, 1.5
"""It must also be seen this long, in frames times their weights: a passing object can fit its surroundings too."""
_MATCHING_AREA = 0.8


def remove_still_objects(sketches: Array, weights: Array, guess: Array, tolerance: float) -> Array:
    """`guess`, with each region replaced in which some moment of the clip fits the surroundings clearly better."""
    starts = np.unique(np.linspace(0, len(sketches) - 3, _RIVALS).astype(int))
    rivals = [_median_of_three(*sketches[start : start + 3]) for start in starts]
    for _ in range(_ROUNDS):
        before = guess
        for rival in rivals:
            guess = _contest(sketches, weights, guess, rival, tolerance)
        if guess is before:
            break
    return guess


def _median_of_three(first: Array, second: Array, third: Array) -> Array:
    median: Array = np.maximum(np.minimum(first, second), np.minimum(np.maximum(first, second), third))
    return median


def _contest(sketches: Array, weights: Array, guess: Array, rival: Array, tolerance: float) -> Array:
    count, regions = disputed_regions(guess, rival, tolerance)
    # A pixel more all round takes in the object's blurred rim.
    grown = cv2.dilate(regions, NEIGHBOURS)
    outline = cv2.morphologyEx((regions > 0).astype(np.uint8), cv2.MORPH_GRADIENT, NEIGHBOURS) > 0
    pasted = cv2.copyTo(rival, (grown > 0).astype(np.uint8), guess.copy())
    kept, replaced = (np.bincount(grown[outline], _edges(each)[outline], count) for each in (guess, pasted))
    for region in np.flatnonzero((replaced < _EDGE_LEFT * kept) & ~is_relit(guess, rival, count, regions)):
        if _is_seen_enough(sketches, weights, rival, regions == region, tolerance):
            guess = np.where((grown == region)[..., None], rival, guess)
    return guess


def _edges(image: Array) -> Array:
    return strongest_band(cv2.morphologyEx(image, cv2.MORPH_GRADIENT, NEIGHBOURS))


def _is_seen_enough(sketches: Array, weights: Array, rival: Array, region: Array, tolerance: float) -> bool:
    gaps = strongest_band(np.abs(sketches[:, region].astype(np.int16) - rival[region]))
    showing = weights[:, region].mean(axis=1)[(gaps <= tolerance).mean(axis=1) >= _MATCHING_AREA].sum()
    return bool(showing >= max(_SEEN_SHARE * len(sketches), _SEEN_FRAMES))
