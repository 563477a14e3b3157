"""Energies so large that their sums lose the differences between labellings."""

import itertools

import numpy as np
import pytest

from algorithms.graphical import Budget, pairwise_model, solve
from tests.algorithms.graphical.brute_force import all_energies, assert_optimal

EXACT = ["auto", "astar", "fans", "tree", "junction-tree"]


def chain(seed):
    random = np.random.default_rng(seed)
    return 1e-5 * random.normal(size=(4, 3)), {(a, a + 1): 1e-5 * random.normal(size=(3, 3)) for a in range(3)}


@pytest.mark.parametrize("method", [*EXACT, "reweighted"])
def test_bounds_hold_where_huge_energies_cancel(method):
    for seed, huge in itertools.product(range(10), [1e6, 1e9, 1e12, 1e18]):
        unaries, tables = chain(seed)
        unaries[0], tables[0, 1] = 0, np.zeros((3, 3))
        truth = all_energies(pairwise_model(unaries, tables))
        unaries[0], tables[0, 1] = huge, np.full((3, 3), -huge)
        found = solve(pairwise_model(unaries, tables), method)
        assert found.lower_bound <= truth.min() + 1e-7
        assert not found.certified or truth[tuple(found.labels)] <= truth.min() + 1e-6


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize(("penalty", "offset"), [(1e18, 0), (0, 1e6)])
def test_an_unused_penalty_or_a_moderate_offset_keeps_the_certificate(method, penalty, offset):
    unaries, tables = chain(0)
    tables[1, 2][0, 0] += penalty
    model = pairwise_model(unaries, tables, offset)
    assert_optimal(model, solve(model, method))


def test_an_answer_that_only_rounding_leaves_unproved_is_final():
    found = solve(pairwise_model(*chain(0), constant=1e12))
    assert (found.certified, found.is_final) == (False, True)


def test_a_cut_stops_when_the_time_is_up():
    model = pairwise_model([[0, 1], [2, 0]], {(0, 1): 5 * (1 - np.eye(2))})
    found = solve(model, "min-cut", Budget(lambda: 0))
    assert found.lower_bound <= all_energies(model).min() < found.energy
