"""Raising a node's bound, by the edge updates of MPLP++ (Tourani, Shekhovtsov, Rother and Savchynskyy 2018)."""

import numpy as np

from algorithms.graphical.branching.nodes import Nodes
from algorithms.graphical.model import Energies, PairwiseModel
from algorithms.jit import inline, kernel

SCRATCH_ROWS = 4
_EDGE_OVERHEAD = 30
"""What it costs to visit an edge, in table entries."""


@inline
def _least(so_far: float, value: float) -> float:
    """One instruction, which `min` is not where NaN is allowed. It passes over the NaN of a forbidden label's ∞ - ∞."""
    return value if value < so_far else so_far  # noqa: FURB136


@kernel
def sweep(model: PairwiseModel, nodes: Nodes, depth: int, cutoff: float, scratch: Energies, settle: bool) -> int:
    """Update a node's open edges until its bound reaches `cutoff`, and give the work done, in table entries.

    With g(x, y) = belief_a(x) + residual_ab(x, y) + belief_b(y), an edge's update is

        belief_a = min_y g / 2,    belief_b = min_x (g - belief_a),    belief_a = min_y (g - belief_b)

    This empties an edge with one label left at either end, which is then closed. `settle` updates only those.
    `scratch` is (SCRATCH_ROWS, most labels).
    """
    beliefs, messages, floors = nodes.beliefs[depth], nodes.messages[depth], nodes.floors[depth]
    live, counts, open_edges = nodes.live[depth], nodes.live_counts[depth], nodes.open_edges[depth]
    own_a, own_b, column_least, new_b = scratch[0], scratch[1], scratch[2], scratch[3]
    pairwise, bound, still_open, work = model.pairwise, nodes.bounds[depth], 0, 0
    for position in range(nodes.open_counts[depth]):
        edge = open_edges[position]
        a, b = np.uint64(model.edges[edge, 0]), np.uint64(model.edges[edge, 1])
        rows, columns = counts[a], counts[b]
        if rows > 1 and columns > 1:
            open_edges[still_open] = edge
            still_open += 1
            if settle:
                continue
        work += _EDGE_OVERHEAD + int(np.int64(rows) * np.int64(columns))
        at_a, at_b = np.uint64(model.node_start[a]), np.uint64(model.node_start[b])
        table, width = np.uint64(model.edge_start[edge]), np.uint64(model.sizes[b])
        to_a = np.uint64(nodes.message_start[edge])
        to_b = to_a + np.uint64(model.sizes[a])
        elsewhere = bound - floors[a] - floors[b]
        slack = cutoff - elsewhere

        for j in range(columns):
            y = live[at_b + np.uint64(j)]
            own_b[j], column_least[j], new_b[j] = beliefs[at_b + y] - messages[to_b + y], np.inf, np.inf
        kept_rows = 0
        for i in range(rows):
            x = live[at_a + np.uint64(i)]
            row, own, least = table + x * width, beliefs[at_a + x] - messages[to_a + x], np.inf
            for j in range(columns):
                least = _least(least, pairwise[row + live[at_b + np.uint64(j)]] + own_b[j])
            if own + least < slack:
                live[at_a + np.uint64(kept_rows)], own_a[kept_rows] = x, own
                kept_rows += 1
                left = (own - least) / 2
                for j in range(columns):
                    entry = pairwise[row + live[at_b + np.uint64(j)]]
                    column_least[j], new_b[j] = _least(column_least[j], entry + own), _least(new_b[j], entry + left)

        kept_columns, floor_a, floor_b = 0, np.inf, np.inf
        for j in range(columns):
            if column_least[j] + own_b[j] < slack:
                y, belief = live[at_b + np.uint64(j)], own_b[j] + new_b[j]
                beliefs[at_b + y], messages[to_b + y], floor_b = belief, new_b[j], _least(floor_b, belief)
                live[at_b + np.uint64(kept_columns)], new_b[kept_columns] = y, new_b[j]
                kept_columns += 1
        for i in range(kept_rows):
            x, least = live[at_a + np.uint64(i)], np.inf
            row = table + x * width
            for j in range(kept_columns):
                least = _least(least, pairwise[row + live[at_b + np.uint64(j)]] - new_b[j])
            beliefs[at_a + x], messages[to_a + x] = own_a[i] + least, least
            floor_a = _least(floor_a, own_a[i] + least)

        counts[a], counts[b], floors[a], floors[b] = kept_rows, kept_columns, floor_a, floor_b
        bound = elsewhere + floor_a + floor_b if floor_a < np.inf else np.inf
        if bound >= cutoff:
            break
    nodes.open_counts[depth], nodes.bounds[depth] = still_open, bound
    return work


@kernel
def sort_out(model: PairwiseModel, nodes: Nodes, depth: int, cutoff: float) -> None:
    """Drop the labels that would lift the bound to `cutoff`, put each variable's best first, and sum the bound anew."""
    beliefs, floors = nodes.beliefs[depth], nodes.floors[depth]
    live, counts = nodes.live[depth], nodes.live_counts[depth]
    slack, bound = cutoff - nodes.bounds[depth], model.constant
    for variable in range(len(counts)):
        at, kept, floor = model.node_start[variable], 0, np.inf
        for i in range(counts[variable]):
            label = live[at + i]
            belief = beliefs[at + label]
            if belief - floors[variable] < slack:
                live[at + kept] = label
                if belief < floor:
                    live[at + kept] = live[at]
                    live[at], floor = label, belief
                kept += 1
        counts[variable], floors[variable] = kept, floor
        bound += floor
    nodes.bounds[depth] = bound
