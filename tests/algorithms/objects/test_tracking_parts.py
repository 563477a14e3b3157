"""The tracker's parts, beside independent answers."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import linear_sum_assignment

from algorithms.objects.tracking import Track
from algorithms.objects.tracking.assignment import UNMATCHED, best_assignment
from algorithms.objects.tracking.classifier import judge, shipped_classifier
from algorithms.objects.tracking.features import FEATURES
from algorithms.objects.tracking.perspective import Perspective, walker_height
from algorithms.objects.tracking.records import CUES, TRACK

SEEDS = st.integers(0, 2**32 - 1)
TRENDS, UNITS, MOST = np.array([feature[1:] for feature in FEATURES.values()]).T


@given(seed=SEEDS, rows=st.integers(0, 12), columns=st.integers(0, 12), digits=st.sampled_from([0, 6]))
def test_the_assignment_gains_as_much_as_scipys(seed, rows, columns, digits):
    gains = np.random.default_rng(seed).normal(0, 2, (rows, columns)).round(digits).clip(0)
    pairs = [(row, column) for row, column in enumerate(best_assignment(gains)) if column != UNMATCHED]
    assert len({column for _, column in pairs}) == len(pairs)
    assert all(gains[pair] > 0 for pair in pairs)
    assert sum(gains[pair] for pair in pairs) == pytest.approx(gains[linear_sum_assignment(gains, True)].sum())


def score(features):
    tracks = np.zeros(1, TRACK)
    tracks["alive"], tracks["hits"] = True, 2
    return judge(tracks, np.float32([features]), shipped_classifier(), 0.1, 0.0, 0.0)[0]


@given(seed=SEEDS)
def test_the_score_is_that_of_a_plain_forward_pass_and_keeps_each_features_trend(seed):
    rng, network = np.random.default_rng(seed), shipped_classifier().arrival.astype(float)
    features = MOST * rng.random(len(FEATURES)) ** 3 * 1.2
    hidden = network[:, :-2] @ np.arcsinh(np.minimum(features, MOST) / UNITS) + network[:, -2]
    assert score(features) == pytest.approx(network[:, -1] @ (hidden / (1 + np.abs(hidden))), abs=1e-2)
    assert score(features + TRENDS * features * rng.random(len(FEATURES))) >= score(features) - 1e-3


def test_the_cues_are_the_last_features():
    assert tuple(FEATURES)[-len(CUES) :] == CUES


def walked(rng, count, tracks):
    perspective = Perspective((320, 240))
    for index in range(count):
        x, y = rng.uniform((0, 100), (320, 220))
        height = (0.3 * y - 5) * rng.normal(1, 0.04) * (0.55 if index % 5 == 0 else 1)  # Every fifth is a child.
        perspective.add(10 * index, Track(1 + index % tracks, (x - 5, y - height, x + 5, y), 200, (0, 0), 1, True, {}))
    return perspective.plane


@given(seed=st.integers(0, 20))
def test_the_perspective_is_that_of_the_adults_and_holds_only_where_they_walked(seed):
    plane = walked(np.random.default_rng(seed), 300, 9)
    assert [walker_height(plane, 100, y) for y in (120, 210, 40)] == pytest.approx([31, 58, 0], rel=0.07)


def test_one_walker_teaches_no_perspective():
    assert not walked(np.random.default_rng(0), 100, 1).any()


def test_one_walker_does_not_push_the_others_out():
    perspective = Perspective((320, 240))
    for index in range(600):
        number, y = 1 + index % 3 if index < 30 else 9, 120 + index % 80
        perspective.add(index / 2, Track(number, (100, 0.7 * y, 110, y), 200, (0, 0), 1, True, {}))
    assert walker_height(perspective.plane, 100, 150) == pytest.approx(45, rel=0.07)
