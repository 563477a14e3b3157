import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.graphical import Budget, ModelError, pairwise_model, solve
from algorithms.graphical.synthetic import random_complete_model
from tests.algorithms.graphical.brute_force import assert_honest, assert_optimal, models, quick

METHODS = ["fans", "smoothed-fans"]


@quick
@given(models(), st.sampled_from(METHODS), st.integers(1, 4), st.integers(0, 300), st.sampled_from([0, 10**6]))
def test_stays_honest_wherever_time_or_memory_ends(model, method, size, checks, memory):
    budget = Budget(itertools.count(checks, -1).__next__, memory)
    assert_honest(model, solve(model, method, budget, size=size))


@quick
@given(models(), st.sampled_from(METHODS))
def test_one_fan_of_all_variables_is_exact(model, method):
    assert_optimal(model, solve(model, method, size=6, rounds=1))


@given(models(forest=True), st.sampled_from(METHODS))
def test_closes_the_gap_on_a_forest(model, method):
    solution = solve(model, method, size=1)
    assert_honest(model, solution)
    assert solution.certified or solution.energy == np.inf


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", [2, 3])
def test_single_fans_approach_the_lp_bound(method, seed):
    model = random_complete_model(7, 8, seed=seed)
    relaxed = solve(model, "lp")
    assert not relaxed.certified
    assert 0.99 * relaxed.lower_bound < solve(model, method, size=1).lower_bound <= relaxed.lower_bound + 1e-6


def test_larger_fans_are_tighter():
    model = random_complete_model(12, 6)
    bounds = [solve(model, "fans", size=size, rounds=300).lower_bound for size in (1, 2, 4, 12)]
    assert (np.diff(bounds) > 0.1).all()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", [2.0**-10, 2.0**30])
def test_steps_follow_the_scale_of_the_energies(method, scale):
    model = random_complete_model(7, 8)
    scaled = model._replace(unary=scale * model.unary, pairwise=scale * model.pairwise)
    first, second = (solve(each, method, size=1, rounds=100) for each in (model, scaled))
    assert second.lower_bound == pytest.approx(scale * first.lower_bound, rel=1e-12)


@pytest.mark.parametrize("method", METHODS)
def test_a_loose_relaxation_stalls(method):
    triangle = pairwise_model(np.zeros((3, 2)), dict.fromkeys(itertools.combinations(range(3), 2), np.eye(2)))
    checks = itertools.count(10**4, -1)
    assert not solve(triangle, method, Budget(checks.__next__), size=1, rounds=10**9).certified
    assert next(checks) > 5000


@given(models(), st.sampled_from(METHODS))
def test_huge_penalties_do_not_spoil_the_bound(model, method):
    model = model._replace(pairwise=np.minimum(model.pairwise, 1e30))
    solution, exact = solve(model, method, size=1, rounds=50), solve(model, "astar")
    assert solution.lower_bound <= exact.energy + 1e-7 + 1e-14 * abs(exact.energy)


@pytest.mark.parametrize("parameters", [{"size": 0}, {"rounds": 0}, {"smoothing": 1}])
def test_refuses_parameters_out_of_range(parameters):
    with pytest.raises(ModelError, match=next(iter(parameters))):
        solve(random_complete_model(3, 3), "smoothed-fans", **parameters)
