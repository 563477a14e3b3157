import itertools
import tracemalloc

import numpy as np
import pytest
from hypothesis import given

from algorithms.graphical import Budget, ModelError, marginals, pairwise_model, solve
from algorithms.graphical.messages.junction_tree import junction_tree_cost
from algorithms.graphical.messages.triangulation import BYTES_PER_ENTRY
from algorithms.graphical.synthetic import random_complete_model
from tests.algorithms.graphical.brute_force import assert_honest, assert_optimal, models, quick
from tests.algorithms.graphical.messages.enumeration import assert_exact_marginals, grid


@quick
@given(models(most_variables=7, forest=True))
def test_tree_is_exact_on_forests(model):
    assert_optimal(model, solve(model, "tree"))
    assert_exact_marginals(model, "tree")


@quick
@given(models(most_variables=7))
def test_junction_tree_is_exact(model):
    assert_optimal(model, solve(model, "junction-tree"))
    assert_exact_marginals(model, "junction-tree")


@pytest.mark.parametrize("method", ["tree", "junction-tree", "loopy", "reweighted"])
def test_tied_optima_are_not_mixed(method):
    model = pairwise_model(np.zeros((4, 2)), dict.fromkeys([(0, 3), (3, 1), (1, 2)], np.eye(2)))
    assert solve(model, method).energy == 0


@pytest.mark.parametrize("run", [solve, marginals])
def test_tree_refuses_a_cycle_even_among_few_edges(run):
    model = pairwise_model(np.zeros((6, 2)), dict.fromkeys([(1, 2), (2, 3), (1, 3)], np.eye(2)))
    with pytest.raises(ModelError, match="without cycles"):
        run(model, "tree")


def test_tree_and_junction_tree_agree_on_a_chain_of_several_slices():
    model = grid(1, 2100, labels=30)
    assert solve(model, "tree").energy == pytest.approx(solve(model, "junction-tree").energy, abs=1e-8)
    np.testing.assert_allclose(marginals(model, "tree").nodes, marginals(model, "junction-tree").nodes, atol=1e-9)


@pytest.mark.parametrize("model", [random_complete_model(13, 20), grid(100, 100)])
def test_junction_tree_refuses_tables_beyond_the_memory(model):
    assert junction_tree_cost(model, Budget()) == np.inf
    with pytest.raises(ModelError, match="over 256 MiB"):
        solve(model, "junction-tree")


@pytest.mark.parametrize("run", [solve, marginals])
@pytest.mark.parametrize(("variables", "labels"), [(18, 2), (4, 30)])
def test_junction_tree_stays_within_the_memory_that_it_accepts(run, variables, labels):
    model = random_complete_model(variables, labels)
    entries = junction_tree_cost(model, Budget())
    assert entries == sum(labels**size for size in range(1, variables + 1))
    tracemalloc.start()
    run(model, "junction-tree", Budget(memory=entries * BYTES_PER_ENTRY))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak <= entries * BYTES_PER_ENTRY


def test_variables_with_one_label_do_not_widen_a_clique():
    model = random_complete_model(80, 1)
    assert solve(model, "junction-tree").certified


@pytest.mark.parametrize("method", ["tree", "junction-tree", "loopy", "reweighted"])
def test_running_out_of_time_at_any_point_gives_an_honest_answer(method):
    def budget(checks):
        left = itertools.count(checks, -1)
        return Budget(lambda: next(left))

    model = grid(1, 5, labels=3)
    assert not solve(model, method, budget(0)).certified
    assert not marginals(model, method, budget(0)).converged
    for checks in range(30):
        assert_honest(model, solve(model, method, budget(checks)))
        found = marginals(model, method, budget(checks))
        assert not found.converged or np.allclose(found.nodes, marginals(model, "tree").nodes)
