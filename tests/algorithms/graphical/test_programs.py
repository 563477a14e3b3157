import numpy as np
import pytest
from hypothesis import given

from algorithms.graphical import Budget, ModelError, pairwise_model, solve
from algorithms.graphical.synthetic import random_complete_model
from tests.algorithms.graphical.brute_force import assert_honest, assert_optimal, models, quick


@quick
@given(models())
def test_the_integer_program_finds_the_optimum_and_its_relaxation_bounds_it(model):
    assert_optimal(model, solve(model, "ilp"))
    assert_honest(model, solve(model, "lp"))


@quick
@given(models(forest=True))
def test_the_relaxation_is_tight_on_trees(model):
    assert solve(model, "lp").lower_bound == pytest.approx(solve(model, "ilp").energy, abs=1e-6)


def test_the_relaxation_of_a_frustrated_triangle_is_loose():
    model = pairwise_model(np.zeros((3, 2)), dict.fromkeys([(0, 1), (1, 2), (0, 2)], np.eye(2)))
    assert (solve(model, "lp").lower_bound, solve(model, "ilp").energy) == pytest.approx((0, 1))


@pytest.mark.parametrize("method", ["lp", "ilp"])
def test_without_time_the_answer_is_honest_and_without_memory_there_is_none(method):
    model = random_complete_model(6, 8)
    solution = solve(model, method, Budget(lambda: 0.0))
    assert_honest(model, solution)
    assert not solution.certified
    with pytest.raises(ModelError, match="allow more memory"):
        solve(model, method, Budget(memory=1000))
