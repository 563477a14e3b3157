"""Whether a track is an object: two small networks over its features, which `python -m training.tracker` fits.

`arrival` scores a candidate. `presence` reads nothing about movement: it adds to the score of one that is plainly
there, and decides whether a track that goes nowhere is still an object, or a ghost or a web that it was passed to.
"""

import math
from functools import cache
from importlib.resources import files
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import inline, kernel
from algorithms.objects.blobs import Integers
from algorithms.objects.tracking.clutter import is_beside_a_track
from algorithms.objects.tracking.features import FEATURES

REJECTIONS = ("", "too_small", "too_brief", "in_place", "erratic", "clutter", "weather", "light", "like_the_scene")
_TOO_SMALL, _TOO_BRIEF, _UNDECIDED = 1, 2, len(REJECTIONS)
_CAUSES = np.array([REJECTIONS.index(feature.cause) for feature in FEATURES.values()])
_UNITS, _MOST = np.array([(feature.unit, feature.most) for feature in FEATURES.values()]).T.copy()

_LOG_ODDS_PER_SENSITIVITY = 8.0
_PRESENCE_SECONDS = 3.0
_PIECE, _PIECE_SECONDS = 8.0, 1.0  # Beside an object of so many times its area, a brief candidate is a foot or a hand.
_PLAIN, _PLAIN_SECONDS = 3.5, 0.7  # A candidate that lasts gains the `presence` that it has over a typical object's.
_LEFT_SECONDS = 2.0  # After so long, one that an object has left behind needs no more than that.
_TIME_TOLERANCE = 1e-6  # Timestamps are rounded, so 0.7 - 0.4 must count as 0.3.


class Classifier(NamedTuple):
    arrival: Floats
    """A row for each hidden unit: the weights of the features, its bias, and its weight in the result.

    The result's bias is a unit that is always 1. It is calibrated so that 0 is the default threshold.
    """
    presence: Floats
    typical: Floats
    """The features of a typical object, as the networks read them."""


@cache
def shipped_classifier() -> Classifier:
    with files(__package__).joinpath("classifier.npz").open("rb") as file, np.load(file) as stored:
        return Classifier(**stored)


def threshold(sensitivity: float) -> float:
    return _LOG_ODDS_PER_SENSITIVITY * (0.5 - sensitivity)


@kernel
def scaled(features: Floats) -> Floats:
    """(`FEATURES`,) as the networks read them."""
    inputs = np.empty(len(features), np.float32)
    for index, value in enumerate(features):
        inputs[index] = math.asinh(min(max(value, -_MOST[index]), _MOST[index]) / _UNITS[index])
    return inputs


@inline
def _log_odds(network: Floats, inputs: Floats) -> float:
    total = 0.0
    for unit in network:
        activation = unit[len(inputs)]
        for index in range(len(inputs)):
            activation += unit[index] * inputs[index]
        total += unit[len(inputs) + 1] * activation / (1 + abs(activation))
    return total


@kernel
def judge(
    tracks: Array, features: Floats, classifier: Classifier, elapsed: float, min_duration: float, min_pixels: float
) -> Array:
    """(slots,): the log-odds of each candidate that may be confirmed, and -inf for the rest. Updates `presence`."""
    scores = np.full(len(tracks), -np.inf)
    for slot, track in enumerate(tracks):
        if not track.alive or track.unseen:
            continue
        if track.id:
            rate = 1 - math.exp(-min(elapsed, 0.5) / _PRESENCE_SECONDS)
            track.presence += rate * (_log_odds(classifier.presence, scaled(features[slot])) - track.presence)
        elif track.area < min_pixels:
            track.rejection = _TOO_SMALL
        elif track.hits < 2 or track.age < min_duration - _TIME_TOLERANCE:
            track.rejection = _TOO_BRIEF
        elif track.age < _PIECE_SECONDS and is_beside_a_track(track, tracks, _PIECE):
            track.rejection = _TOO_SMALL
        else:
            inputs, track.rejection = scaled(features[slot]), _UNDECIDED
            scores[slot] = _log_odds(classifier.arrival, inputs)
            plainness = _log_odds(classifier.presence, inputs) - _PLAIN
            if plainness > 0 and track.age > _PLAIN_SECONDS:
                is_left = track.left_behind and track.age > _LEFT_SECONDS
                scores[slot] = plainness + (max(scores[slot], 0) if is_left else scores[slot])
    return scores


@kernel
def count_rejections(tracks: Array, features: Floats, classifier: Classifier, tally: Integers) -> None:
    """Add the candidates that have just ended to `tally`, and free their slots.

    The cause is the group of features that would have raised the last score most, had they been a typical object's.
    """
    for slot, track in enumerate(tracks):
        if track.alive or not track.rejection:
            continue
        if track.rejection == _UNDECIDED:
            inputs, best = scaled(features[slot]), -np.inf
            for cause in range(1, len(REJECTIONS)):
                mended = inputs.copy()
                for index in range(len(inputs)):
                    if _CAUSES[index] == cause:
                        mended[index] = classifier.typical[index]
                score = _log_odds(classifier.arrival, mended)
                if score > best:
                    best, track.rejection = score, cause
        tally[track.rejection] += 1
        track.rejection = 0
