"""The sweeps against exact answers."""

import itertools

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.background.adaptive.mrf import UNIT, propagate
from benchmarks.mask_cut import energy, exact_cut


def sweep(score, rightward, downward):
    rows, columns = score.shape[0] + 2, score.shape[1] + 2
    planes = [np.pad(plane, 1).astype(np.int16).ravel() for plane in (score, rightward, downward)]
    labels = np.zeros(rows * columns, np.uint8)
    propagate(*planes, columns, (1, rows - 1, 1, columns - 1), *np.zeros((2, len(labels)), np.int16), labels)
    return labels.reshape(rows, columns)[1:-1, 1:-1].astype(int)


@settings(deadline=None)
@given(seed=st.integers(0, 2**32 - 1), shape=st.sampled_from([(1, 7), (7, 1), (1, 1)]))
def test_a_chain_is_solved_exactly(seed, shape):
    rng = np.random.default_rng(seed)
    problem = rng.integers(-200, 200, shape), *rng.integers(0, 150, (2, *shape))
    everything = (np.reshape(labels, shape) for labels in itertools.product((0, 1), repeat=shape[0] * shape[1]))
    assert energy(sweep(*problem), *problem) == min(energy(labels, *problem) for labels in everything)


@pytest.mark.parametrize("seed", range(4))
def test_a_noisy_grid_comes_close_to_the_minimum_cut(seed):
    rng = np.random.default_rng(seed)
    shapes = cv2.GaussianBlur(rng.standard_normal((60, 80)), (0, 0), 5) > 0.02
    score = (UNIT * (np.where(shapes, 0.8, -0.6) + rng.standard_normal(shapes.shape))).astype(int)
    weights = [np.where(shapes == np.roll(shapes, -1, axis), 1.2, 0.4) * UNIT for axis in (1, 0)]
    problem = score, *(weight.astype(int) for weight in weights)
    exact, swept = exact_cut(*problem), sweep(*problem)
    assert energy(exact, *problem) <= energy(swept, *problem) < 0.99 * energy(exact, *problem)
    assert np.mean(swept != exact) < 0.01 < 0.1 < np.mean((score > 0) != exact)
