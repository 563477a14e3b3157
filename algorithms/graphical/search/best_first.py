"""The search itself (Kappes 2011, algorithm 4.7), in slices that can be resumed."""

from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.graphical.search.ordering import Ordering, move_minima
from algorithms.graphical.search.tree_bound import bound_children, complete_greedily, energy_of_first
from algorithms.graphical.solution import ROUNDING
from algorithms.jit import inline, kernel

_ENTRIES_PER_SLICE = 4_000_000
"""Table entries that one call of the kernel may read: a few milliseconds."""
_ENTRIES_PER_NODE = 500
"""What the heap costs for each node, in the same unit."""
_FIRST_CAPACITY = 1024
_GREEDY_EVERY = 16
"""Completing a node costs about as much as expanding it, and seldom finds anything better."""

_STEP = np.dtype([("parent", np.int32), ("label", np.int32)])
_OPEN = np.dtype([("bound", np.float64), *_STEP.descr])
_MOST_NODES = np.iinfo(np.int32).max
_ROOT = -1


class Found(NamedTuple):
    labels: Indices
    """(count, variables): distinct, best first."""
    energies: Energies
    """(count,) infinite for the places that nothing was found for."""
    frontier: float
    """A bound on all labellings that might yet enter the list. Infinite if the search ran to its end."""


def search(model: PairwiseModel, order: Ordering, count: int, budget: Budget) -> Found:
    """The first node is expanded whatever the budget, so there is always an answer and a bound."""
    unary, tables = np.empty_like(model.unary), np.empty_like(model.pairwise)
    move_minima(model, order, unary, tables)
    labels, energies = np.zeros((count, len(model.sizes)), np.int64), np.full(count, np.inf)
    widest = int(model.sizes.max())
    affordable = min(budget.memory // (_OPEN.itemsize + _STEP.itemsize), _MOST_NODES)
    capacity = max(min(_FIRST_CAPACITY, affordable), widest + 1)
    heap: Array
    steps: Array
    heap, steps = np.empty(capacity, _OPEN), np.empty(capacity, _STEP)
    heap[0] = -np.inf, _ROOT, 0
    opened, closed, cutoff = 1, 0, np.inf
    expansions = 1 + _ENTRIES_PER_SLICE // (len(unary) + len(tables) + labels.size + _ENTRIES_PER_NODE)
    while True:
        opened, closed, cutoff = _expand(
            order, unary, tables, labels, energies, heap, steps, opened, closed, cutoff, widest, expansions
        )
        if not opened or budget.is_spent:
            break
        if max(opened + widest, closed + 1) > len(heap):
            capacity = min(2 * len(heap), affordable - len(heap))  # The old arrays live while they are copied.
            if capacity <= len(heap):
                break
            heap, steps = _grown(heap[:opened], capacity), _grown(steps[:closed], capacity)
    in_model_order = np.empty_like(labels)
    in_model_order[:, order.variables] = labels
    frontier = float(heap[0]["bound"]) + model.constant if opened else np.inf
    return Found(in_model_order, energies + model.constant, frontier)


def _grown(used: Array, capacity: int) -> Array:
    larger = np.empty(capacity, used.dtype)
    larger[: len(used)].view(np.uint8)[:] = used.view(np.uint8)  # NumPy would copy records field by field.
    return larger


@kernel
def _expand(
    order: Ordering, unary: Energies, tables: Energies, best: Indices, energies: Energies, heap: Array, steps: Array,
    opened: int, closed: int, cutoff: float, widest: int, expansions: int,
) -> tuple[int, int, float]:  # fmt: skip
    """Expand the nodes of least bound while there is room. A node is a closed parent in `steps` and one more label."""
    count = len(order.variables)
    labels, path, tree_link = np.empty(count, np.int64), np.empty(count, np.int64), np.empty(count, np.int64)
    beliefs, least, message = np.empty(len(unary)), np.empty(count), np.empty(widest)
    for _ in range(expansions):
        if opened == 0 or opened + widest > len(heap) or closed == len(steps):
            break
        bound, node = heap[0]["bound"], closed
        steps[node]["parent"], steps[node]["label"] = heap[0]["parent"], heap[0]["label"]
        opened -= 1
        _refill_top(heap, opened)
        depth = _read_labels(steps, node, path, labels)
        is_complete = depth == count
        if not is_complete:
            offset, is_exact = bound_children(
                order, unary, tables, labels, depth, cutoff, beliefs, least, tree_link, message
            )
            if offset < np.inf:
                first = order.node_start[depth]
                for label in range(order.node_start[depth + 1] - first):
                    child = offset + beliefs[first + label]
                    if child < cutoff:
                        _place(heap, opened, max(child, bound), node, label)
                        opened, closed = opened + 1, node + 1
            is_complete = closed > node and (is_exact or node % _GREEDY_EVERY == 0)
            if is_complete:
                complete_greedily(order, tables, labels, depth, beliefs)
        if is_complete:
            energy, magnitude = energy_of_first(order, unary, tables, labels, count)
            if energy < cutoff:
                _rank(best, energies, labels, energy)
                if energies[-1] < np.inf:
                    cutoff = energies[-1] - ROUNDING * magnitude  # Or ties would be searched one by one.
        if opened and heap[0]["bound"] >= cutoff:
            opened = 0
    return opened, closed, cutoff


@inline
def _read_labels(steps: Array, node: int, path: Indices, labels: Indices) -> int:
    depth = 0
    while steps[node]["parent"] != _ROOT:
        path[depth], node = steps[node]["label"], steps[node]["parent"]
        depth += 1
    for variable in range(depth):
        labels[variable] = path[depth - 1 - variable]
    return depth


@inline
def _rank(best: Indices, energies: Energies, labels: Indices, energy: float) -> None:
    """Put a labelling that beats the last of the list in its place, unless it is there already."""
    place = 0
    while energies[place] <= energy:
        same = 0
        while same < len(labels) and best[place, same] == labels[same]:
            same += 1
        if same == len(labels):
            return
        place += 1
    for row in range(len(energies) - 1, place - 1, -1):
        energies[row] = energies[row - 1] if row > place else energy
        for variable in range(len(labels)):
            best[row, variable] = best[row - 1, variable] if row > place else labels[variable]


@inline
def _place(heap: Array, hole: int, bound: float, parent: int, label: int) -> None:
    """Fill a hole among the heap's leaves. The newer of equal bounds rises, so that the search dives through ties."""
    while hole > 0 and heap[(hole - 1) // 2]["bound"] >= bound:
        heap[hole] = heap[(hole - 1) // 2]
        hole = (hole - 1) // 2
    heap[hole]["bound"], heap[hole]["parent"], heap[hole]["label"] = bound, parent, label


@inline
def _refill_top(heap: Array, last: int) -> None:
    hole = 0
    while 2 * hole + 1 < last:
        child = 2 * hole + 1
        if child + 1 < last and heap[child + 1]["bound"] < heap[child]["bound"]:
            child += 1
        if heap[child]["bound"] > heap[last]["bound"]:
            break
        heap[hole] = heap[child]
        hole = child
    heap[hole] = heap[last]
