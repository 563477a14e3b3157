"""A model laid out for a search that labels its variables in a fixed order."""

from typing import NamedTuple

import numpy as np

from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.graphical.structure import adjacency, breadth_first
from algorithms.jit import kernel


class Ordering(NamedTuple):
    """Variables are numbered by their place in the order. A link is an edge, seen from its later end."""

    variables: Indices
    """(variables,) the model's number for each."""
    node_start: Indices
    link_start: Indices
    """(variables + 1,) where each variable's links begin. They are sorted by their earlier end."""
    earlier: Indices
    """(links,) the other end."""
    edge: Indices
    """(links,) the model's number for each."""
    table_start: Indices
    """(links,) each table has one row for each label of the later end."""


def good_order(model: PairwiseModel) -> Indices:
    """Few labels first, to keep the top of the search narrow; in a sparse graph, each variable beside earlier ones."""
    count = len(model.sizes)
    if 2 * len(model.edges) == count * (count - 1):
        return model.sizes.argsort(kind="stable")
    return breadth_first(adjacency(model))[0]


def ordering(model: PairwiseModel, variables: Indices) -> Ordering:
    earlier, later = np.sort(variables.argsort()[model.edges]).T
    edge = np.lexsort((earlier, later))
    node_start = np.zeros_like(model.node_start)
    model.sizes[variables].cumsum(out=node_start[1:])
    link_start = later[edge].searchsorted(np.arange(len(node_start)))
    return Ordering(variables, node_start, link_start, earlier[edge], edge, model.edge_start[edge])


@kernel
def move_minima(model: PairwiseModel, order: Ordering, unary: Energies, tables: Energies) -> None:
    """Fill `unary` and `tables` with the model's energies, each row's and column's minimum moved to its label.

    No labelling's energy changes, and no table is negative, so leaving an edge out gives a bound (equation 4.69).
    """
    starts = order.node_start
    for later, variable in enumerate(order.variables):
        rows = model.sizes[variable]
        for row in range(rows):
            unary[starts[later] + row] = model.unary[model.node_start[variable] + row]
        for link in range(order.link_start[later], order.link_start[later + 1]):
            earlier = order.earlier[link]
            columns = starts[earlier + 1] - starts[earlier]
            given, table = model.pairwise[order.table_start[link] :], tables[order.table_start[link] :]
            row_step, column_step = (columns, 1) if variable < order.variables[earlier] else (1, rows)
            column_least = np.full(columns, np.inf)
            for row in range(rows):
                line, least = table[row * columns :], np.inf
                for column in range(columns):
                    line[column] = given[np.uint64(row * row_step + column * column_step)]
                    least = min(least, line[column])
                unary[starts[later] + row] += least
                moved = least if least < np.inf else 0.0
                for column in range(columns):
                    line[column] -= moved
                    column_least[column] = min(column_least[column], line[column])
            for column in range(columns):
                unary[starts[earlier] + column] += column_least[column]
                if column_least[column] == np.inf:
                    column_least[column] = 0.0
            for row in range(rows):
                line = table[row * columns :]
                for column in range(columns):
                    line[column] -= column_least[column]
