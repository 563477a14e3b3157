"""Exact belief propagation on trees and forests (Kappes 2011, algorithms 4.1 and 4.2)."""

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.messages.network import Network
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.solution import Marginals, Solution
from algorithms.graphical.structure import is_forest


def tree(model: PairwiseModel, budget: Budget) -> Solution:
    """Send from the leaves to the roots, then label from the roots outward."""
    network, is_exact = _collect(model, budget, is_soft=False)
    _, labels = network.decode()
    return Solution.optimal(model, labels) if is_exact else Solution.of(model, labels)


def tree_marginals(model: PairwiseModel, budget: Budget) -> Marginals:
    """Send from the leaves to the roots, and back."""
    network, is_exact = _collect(model, budget, is_soft=True)
    sent = network.send(network.slices, ~network.is_upward, network.messages, 0.0, budget)
    return network.marginals(converged=is_exact and sent is not None)


def _collect(model: PairwiseModel, budget: Budget, *, is_soft: bool) -> tuple[Network, bool]:
    if not is_forest(model):
        raise ModelError("the method 'tree' needs a graph without cycles; use 'junction-tree' or 'loopy'")
    network = Network(model, is_soft=is_soft)
    inward = [variables[::-1].copy() for variables in reversed(network.slices)]
    return network, network.send(inward, network.is_upward, network.messages, 0.0, budget) is not None
