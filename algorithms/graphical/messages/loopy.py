"""Damped loopy and tree-reweighted belief propagation (Kappes 2011, algorithms 4.6, 4.8 and 4.9).

Each of at most `rounds` rounds updates all messages from the last round's, and keeps the share `damping` of the old
message. The messages have converged once no update would change one by more than `tolerance`.
"""

import math
import sys
from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

import numpy as np

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.messages.network import NO_PROBABILITIES, Network
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.solution import CERTAIN_GAP, Marginals, Solution
from algorithms.parameters import number, whole_number

ROUNDS = 1000
DAMPING = 0.3
TOLERANCE = 1e-7
_MOST_DAMPING = 0.999


def loopy(
    model: PairwiseModel,
    budget: Budget,
    *,
    rounds: int = ROUNDS,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
) -> Solution:
    """The best labels that any round gave. It proves no bound."""
    network = Network(model, is_soft=False)
    energy, labels = network.decode()
    for _ in _rounds(network, budget, rounds, damping, tolerance):
        energy, labels = min((energy, labels), network.decode(), key=itemgetter(0))
    return Solution.of(model, labels)


def reweighted(
    model: PairwiseModel,
    budget: Budget,
    *,
    rounds: int = ROUNDS,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
) -> Solution:
    """The best labels and the best lower bound that any round gave. It stops when they meet."""
    network = Network(model, is_soft=False, is_reweighted=True)
    (energy, labels), best_bound = network.decode(), -math.inf
    for _, bound in _rounds(network, budget, rounds, damping, tolerance):
        energy, labels = min((energy, labels), network.decode(), key=itemgetter(0))
        best_bound = max(best_bound, bound)
        if model.constant + energy <= best_bound + CERTAIN_GAP:
            break
    return Solution.of(model, labels, best_bound)


def loopy_marginals(
    model: PairwiseModel,
    budget: Budget,
    *,
    rounds: int = ROUNDS,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
) -> Marginals:
    """The last round's beliefs, and Bethe's estimate of ln Z."""
    network = Network(model, is_soft=True)
    return network.marginals(any(converged for converged, _ in _rounds(network, budget, rounds, damping, tolerance)))


def reweighted_marginals(
    model: PairwiseModel,
    budget: Budget,
    *,
    rounds: int = ROUNDS,
    damping: float = DAMPING,
    tolerance: float = TOLERANCE,
) -> Marginals:
    """The last round's beliefs, and an upper bound on ln Z that holds even if the messages have not converged."""
    network = Network(model, is_soft=True, is_reweighted=True)
    converged, best_bound = False, -math.inf
    for is_settled, bound in _rounds(network, budget, rounds, damping, tolerance):
        converged, best_bound = is_settled, max(best_bound, bound)
    if best_bound == math.inf:
        raise ModelError(NO_PROBABILITIES)
    return replace(network.marginals(converged), log_partition=-best_bound)


def _rounds(
    network: Network, budget: Budget, rounds: int, damping: float, tolerance: float
) -> Iterator[tuple[bool, float]]:
    """After each round: whether the messages have converged, and the bound, which holds for a reweighted network."""
    rounds = whole_number("rounds", rounds, 1, sys.maxsize)
    damping, tolerance = number("damping", damping, 0, _MOST_DAMPING), number("tolerance", tolerance, 0, math.inf)
    spare, every_arc = np.empty_like(network.messages), np.ones_like(network.is_upward)
    for _ in range(rounds):
        if (sent := network.send(network.slices, every_arc, spare, damping, budget)) is None:
            return
        network.messages, spare = spare, network.messages
        change, bound = sent
        yield change <= tolerance, bound
        if change <= tolerance:
            return
