"""A choice between two labels for each variable, which one cut can make for all of them at once."""

from typing import NamedTuple

import numpy as np

from algorithms.graphical.budget import Budget
from algorithms.graphical.cuts.flow import minimum_cut
from algorithms.graphical.model import Energies, Indices, PairwiseModel


class Choice(NamedTuple):
    """E(y) = Σ lean_a y_a + Σ forward_ab [y_a = 1, y_b = 0] + backward_ab [y_a = 0, y_b = 1], up to a constant."""

    options: Indices
    """(variables, 2): the label for y = 0 and for y = 1. They may be the same."""
    lean: Energies
    edges: Indices
    forward: Energies
    backward: Energies
    """Negative where an edge is not submodular."""

    @classmethod
    def between(cls, model: PairwiseModel, options: Indices) -> Choice:
        is_free = options[:, 0] != options[:, 1]
        touched = np.flatnonzero(is_free[model.edges[:, 0]] | is_free[model.edges[:, 1]])
        edges = model.edges[touched]
        first, second = edges.T
        rows = model.edge_start[touched] + options[first].T * model.sizes[second]
        tables = model.pairwise[rows[:, None] + options[second].T]  # (2, 2, edges)
        unary = model.unary[model.node_start[:-1] + options.T]
        _move_forbidden_rows(tables, first, unary)
        _move_forbidden_rows(tables.swapaxes(0, 1), second, unary)
        unary[:, np.isinf(unary).all(axis=0)] = 0  # Every labelling is then forbidden, and any will do.

        (neither, second_only), (first_only, both) = tables
        with np.errstate(invalid="ignore"):
            # Equations 4.51 to 4.54, with the split between the two ends chosen so that infinite entries stay arcs.
            on_second = np.minimum(np.maximum(both - first_only, 0), second_only - neither)
            on_first = both - neither - on_second
            forward, backward = first_only - neither - on_first, second_only - neither - on_second
        is_repulsive = np.isinf(neither) | np.isinf(both)
        on_first[is_repulsive], on_second[is_repulsive], forward[is_repulsive] = 0, 0, -np.inf
        backward[is_repulsive] = 0
        count = len(options)
        lean = unary[1] - unary[0] + np.bincount(first, on_first, count) + np.bincount(second, on_second, count)
        return cls(options, lean, edges, forward, backward)

    def best(self, budget: Budget | None = None) -> tuple[Indices, float]:
        """The labels, and how far from the best choice they can be. A negative arc is left out, and counts in that."""
        first, second = self.edges.T
        capacities = np.concatenate([self.forward, self.backward])
        takes_second, gap = minimum_cut(
            -self.lean, np.append(first, second), np.append(second, first), capacities, budget
        )
        labels: Indices = np.where(takes_second, self.options[:, 1], self.options[:, 0])
        return labels, gap - float(np.minimum(capacities, 0).sum())


def _move_forbidden_rows(tables: Energies, variables: Indices, unary: Energies) -> None:
    """A row of infinities forbids a label. Said in the unary, it leaves a table that a cut can take."""
    for option in range(2):
        is_forbidden = np.isinf(tables[option]).all(axis=0)
        unary[option, variables[is_forbidden]] = np.inf
        tables[option][:, is_forbidden] = tables[1 - option][:, is_forbidden]
    tables[:, :, np.isinf(tables).all(axis=(0, 1))] = 0
