import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.errors import ModelError
from algorithms.metrics.parts import PartScore, longer_side

HIDDEN = (math.nan, math.nan)


def test_each_outcome_is_counted_and_a_missed_part_lowers_the_share():
    truth = [[(0, 0), (0, 0), (0, 0), (0, 0), HIDDEN, HIDDEN]]
    found = [[(3, 4), (0, 1), (6, 0), HIDDEN, HIDDEN, (1, 1)]]
    score = PartScore.of(found, truth, [10], 0.5)
    assert score == PartScore(tp=2, out=1, fn=1, tn=1, fp=1, median_error=0.5)
    assert score.within == 0.5


@given(st.integers(0, 1000), st.sampled_from([2, 3]))
def test_the_counts_equal_those_of_a_plain_loop(seed, axes):
    rng = np.random.default_rng(seed)
    found, truth = np.where(rng.random((2, 5, 4, 1)) < 0.3, np.nan, rng.random((2, 5, 4, axes)))
    lengths, counts = rng.uniform(1, 3, 5), dict.fromkeys(["tp", "out", "fn", "tn", "fp"], 0)
    for length, placed, true in zip(lengths, found, truth, strict=True):
        for a, b in zip(placed, true, strict=True):
            if math.isnan(b[0]):
                counts["tn" if math.isnan(a[0]) else "fp"] += 1
            else:
                counts["fn" if math.isnan(a[0]) else "tp" if math.dist(a, b) <= 0.3 * length else "out"] += 1
    score = PartScore.of(found, truth, lengths, 0.3)
    assert {name: getattr(score, name) for name in counts} == counts


def test_nothing_visible_gives_no_share():
    score = PartScore.of([[HIDDEN]], [[HIDDEN]], [1], 0.1)
    assert (score.within, score.median_error) == (None, None)


@pytest.mark.parametrize(("found", "lengths"), [([[(0, 0), (1, 1)]], [1]), ([[(0, 0)]], [0]), ([[(0, 0)]], [1, 1])])
def test_other_shapes_and_empty_lengths_are_refused(found, lengths):
    with pytest.raises(ModelError):
        PartScore.of(found, [[(0, 0)]], lengths, 0.1)


def test_the_box_leaves_out_hidden_parts():
    assert longer_side(np.array([(1, 2), HIDDEN, (4, 9)])) == 7
    assert longer_side(np.array([HIDDEN])) == 0
