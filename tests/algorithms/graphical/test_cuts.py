import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.graphical import Budget, ModelError, pairwise_model, solve
from tests.algorithms.graphical.brute_force import all_energies, assert_honest, assert_optimal, models, quick

seeds = st.integers(0, 2**32 - 1)


def is_submodular(table):
    return table.shape != (2, 2) or table[0, 0] + table[1, 1] <= table[0, 1] + table[1, 0]


def metric_model(seed):
    random = np.random.default_rng(seed)
    distance = np.minimum(np.abs(np.subtract.outer(range(4), range(4))), 2)
    tables = {pair: random.uniform(0, 0.6) * distance for pair in itertools.combinations(range(5), 2)}
    return pairwise_model(random.uniform(0, 3, (5, 4)), tables)


@quick
@given(models(most_variables=9, most_labels=2))
def test_min_cut_finds_the_optimum_of_any_submodular_model(model):
    tables = {tuple(pair): model.table(edge) for edge, pair in enumerate(model.edges)}
    tables = {pair: table if is_submodular(table) else table[::-1] for pair, table in tables.items()}
    submodular = pairwise_model(map(model.node, range(len(model.sizes))), tables)
    assert_optimal(submodular, solve(submodular, "min-cut"))


def test_min_cut_tells_apart_energies_that_differ_by_less_than_one_part_in_32_bits():
    potts = 1e7 * (1 - np.eye(2))
    model = pairwise_model([[0, 1e6], [1e6, 0], [1e-5, 0]], {(0, 1): potts, (1, 2): potts})
    solution = solve(model, "min-cut")
    assert (solution.labels.tolist(), solution.certified) == ([1, 1, 1], True)


@pytest.mark.parametrize(
    ("table", "cause"),
    [(np.eye(2), r"edge \(0, 1\) breaks"), ([[np.inf, 0], [0, 0]], "breaks"), (np.ones((3, 3)), "variable 0 has 3")],
)
def test_min_cut_refuses_what_a_cut_cannot_solve(table, cause):
    with pytest.raises(ModelError, match=cause):
        solve(pairwise_model(np.zeros((2, len(table))), {(0, 1): table}), "min-cut")


@quick
@given(seeds)
def test_no_expansion_improves_the_answer_of_expansion(seed):
    model = metric_model(seed)
    solution, energies = solve(model, "expansion"), all_energies(model)
    for alpha in range(4):
        assert energies[np.ix_(*([label, alpha] for label in solution.labels))].min() >= solution.energy - 1e-8


@quick
@given(seeds)
def test_no_swap_improves_the_answer_of_swap(seed):
    model = metric_model(seed)
    solution, energies = solve(model, "swap"), all_energies(model)
    for pair in itertools.combinations(range(4), 2):
        reachable = np.ix_(*(pair if label in pair else [label] for label in solution.labels))
        assert energies[reachable].min() >= solution.energy - 1e-8


@pytest.mark.parametrize("method", ["expansion", "swap"])
@quick
@given(model=models(), has_time=st.booleans())
def test_moves_never_make_any_model_worse(method, model, has_time):
    solution = solve(model, method, Budget(lambda: float(has_time)))
    assert_honest(model, solution)
    assert solution.energy <= model.energy(model.cheapest_labels())
