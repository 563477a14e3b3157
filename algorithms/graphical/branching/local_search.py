"""Good labels early, by iterated local search: scramble a few neighbours, descend, and keep the result if no worse."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.graphical.structure import Adjacency, adjacency
from algorithms.jit import inline, kernel

_KICK_SCALES = 7
"""A kick scrambles 1, 2, 4, ... or 64 variables."""
_LARGEST_KICK = 2 ** (_KICK_SCALES - 1)
_NOISE_LENGTH = 2**14
_NEIGHBOUR_OVERHEAD = 6
"""What it costs to find a neighbour's table, in table entries."""


class _Walk(NamedTuple):
    graph: Adjacency
    labels: Indices
    accepted: Indices
    """The labels before the latest kick."""
    queue: Indices
    """A ring of the variables to look at."""
    is_queued: NDArray[np.bool_]
    costs: Energies
    """(most labels,)."""
    penalty: float
    """In place of +inf, so that fewer forbidden entries count as better."""


class LocalSearch:
    def __init__(self, model: PairwiseModel) -> None:
        variables, graph = len(model.sizes), adjacency(model)
        largest = max(np.abs(each).max(initial=1, where=each < np.inf) for each in (model.unary, model.pairwise))
        self._model, self._random = model, np.random.default_rng(0)
        self._walk = _Walk(
            graph,
            np.empty(variables, np.int64),
            np.empty(variables, np.int64),
            np.empty(variables, np.int64),
            np.empty(variables, np.bool_),
            np.empty(model.sizes.max()),
            float(2 * largest * (np.diff(graph.start).max() + 1)),
        )

    def improve(self, labels: Indices, work: int) -> Indices:
        """Labels near these, after about `work` table entries were read."""
        walk = self._walk
        walk.labels[:], walk.accepted[:], walk.is_queued[:] = labels, labels, False
        _wander(self._model, walk, self._random.integers(2**31, size=_NOISE_LENGTH), work)
        return walk.accepted.copy()


@kernel
def _wander(model: PairwiseModel, walk: _Walk, noise: Indices, work: int) -> None:
    """Kick and descend until the work or the random numbers in `noise` run out."""
    variables, drawn = len(walk.labels), 0
    while work > 0 and drawn + 2 + _LARGEST_KICK <= len(noise):
        centre, kicks = noise[drawn] % variables, min(1 << noise[drawn + 1] % _KICK_SCALES, variables)
        walk.queue[0], walk.is_queued[centre] = centre, True
        head, tail, change = 0, 1, 0.0
        while head < tail:
            variable = walk.queue[head % variables]
            work -= _label_costs(model, walk, variable)
            old = new = walk.labels[variable]
            if head < kicks:
                new = noise[drawn + 2 + head] % model.sizes[variable]
            else:
                for label in range(model.sizes[variable]):
                    if walk.costs[label] < walk.costs[new]:
                        new = label
            head, walk.is_queued[variable] = head + 1, False
            change += walk.costs[new] - walk.costs[old]
            walk.labels[variable] = new
            if (new != old or head <= kicks) and work > 0:
                tail = _queue_neighbours(walk, variable, tail)
        source, target = (walk.labels, walk.accepted) if change <= 0 else (walk.accepted, walk.labels)
        for position in range(min(tail, variables)):
            variable = walk.queue[position] if tail <= variables else position
            target[variable] = source[variable]
        drawn += 2 + kicks


@inline
def _label_costs(model: PairwiseModel, walk: _Walk, variable: int) -> int:
    """U_a(x) + Σ_b P_ab(x, label of b) for each x. Gives the work done."""
    size, costs, penalty = model.sizes[variable], walk.costs, walk.penalty
    for label in range(size):
        costs[label] = min(model.unary[model.node_start[variable] + label], penalty)
    for link in range(walk.graph.start[variable], walk.graph.start[variable + 1]):
        other = walk.graph.neighbours[link]
        start, step = (walk.labels[other], model.sizes[other]) if variable < other else (walk.labels[other] * size, 1)
        start += model.edge_start[walk.graph.edges[link]]
        for label in range(size):
            entry = model.pairwise[np.uint64(start + label * step)]
            costs[label] += min(entry, penalty)
    return int((size + _NEIGHBOUR_OVERHEAD) * (1 + walk.graph.start[variable + 1] - walk.graph.start[variable]))


@inline
def _queue_neighbours(walk: _Walk, variable: int, tail: int) -> int:
    for link in range(walk.graph.start[variable], walk.graph.start[variable + 1]):
        neighbour = walk.graph.neighbours[link]
        if not walk.is_queued[neighbour]:
            walk.queue[tail % len(walk.queue)], walk.is_queued[neighbour] = neighbour, True
            tail += 1
    return tail
