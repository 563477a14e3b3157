"""The search itself, as a kernel that stops after a given amount of work and can be called again."""

from typing import NamedTuple

import numpy as np

from algorithms.graphical.branching.ascent import SCRATCH_ROWS, sort_out, sweep
from algorithms.graphical.branching.nodes import Nodes, copy_down, start_root
from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.jit import inline, kernel

FINISHED, UNSTARTED = -1, -2
"""In place of a depth."""
TOLERANCE = 1e-8
"""Far below the gap of a certificate. Without it, rounding would have the search visit every tie."""
_BRANCH_COST = 0.5
"""A node is swept again at once if a sweep closed more of its gap than 1 / (this * its undecided variables)."""
_PATIENCE = 4
"""Otherwise it waits until the search below it has done this many times the work of that sweep."""
_NARROWNESS = 8
"""A variable's claim to be branched on falls with this power of its label count."""


class Workspace(NamedTuple):
    best: Indices
    """(variables,) the best labels so far."""
    conflicts: Energies
    """(variables,)."""
    scratch: Energies


def workspace(model: PairwiseModel) -> Workspace:
    variables = len(model.sizes)
    return Workspace(np.zeros(variables, np.int64), np.empty(variables), np.empty((SCRATCH_ROWS, model.sizes.max())))


@kernel
def advance(
    model: PairwiseModel, nodes: Nodes, space: Workspace, depth: int, energy: float, work: int, until: int
) -> tuple[int, float, int, bool]:
    """Search on for labels below `energy`, while `work` is below `until`. Gives all three anew, and if `nodes` is full.

    A branch gives a variable its best label in a copy of the node, and takes that label from the node itself.
    So the nodes down to `depth` hold between them every labelling that is still in question.
    """
    if depth == UNSTARTED:
        start_root(model, nodes)
        depth = 0
    while depth != FINISHED and work < until:
        cutoff, before = energy - TOLERANCE, nodes.bounds[depth]
        work = _tighten(model, nodes, depth, cutoff, space.scratch, work)
        bound = nodes.bounds[depth]
        if bound >= cutoff:
            depth -= 1
            continue
        if bound + _measure_conflicts(model, nodes, depth, cutoff - bound, space.conflicts) < cutoff:
            energy = _keep_if_better(model, nodes, depth, space.best, energy)
        variable, undecided = _most_contested(nodes, depth, space.conflicts)
        if variable < 0 or bound >= energy - TOLERANCE:
            depth -= 1
        elif before == -np.inf or (bound - before) * _BRANCH_COST * undecided > energy - bound:
            nodes.sweep_due[depth] = work
        elif depth + 1 == len(nodes.bounds):
            return depth, energy, work, True
        else:
            _branch(model, nodes, depth, variable)
            depth += 1
    return depth, energy, work, False


@inline
def _tighten(model: PairwiseModel, nodes: Nodes, depth: int, cutoff: float, scratch: Energies, work: int) -> int:
    """First the edges of decided variables, which are cheap and often enough; then all, if that is due."""
    is_due, has_bound = work >= nodes.sweep_due[depth], nodes.bounds[depth] > -np.inf
    for settle in (True, False):
        if nodes.bounds[depth] < cutoff and (has_bound if settle else is_due):
            spent = sweep(model, nodes, depth, cutoff, scratch, settle)
            work += spent + len(model.unary) + len(model.edges)
            if not settle:
                nodes.sweep_due[depth] = work + _PATIENCE * spent
            if nodes.bounds[depth] < cutoff:
                sort_out(model, nodes, depth, cutoff)
    return work


@inline
def _measure_conflicts(model: PairwiseModel, nodes: Nodes, depth: int, gap: float, conflicts: Energies) -> float:
    """Sum the residuals between the best labels, for each variable and in all. One counts for `gap` at most."""
    for variable in range(len(conflicts)):
        conflicts[variable] = 0.0
    live, messages, total = nodes.live[depth], nodes.messages[depth], 0.0
    for position in range(nodes.open_counts[depth]):
        edge = nodes.open_edges[depth, position]
        a, b, start = model.edges[edge, 0], model.edges[edge, 1], nodes.message_start[edge]
        x, y = live[model.node_start[a]], live[model.node_start[b]]
        entry = model.pairwise[model.edge_start[edge] + x * model.sizes[b] + y]
        residual = entry - messages[start + x] - messages[start + model.sizes[a] + y]
        total += residual
        share = min(max(residual, TOLERANCE), gap)  # Never zero, which marks a variable with no open edge.
        conflicts[a] += share
        conflicts[b] += share
    return total


@inline
def _keep_if_better(model: PairwiseModel, nodes: Nodes, depth: int, best: Indices, energy: float) -> float:
    """Score each variable's best label on the model itself, which has none of the messages' rounding."""
    live, starts, found = nodes.live[depth], model.node_start, model.constant
    for variable in range(len(best)):
        found += model.unary[starts[variable] + live[starts[variable]]]
    for edge in range(len(model.edges)):
        a, b = model.edges[edge, 0], model.edges[edge, 1]
        found += model.pairwise[model.edge_start[edge] + live[starts[a]] * model.sizes[b] + live[starts[b]]]
    if found < energy:
        for variable in range(len(best)):
            best[variable] = live[starts[variable]]
    return min(found, energy)


@inline
def _most_contested(nodes: Nodes, depth: int, conflicts: Energies) -> tuple[int, int]:
    """A variable with few labels and much conflict, or -1 if none is undecided; and how many are."""
    chosen, highest, undecided = -1, 0.0, 0
    for variable in range(len(conflicts)):
        count = nodes.live_counts[depth, variable]
        if count > 1 and conflicts[variable] > 0:
            undecided += 1
            score = conflicts[variable] / np.float64(count) ** _NARROWNESS
            if score > highest:
                chosen, highest = variable, score
    return chosen, undecided


@inline
def _branch(model: PairwiseModel, nodes: Nodes, depth: int, variable: int) -> None:
    copy_down(nodes, depth)
    nodes.live_counts[depth + 1, variable] = 1
    at, left, floor = model.node_start[variable], nodes.live_counts[depth, variable] - 1, np.inf
    nodes.live[depth, at], nodes.live_counts[depth, variable] = nodes.live[depth, at + left], left
    for i in range(left):
        floor = min(floor, nodes.beliefs[depth, at + nodes.live[depth, at + i]])
    nodes.bounds[depth] += floor - nodes.floors[depth, variable]
    nodes.floors[depth, variable] = floor
