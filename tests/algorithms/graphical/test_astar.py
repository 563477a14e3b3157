import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.graphical import Budget, ModelError, pairwise_model, solve
from algorithms.graphical.search import best_first
from algorithms.graphical.search.astar import best_labellings
from algorithms.graphical.synthetic import random_complete_model
from tests.algorithms.graphical.brute_force import all_energies, assert_honest, assert_optimal, models, quick

counts = st.sampled_from([1, 2, 7, 60])


def assert_honest_list(model, solutions):
    ranked = np.sort(all_energies(model), axis=None)
    assert len({tuple(solution.labels) for solution in solutions}) == len(solutions)
    assert all(first.energy <= second.energy for first, second in itertools.pairwise(solutions))
    for solution, truth in zip(solutions, ranked, strict=False):
        assert solution.lower_bound <= truth + 1e-7
        assert not solution.certified or solution.energy <= truth + 2e-6


@quick
@given(models())
def test_finds_the_optimum(model):
    assert_optimal(model, solve(model, "astar"))


@quick
@given(models(most_variables=12, most_labels=3))
def test_finds_the_optimum_where_the_bounding_trees_are_deep(model):
    assert_optimal(model, solve(model, "astar"))


@pytest.mark.parametrize("seed", range(20))
def test_finds_the_optimum_of_a_grid_of_positive_energies(seed):
    random = np.random.default_rng(seed)
    edges = [(a, a + 1) for a in range(9) if a % 3 < 2] + [(a, a + 3) for a in range(6)]
    model = pairwise_model(5 + random.random((9, 3)), {edge: 3 * random.random((3, 3)) for edge in edges})
    assert_optimal(model, solve(model, "astar"))


@quick
@given(models(), counts)
def test_lists_the_best_in_order(model, count):
    solutions = best_labellings(model, count, Budget())
    assert_honest_list(model, solutions)
    assert all(solution.certified for solution in solutions)
    assert len(solutions) == np.clip(np.isfinite(all_energies(model)).sum(), 1, count)


@quick
@given(models(most_variables=8), counts, st.integers(0, 30), st.sampled_from([0, 300, 1000, 10**6]))
def test_stays_honest_wherever_time_or_memory_ends(model, count, expansions, memory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(best_first, "_ENTRIES_PER_SLICE", 0)
        patch.setattr(best_first, "_FIRST_CAPACITY", 1)
        solutions = best_labellings(model, count, Budget(itertools.count(expansions, -1).__next__, memory))
        assert_honest(model, solve(model, "astar", Budget(itertools.count(expansions, -1).__next__, memory)))
    assert_honest(model, solutions[0])
    assert_honest_list(model, solutions)


def test_gives_an_answer_and_a_bound_when_no_time_is_left():
    solution = solve(random_complete_model(18, 20), "astar", Budget(lambda: 0))
    assert 0 < solution.lower_bound < solution.energy < np.inf


def test_keeps_within_its_memory_and_takes_it_only_when_needed():
    def peak(model, memory):
        tracemalloc.start()
        solution = solve(model, "astar", Budget(memory=memory))
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return solution.certified, most

    easy, hard = random_complete_model(4, 4), random_complete_model(24, 4)
    solve(hard, "astar", Budget(memory=0))  # Compiling takes memory too.
    certified, most = peak(hard, 1_000_000)
    assert not certified
    assert 400_000 < most < 1_100_000
    certified, most = peak(easy, 10**12)
    assert certified
    assert most < 100_000


def test_a_long_shuffled_chain_takes_one_expansion():
    random = np.random.default_rng(0)
    tables = {edge: random.random((3, 3)) for edge in itertools.pairwise(random.permutation(5000))}
    assert solve(pairwise_model(random.random((5000, 3)), tables), "astar", Budget(lambda: 0, 0)).certified


def test_ties_are_not_searched_one_by_one():
    tables = {edge: np.full((5, 5), 0.1) for edge in itertools.combinations(range(30), 2)}
    solutions = best_labellings(pairwise_model(np.full((30, 5), 0.7), tables), 5, Budget(memory=10**5))
    assert [solution.certified for solution in solutions] == [True] * 5


@pytest.mark.parametrize("count", [0, 10**9])
def test_refuses_an_unreasonable_count(count):
    with pytest.raises(ModelError, match="count"):
        best_labellings(random_complete_model(3, 3), count, Budget())
