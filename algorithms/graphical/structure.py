"""A model's graph, without its energies."""

from typing import NamedTuple

import numpy as np

from algorithms.graphical.model import Indices, PairwiseModel
from algorithms.jit import kernel


class Adjacency(NamedTuple):
    """Variable a's neighbours, in rising order, are `neighbours[start[a] : start[a + 1]]`."""

    start: Indices
    neighbours: Indices
    edges: Indices
    """The edge that leads to each of `neighbours`."""


def adjacency(model: PairwiseModel) -> Adjacency:
    first, second = model.edges.T
    ends = np.concatenate([second, first])
    by_end = np.argsort(ends, kind="stable")
    start = np.searchsorted(ends[by_end], np.arange(len(model.sizes) + 1))
    return Adjacency(start, np.concatenate([first, second])[by_end], np.tile(np.arange(len(first)), 2)[by_end])


def is_forest(model: PairwiseModel) -> bool:
    spare = len(model.sizes) - len(model.edges)
    return spare > 0 and spare == breadth_first(adjacency(model))[1]


@kernel
def breadth_first(graph: Adjacency) -> tuple[Indices, int]:
    """The variables, each after some neighbour unless it begins a component; and the number of components."""
    count = len(graph.start) - 1
    order, is_seen = np.empty(count, np.int64), np.zeros(count, np.int64)
    found = root = components = 0
    for position in range(count):
        if position == found:
            while is_seen[root]:
                root += 1
            order[found], is_seen[root] = root, 1
            found += 1
            components += 1
        for slot in range(graph.start[order[position]], graph.start[order[position] + 1]):
            neighbour = graph.neighbours[slot]
            if not is_seen[neighbour]:
                order[found], is_seen[neighbour] = neighbour, 1
                found += 1
    return order, components
