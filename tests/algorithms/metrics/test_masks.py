from collections import Counter

import numpy as np
import pytest

from algorithms.metrics import Confusion


@pytest.mark.parametrize("seed", range(5))
def test_counts_agree_with_a_pixel_by_pixel_tally(seed):
    rng = np.random.default_rng(seed)
    mask, roi = rng.choice(np.uint8([0, 255]), (2, 9, 13))
    truth = rng.choice(np.uint8([0, 50, 85, 170, 255]), (9, 13))
    kinds = {(255, 255): "tp", (255, 0): "fp", (255, 50): "fp", (0, 255): "fn", (0, 0): "tn", (0, 50): "tn"}
    kinds |= {(255, 85): "fp", (0, 85): "tn"}
    pairs = zip(mask[roi > 0], truth[roi > 0], strict=True)
    assert Confusion.of(mask, truth, roi) == Confusion(**Counter(kinds[pair] for pair in pairs if pair in kinds))
    assert Confusion.of(mask, truth, roi) + Confusion.of(mask, truth, ~roi) == Confusion.of(mask, truth, roi | ~roi)
    assert Confusion.of(mask, truth) == Confusion.of(mask, truth, truth != 85)


def test_the_seven_measures_of_a_worked_example():
    c = Confusion(tp=6, fp=2, fn=4, tn=38)
    measures = (c.recall, c.specificity, c.fpr, c.fnr, c.pwc, c.precision, c.f_measure)
    assert measures == pytest.approx((0.6, 0.95, 0.05, 0.4, 12, 0.75, 2 / 3))


def test_nothing_to_count_scores_zero():
    assert Confusion().f_measure == Confusion().pwc == Confusion(tn=5).precision == 0


def test_boolean_truth_is_foreground_where_true():
    assert Confusion.of(np.array([[1, 1, 0]]), np.array([[True, False, True]])) == Confusion(tp=1, fp=1, fn=1)


def test_a_mask_of_another_size_is_refused():
    with pytest.raises(ValueError, match=r"mask is \(1, 3\)"):
        Confusion.of(np.zeros((1, 3)), np.zeros((2, 3)))
