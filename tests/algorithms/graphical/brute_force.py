"""Small random models, and their answers by enumeration."""

import itertools

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

from algorithms.graphical import pairwise_model

quick = settings(max_examples=150, derandomize=True, deadline=None)


@st.composite
def models(draw, most_variables=6, most_labels=4, forest=False):
    """With unequal label counts, negative and infinite energies, ties, missing edges, and at times no answer."""
    random = np.random.default_rng(draw(st.integers(0, 2**32 - 1)))
    sizes = random.integers(1, most_labels + 1, random.integers(1, most_variables + 1))
    density, forbidden = draw(st.sampled_from([1, 0.7, 0.4])), draw(st.sampled_from([0, 0, 0.1, 0.4]))
    has_ties, scale = draw(st.booleans()), draw(st.sampled_from([1, 1, 1000, 0.01]))

    def energies(*shape):
        values = random.integers(-1, 2, shape) if has_ties else random.normal(size=shape)
        return np.where(random.random(shape) < forbidden, np.inf, scale * values)

    order = random.permutation(len(sizes))
    pairs = (
        [(order[random.integers(b)], order[b]) for b in range(1, len(order))]
        if forest
        else itertools.combinations(order, 2)
    )
    tables = {(a, b): energies(sizes[a], sizes[b]) for a, b in pairs if random.random() < density}
    return pairwise_model([energies(size) for size in sizes], tables, constant=random.normal())


def all_energies(model):
    """One axis for each variable."""
    grid = np.indices(model.sizes)
    total = model.constant + sum(model.node(variable)[labels] for variable, labels in enumerate(grid))
    return total + sum(model.table(edge)[grid[a], grid[b]] for edge, (a, b) in enumerate(model.edges))


def assert_honest(model, solution):
    """The energy is that of the labels, the bound is valid, and a certificate is true."""
    energies = all_energies(model)
    assert np.isclose(solution.energy, energies[tuple(solution.labels)], rtol=0, atol=1e-8)
    assert solution.lower_bound <= energies.min() + 1e-7
    assert not solution.certified or solution.energy <= energies.min() + 2e-6


def assert_optimal(model, solution):
    assert_honest(model, solution)
    assert solution.certified
