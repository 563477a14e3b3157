"""Marginals by enumeration, and larger models to pass messages on."""

import numpy as np
import pytest
from scipy.special import logsumexp

from algorithms.graphical import ModelError, marginals, packed_model
from tests.algorithms.graphical.brute_force import all_energies


def log_partition(model):
    return logsumexp(-all_energies(model))


def assert_exact_marginals(model, method, **parameters):
    energies = all_energies(model)
    if energies.min() == np.inf:
        with pytest.raises(ModelError, match="no probabilities"):
            marginals(model, method, **parameters)
        return
    found, joint = marginals(model, method, **parameters), np.exp(-energies - log_partition(model))

    def summed_to(scopes):
        return [value for scope in scopes for value in np.einsum(joint, range(joint.ndim), scope).ravel()]

    assert found.converged
    assert found.log_partition == pytest.approx(log_partition(model), abs=1e-6)
    np.testing.assert_allclose(found.nodes, summed_to([each] for each in range(joint.ndim)), atol=1e-6)
    np.testing.assert_allclose(found.edges, summed_to(model.edges.tolist()), atol=1e-6)


def grid(height, width, labels=2):
    """With random unary energies and Potts edges."""
    index = np.arange(height * width).reshape(height, width)
    first, second = np.append(index[:, :-1], index[:-1]), np.append(index[:, 1:], index[1:])
    edges = np.stack([first, second], axis=1)[np.lexsort([second, first])]
    unary = np.random.default_rng(0).normal(size=index.size * labels)
    return packed_model([labels] * index.size, unary, edges, np.tile(0.5 - np.eye(labels).ravel() / 2, len(edges)))
