"""The default solver, and the branch and bound behind it."""

import itertools
import tracemalloc
from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.graphical import Budget, automatic, pairwise_model, solve
from algorithms.graphical.branching import search
from algorithms.graphical.branching.local_search import LocalSearch
from algorithms.graphical.synthetic import random_complete_model
from benchmarks.graphical_models import instances
from tests.algorithms.graphical.brute_force import all_energies, assert_honest, assert_optimal, models, quick
from tests.public_data import DATA, needs_data

MODELS = DATA / "graphical_models"
methods = st.sampled_from(["auto", "branch-and-bound"])


@st.composite
def frustrated(draw):
    """Complete graphs whose relaxation is loose, so that the search must branch."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    sizes = random.integers(2, 6, random.integers(5, 8))
    barred, share = draw(st.sampled_from([np.inf, 1e9, 1e30])), draw(st.sampled_from([0, 0.1, 0.3]))
    decimals = draw(st.sampled_from([0, 12]))

    def table(a, b):
        values = random.normal(size=(sizes[a], sizes[b])).round(decimals)
        values = np.where(random.random(values.shape) < share, barred, values)
        values[0, 0] = 1  # A sum of large penalties would be exact to no better than their rounding.
        return values

    pairs = itertools.combinations(range(len(sizes)), 2)
    return pairwise_model(map(np.zeros, sizes), {pair: table(*pair) for pair in pairs})


any_models = models(7, 5) | frustrated()


def asked(times, **limits):
    """A budget that is spent once it has been asked this often."""
    left = itertools.count(times, -1)
    return Budget(lambda: next(left), **limits)


def slices_of(work):
    return mock.patch.object(search, "_SLICE_WORK", work)


def grid(side, labels, table):
    random, index = np.random.default_rng(0), np.arange(side**2).reshape(side, side)
    pairs = [
        *zip(index[:, :-1].flat, index[:, 1:].flat, strict=True),
        *zip(index[:-1].flat, index[1:].flat, strict=True),
    ]
    return pairwise_model(random.normal(size=(side**2, labels)), {pair: table(random) for pair in pairs})


@quick
@given(any_models)
def test_the_default_finds_the_optimum(model):
    assert_optimal(model, solve(model))


@quick
@given(any_models, methods, st.sampled_from([1, 300, 3000]))
def test_the_optimum_is_found_however_the_work_is_sliced(model, method, work):
    with slices_of(work):
        assert_optimal(model, solve(model, method))


@quick
@given(any_models, methods, st.integers(0, 40))
def test_an_answer_is_honest_whenever_the_time_runs_out(model, method, times):
    with slices_of(1):
        found = solve(model, method, asked(times))
    assert found.lower_bound > -np.inf
    assert found.lower_bound <= all_energies(model).min() + 1e-7
    if found.energy < 1e6:  # Above that, two orders of summing differ by more than the check allows.
        assert_honest(model, found)


@quick
@given(models(7, 5), methods, st.integers(0, 5000))
def test_an_answer_is_honest_whenever_the_memory_runs_out(model, method, memory):
    assert_honest(model, solve(model, method, Budget(memory=memory)))


@quick
@given(frustrated())
def test_the_bound_is_valid_after_every_step(model):
    least, running = all_energies(model).min(), search.Search(model, Budget())
    with slices_of(1):
        while not running.is_over:
            running.advance()
            assert running.solution().lower_bound <= least + 1e-7


@pytest.mark.parametrize("method", ["auto", "branch-and-bound"])
def test_a_search_too_deep_for_its_memory_stops_within_it(method):
    model, memory = random_complete_model(40, 10), 2**19
    solve(model, method, asked(5))  # Compiling takes memory too.
    tracemalloc.start()
    found = solve(model, method, Budget(memory=memory))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert not found.certified
    assert peak < memory + 3 * model.pairwise.nbytes


def test_more_pigeons_than_holes_are_proved_not_to_fit():
    exclusion = np.where(np.eye(5), np.inf, 0)
    found = solve(pairwise_model(np.zeros((6, 5)), dict.fromkeys(itertools.combinations(range(6), 2), exclusion)))
    assert found.certified
    assert found.energy == np.inf


def test_the_search_agrees_with_the_junction_tree_on_a_frustrated_grid():
    model = grid(8, 3, lambda random: 2 * random.normal(size=(3, 3)))
    found = solve(model, "branch-and-bound")
    assert found.certified
    assert found.energy == pytest.approx(solve(model, "junction-tree").energy, abs=1e-7)


@pytest.mark.parametrize(
    ("model", "method"),
    [
        (pairwise_model(np.eye(30, 3), {(a, a + 1): np.eye(3) * a for a in range(29)}), "tree"),
        (grid(8, 2, lambda _: 1 - np.eye(2)), "min-cut"),
        (grid(5, 3, lambda random: random.normal(size=(3, 3))), "junction-tree"),
    ],
)
def test_what_a_short_search_leaves_open_goes_to_the_method_for_its_structure(model, method):
    with slices_of(1), mock.patch.object(automatic, "solve", wraps=solve) as spy:
        assert solve(model).certified
    assert spy.call_args.args[1] == method


@quick
@given(models(4, 3))
def test_the_local_search_finds_the_optimum_of_a_tiny_model(model):
    model = model._replace(unary=model.unary.clip(max=1), pairwise=model.pairwise.clip(max=1))
    labels = LocalSearch(model).improve(np.zeros_like(model.sizes), 10**6)
    assert model.energy(labels) == pytest.approx(all_energies(model).min())


def test_the_local_search_leaves_forbidden_labels():
    model = grid(10, 4, lambda _: np.where(np.eye(4), np.inf, 0))
    assert model.energy(LocalSearch(model).improve(np.zeros_like(model.sizes), 10**6)) < np.inf


@needs_data
def test_the_published_optima_are_reproduced_and_the_open_models_improved():
    for instance in instances(MODELS):
        found = solve(instance.load(), budget=Budget() if instance.is_optimal else asked(100))
        assert found.energy <= instance.energy + 1e-5, instance.name
        if instance.is_optimal:
            assert found.certified, instance.name
            assert found.energy >= instance.energy - 1e-5, instance.name
