import itertools

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from algorithms.graphical import ModelError, marginals, pairwise_model, solve
from algorithms.graphical.messages.network import Network
from algorithms.graphical.synthetic import random_complete_model
from tests.algorithms.graphical.brute_force import assert_honest, assert_optimal, models, quick
from tests.algorithms.graphical.messages.enumeration import assert_exact_marginals, grid, log_partition

rounds = st.sampled_from([1, 2, 10, 300])
dampings = st.sampled_from([0, 0.3, 0.8])


def transcribed_messages(model, appearance, eliminate, rounds, damping):
    tables = {(a, b): model.table(edge) for edge, (a, b) in enumerate(model.edges)}
    tables |= {(b, a): table.T for (a, b), table in tables.items()}
    messages = {(a, b): np.zeros(model.sizes[b]) for a, b in tables}
    for _ in range(rounds):
        old = dict(messages)
        for (a, b), table in tables.items():
            belief = model.node(a) + appearance * sum(old[c, to] for c, to in old if to == a)
            new = eliminate(table / appearance + (belief - old[b, a])[:, None])
            messages[a, b] = (1 - damping) * (new - new.min()) + damping * old[a, b]
    return messages


@pytest.mark.parametrize("scale", [1, 100, 5000])
@pytest.mark.parametrize(("method", "appearance"), [("loopy", 1), ("reweighted", 2 / 5)])
def test_marginals_equal_a_literal_transcription(method, appearance, scale):
    random, sizes = np.random.default_rng(0), [3, 5, 2, 9, 4]
    tables = {(a, b): scale * random.normal(size=(sizes[a], sizes[b])) for a, b in itertools.combinations(range(5), 2)}
    model = pairwise_model([scale * random.normal(size=size) for size in sizes], tables)
    messages = transcribed_messages(model, appearance, lambda table: -logsumexp(-table, axis=0), 6, 0.4)
    beliefs = [model.node(a) + appearance * sum(messages[c, a] for c in range(5) if c != a) for a in range(5)]
    joints = [
        table / appearance + (beliefs[a] - messages[b, a])[:, None] + beliefs[b] - messages[a, b]
        for (a, b), table in tables.items()
    ]
    found = marginals(model, method, rounds=6, damping=0.4)
    for probabilities, energies in (found.nodes, beliefs), (found.edges, joints):
        expected = np.concatenate([softmax(-each.ravel()) for each in energies])
        np.testing.assert_allclose(probabilities, expected, rtol=1e-7, atol=1e-100)


@pytest.mark.parametrize("seed", range(5))
def test_loopy_keeps_the_best_decoding_of_a_literal_transcription(seed):
    model, energies = random_complete_model(6, 5, coupling=0.9, seed=seed), []
    for count in range(9):
        messages, labels = transcribed_messages(model, 1, lambda table: table.min(axis=0), count, 0.2), []
        for b in range(6):
            fixed = sum(model.table(edge)[labels[a]] for edge, (a, to) in enumerate(model.edges) if to == b)
            labels.append(np.argmin(model.node(b) + fixed + sum(messages[c, b] for c in range(b + 1, 6))))
        energies.append(model.energy(labels))
    assert solve(model, "loopy", rounds=8, damping=0.2).energy == min(energies)


@quick
@given(models(forest=True))
def test_both_are_exact_on_forests(model):
    assert solve(model, "loopy").energy == pytest.approx(solve(model, "tree").energy, abs=1e-6)
    assert_optimal(model, solve(model, "reweighted"))
    assert_exact_marginals(model, "loopy")
    assert_exact_marginals(model, "reweighted")


@quick
@given(models(), rounds, dampings)
def test_answers_and_bounds_are_honest_after_any_round(model, rounds, damping):
    assert_honest(model, solve(model, "loopy", rounds=rounds, damping=damping))
    solution = solve(model, "reweighted", rounds=rounds, damping=damping)
    assert_honest(model, solution)
    assert solution.lower_bound > -np.inf


@quick
@given(models(), rounds, dampings)
def test_beliefs_are_probabilities_and_ln_z_is_bounded_after_any_round(model, rounds, damping):
    if (exact := log_partition(model)) == -np.inf:
        return
    for method in "loopy", "reweighted":
        found = marginals(model, method, rounds=rounds, damping=damping)
        np.testing.assert_allclose(np.add.reduceat(found.nodes, model.node_start[:-1]), 1)
        assert found.edges.sum() == pytest.approx(len(model.edges))
    assert exact - 1e-8 <= found.log_partition < np.inf


@quick
@given(models(most_variables=7, most_labels=1))
def test_edge_appearances_are_those_of_spanning_forests(model):
    appearance = Network(model, is_soft=False, is_reweighted=True).wiring.appearance
    assert (appearance > 0).all()
    for is_inside in map(np.array, itertools.product([False, True], repeat=len(model.sizes))):
        assert appearance[is_inside[model.edges].all(axis=1)].sum() <= max(is_inside.sum() - 1, 0) + 1e-12


def test_reweighted_certifies_a_submodular_grid():
    solution = solve(grid(8, 8), "reweighted")
    assert solution.certified
    assert solution.energy == pytest.approx(solve(grid(8, 8), "junction-tree").energy)


def test_messages_that_grow_without_end_forbid_nothing():
    equal = np.where(np.eye(2), 0, np.inf)
    model = pairwise_model([[0, 1]] * 8, dict.fromkeys(itertools.combinations(range(8), 2), equal))
    assert marginals(model, "loopy", damping=0).nodes.tolist() == [1, 0] * 8


@pytest.mark.parametrize("wrong", [{"damping": 1}, {"rounds": 0}, {"rounds": 2.5}, {"tolerance": -1}])
def test_a_wrong_parameter_is_named(wrong):
    with pytest.raises(ModelError, match=next(iter(wrong))):
        solve(grid(2, 2), "loopy", **wrong)


@pytest.mark.parametrize("penalty", [1e18, 1e30, 1e90])
def test_bounds_hold_where_huge_penalties_swamp_the_other_energies(penalty):
    for seed in range(60):
        model, random = random_complete_model(4, 3, seed=seed), np.random.default_rng(seed)
        for energies in model.unary, model.pairwise:
            energies[random.random(len(energies)) < 0.3] = penalty
        if (best := solve(model, "junction-tree").energy) < penalty:
            assert solve(model, "reweighted", rounds=200).lower_bound <= best + 1e-9
            assert marginals(model, "reweighted", rounds=200).log_partition >= log_partition(model) - 1e-9
