"""An order in which to eliminate the variables, by the min-fill rule, and the cliques that it makes."""

import heapq
import math
from collections.abc import Iterator
from itertools import combinations
from typing import NamedTuple

import numpy as np

from algorithms.graphical.budget import Budget
from algorithms.graphical.model import Indices, PairwiseModel
from algorithms.graphical.structure import adjacency, breadth_first

BYTES_PER_ENTRY = 24
"""A clique's table, its message and a working copy."""
_FIRST_TRIAL = 1024
_TRIAL_GROWTH = 4


class Triangulation(NamedTuple):
    separators: dict[int, set[int]]
    """Each variable, in the order of elimination, with its neighbours at that time. Together they are its clique."""
    entries: int
    """In the tables of all cliques. Time and memory are proportional to it."""


def triangulate(model: PairwiseModel, budget: Budget) -> Triangulation | None:
    """None if the tables would exceed the budget's memory, or if its time runs out. No table is made."""
    limit, count = budget.memory // BYTES_PER_ENTRY, len(model.sizes)
    # A variable with one label ties nothing together.
    edges = model.edges[(model.sizes[model.edges] > 1).all(axis=1)]
    if count > _FIRST_TRIAL:
        # A large graph that is too wide nearly always has a small part that is, and that part is quick to refuse.
        order, part = breadth_first(adjacency(model))[0], _FIRST_TRIAL
        while part * 2 < count:
            if _eliminate(model, order[:part], edges[np.isin(edges, order[:part]).all(axis=1)], limit, budget) is None:
                return None
            part *= _TRIAL_GROWTH
    return _eliminate(model, np.arange(count), edges, limit, budget)


def _eliminate(
    model: PairwiseModel, variables: Indices, edges: Indices, limit: int, budget: Budget
) -> Triangulation | None:
    """Take next the variable whose neighbours lack the fewest edges, and of those the one with the smallest table."""
    sizes: list[int] = model.sizes.tolist()
    graph: dict[int, set[int]] = {variable: set() for variable in variables.tolist()}
    for a, b in edges.tolist():
        graph[a].add(b)
        graph[b].add(a)

    def score(variable: int) -> tuple[float, int, int]:
        around = graph[variable]
        if len(around) < limit.bit_length():  # Each neighbour at least doubles the table.
            table = sizes[variable] * math.prod(map(sizes.__getitem__, around))
            if table <= limit:
                joined = sum(len(around & graph[other]) for other in around)
                return len(around) * (len(around) - 1) - joined, table, variable
        return math.inf, limit + 1, variable

    scores = {variable: score(variable) for variable in graph}
    queue, separators, entries = sorted(scores.values()), {}, 0
    while graph:
        _, table, variable = best = heapq.heappop(queue)
        if variable not in graph or scores[variable] != best:
            continue
        entries += table
        if entries > limit or budget.is_spent:
            return None
        separators[variable] = graph[variable]
        for other in set(_remove(graph, variable)):
            scores[other] = score(other)
            heapq.heappush(queue, scores[other])
    return Triangulation(separators, entries)


def _remove(graph: dict[int, set[int]], variable: int) -> Iterator[int]:
    """Take out the variable and join its neighbours. Yields each variable whose score may have changed."""
    around = graph.pop(variable)
    for other in around:
        graph[other].remove(variable)
        yield other
    for a, b in combinations(around, 2):
        if b not in graph[a]:
            graph[a].add(b)
            graph[b].add(a)
            yield from graph[a] & graph[b]
