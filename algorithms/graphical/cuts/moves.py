"""Alpha-expansion and alpha-beta swap (Boykov, Veksler and Zabih 2001).

Their guarantees need a metric and a semi-metric. On other models a cut takes an upper bound of each table that it
cannot represent, and a move is kept only if it lowers the true energy. Neither gives a lower bound.
"""

import itertools
from collections.abc import Callable, Iterator

import numpy as np

from algorithms.graphical.budget import Budget
from algorithms.graphical.cuts.choices import Choice
from algorithms.graphical.model import Indices, PairwiseModel
from algorithms.graphical.solution import Solution

type _Moves = Callable[[Indices], Iterator[Indices]]
"""Gives each move's (variables, 2) options in turn, reading the labels afresh for each."""


def expansion(model: PairwiseModel, budget: Budget) -> Solution:
    """Each move lets every variable keep its label or take alpha."""

    def moves(labels: Indices) -> Iterator[Indices]:
        for alpha in range(model.sizes.max()):
            yield np.stack([labels, np.where(alpha < model.sizes, alpha, labels)], axis=1)

    return _descend(model, budget, moves)


def swap(model: PairwiseModel, budget: Budget) -> Solution:
    """Each move lets the variables that have alpha or beta take either."""

    def moves(labels: Indices) -> Iterator[Indices]:
        for alpha, beta in itertools.combinations(range(model.sizes.max()), 2):
            is_free = ((labels == alpha) | (labels == beta)) & (beta < model.sizes)
            yield np.where(is_free[:, None], (alpha, beta), labels[:, None])

    return _descend(model, budget, moves)


def _descend(model: PairwiseModel, budget: Budget, moves: _Moves) -> Solution:
    softened = _with_finite_penalties(model)
    labels = model.cheapest_labels()
    energy, has_improved = softened.energy(labels), True
    while has_improved:
        has_improved = False
        for options in moves(labels):
            if budget.is_spent:
                return Solution.of(model, labels)
            if (options[:, 0] != options[:, 1]).any():
                moved, _ = Choice.between(softened, options).best(budget)
                if (lower := softened.energy(moved)) < energy:
                    labels[:], energy, has_improved = moved, lower, True
    return Solution.of(model, labels)


def _with_finite_penalties(model: PairwiseModel) -> PairwiseModel:
    """One forbidden entry fewer is then always an improvement, so a start that is forbidden can be left."""
    parts = model.unary, model.pairwise
    largest = max(np.abs(part[np.isfinite(part)]).max(initial=0) for part in parts)
    penalty = 2 * largest * (len(model.sizes) + len(model.edges)) + 1
    unary, pairwise = (np.minimum(part, penalty) for part in parts)
    return model._replace(unary=unary, pairwise=pairwise, constant=0.0)
