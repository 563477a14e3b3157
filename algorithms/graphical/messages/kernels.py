"""The message update of Kappes (2011), section 4.3.3, and what is read from the messages.

Everything is an energy. With edge appearance probabilities ρ, which are 1 in plain belief propagation,

    B_a = U_a + Σ_c ρ_ca m_{c→a}        m_{a→b}(y) = min_x [P_ab(x, y) / ρ_ab + B_a(x) - m_{b→a}(x)]

Sum-product takes the soft minimum -ln Σ exp(-·) instead. A message is infinite only where a label is impossible.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algorithms.graphical.messages.minima import minimum, normalise, soft_minimum, weigh
from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.graphical.structure import Adjacency
from algorithms.jit import inline, kernel

_SMALLEST_TRUSTED = 1e-110
"""What `weigh` flushed to 0, about 1e-130 a term, cannot show in a sum of this size."""
_ROUNDING = 2e-15
"""The share of each message that a bound gives up. Huge messages round the energies that are added to them away."""
_LARGEST_MESSAGE = 1e150
"""Messages can grow without end round a cycle of hard constraints, and an overflow would forbid a possible label."""


class Wiring(NamedTuple):
    """Edge e = (a, b) has two arcs: 2e from a to b, and 2e + 1 back."""

    model: PairwiseModel
    graph: Adjacency
    arc_start: Indices
    """(arcs + 1,) where each message begins."""
    appearance: Energies
    """(edges,) the probability that each edge is in a random rooted tree."""
    upward: Energies
    """(arcs,) the probability that each arc leads from a child to its parent in that tree."""
    is_soft: bool
    factors: Energies
    """For sum-product, exp(floor - P / appearance), laid out as `pairwise`."""
    floors: Energies
    """For sum-product, (edges,) the least P / appearance."""


@kernel
def exponentiate(wiring: Wiring, edges: Indices) -> None:
    """Fill in the factors, so that a round of sum-product needs no exp for each table entry."""
    for edge in edges:
        begin, end = wiring.model.edge_start[edge], wiring.model.edge_start[edge + 1]
        least = weigh(wiring.model.pairwise[begin:end], wiring.factors[begin:end], 1 / wiring.appearance[edge])
        wiring.floors[edge] = least


@kernel
def send(
    wiring: Wiring, variables: Indices, is_open: NDArray[np.bool_], old: Energies, new: Energies, damping: float
) -> tuple[float, float]:
    """Send from each variable in turn along its open arcs. `new` may be `old`.

    Gives the largest change, and these variables' share of a bound. Whatever the messages are, J is the mean over
    rooted trees of B_root + Σ (B_child,parent - B_parent). Eliminating the child from such a term leaves the fresh
    message less the old one, so the sum of their minima bounds min J, or -ln Z, from below.
    """
    model, graph, arc_start = wiring.model, wiring.graph, wiring.arc_start
    widest = _widest(wiring, variables)
    belief, cavity, weights, fresh = np.empty(widest), np.empty(widest), np.empty(widest), np.empty(widest)
    change = bound = 0.0
    for source in variables:
        size = model.sizes[source]
        _believe(wiring, old, source, belief)
        root_share = 1.0
        for slot in range(graph.start[source], graph.start[source + 1]):
            target, edge = graph.neighbours[slot], graph.edges[slot]
            arc = 2 * edge + (source > target)
            if not is_open[arc]:
                continue
            begin, end = arc_start[arc], arc_start[arc + 1]
            _exclude(belief, old[arc_start[arc ^ 1] :], cavity[:size])
            _eliminate(wiring, edge, source < target, cavity[:size], weights, fresh[: end - begin])
            moved, rise, largest = _blend(fresh[: end - begin], old[begin:end], new[begin:end], damping)
            change = max(change, moved)
            bound += _share(wiring.upward[arc], rise) - _ROUNDING * largest
            root_share -= wiring.upward[arc]
        bound += _share(root_share, soft_minimum(belief[:size]) if wiring.is_soft else minimum(belief[:size]))
    return change, bound


@inline
def _eliminate(
    wiring: Wiring, edge: int, is_forward: bool, cavity: Energies, weights: Energies, fresh: Energies
) -> None:
    """fresh(y) = the minimum, or soft minimum, over x of P(x, y) / ρ + cavity(x)."""
    begin, scale = wiring.model.edge_start[edge], 1 / wiring.appearance[edge]
    table, sources, targets = wiring.model.pairwise[begin:], len(cavity), len(fresh)
    source_step, target_step = (targets, 1) if is_forward else (1, sources)
    floor = 0.0
    if wiring.is_soft:
        floor = weigh(cavity, weights, 1.0) + wiring.floors[edge]
        _multiply(wiring.factors[begin:], is_forward, weights[:sources], fresh)
    for y in range(targets):
        if wiring.is_soft and fresh[y] > _SMALLEST_TRUSTED:
            fresh[y] = floor - np.log(fresh[y])
            continue
        least = np.inf
        for x in range(sources):
            weights[x] = scale * table[np.uint64(x * source_step + y * target_step)] + cavity[x]
            least = min(least, weights[x])
        fresh[y] = soft_minimum(weights[:sources]) if wiring.is_soft else least


@inline
def _multiply(factors: Energies, is_forward: bool, weights: Energies, sums: Energies) -> None:
    """sums = weights × factors, or factors × weights. Unsigned indices let the loops vectorise."""
    if is_forward:
        for y in range(len(sums)):
            sums[y] = 0.0
        for x in range(len(weights)):
            weight = weights[x]
            for y in range(len(sums) if weight else 0):
                sums[y] += weight * factors[np.uint64(x * len(sums) + y)]
    else:
        for y in range(len(sums)):
            total = 0.0
            for x in range(len(weights)):
                total += weights[x] * factors[np.uint64(y * len(weights) + x)]
            sums[y] = total


@inline
def _blend(fresh: Energies, old: Energies, new: Energies, damping: float) -> tuple[float, float, float]:
    """Normalise and damp. Gives the largest undamped change, the least of fresh - old, and the largest finite old."""
    least, change, rise, largest = minimum(fresh), 0.0, np.inf, 0.0
    for y in range(len(fresh)):
        if old[y] == np.inf:
            new[y] = np.inf
            continue
        largest = max(largest, old[y])
        if fresh[y] == np.inf:
            new[y] = change = np.inf
        else:
            message = min(fresh[y] - least, _LARGEST_MESSAGE)
            change, rise = max(change, abs(message - old[y])), min(rise, fresh[y] - old[y])
            new[y] = (1 - damping) * message + damping * old[y]
    return change, rise, largest


@kernel
def decode(wiring: Wiring, variables: Indices, messages: Energies, labels: Indices) -> float:
    """Label each variable given those labelled so far (not -1), so tied optima never mix. Gives the energy added."""
    model, graph = wiring.model, wiring.graph
    widest = _widest(wiring, variables)
    exact, ahead = np.empty(widest), np.empty(widest)
    energy = 0.0
    for variable in variables:
        size = model.sizes[variable]
        for x in range(size):
            exact[x], ahead[x] = model.unary[model.node_start[variable] + x], 0.0
        for slot in range(graph.start[variable], graph.start[variable + 1]):
            other, edge = graph.neighbours[slot], graph.edges[slot]
            if labels[other] < 0:
                begin = wiring.arc_start[2 * edge + (other > variable)]
                for x in range(size):
                    ahead[x] += wiring.appearance[edge] * messages[begin + x]
            else:
                offset, step = (labels[other] * size, 1) if other < variable else (labels[other], model.sizes[other])
                for x in range(size):
                    exact[x] += model.pairwise[model.edge_start[edge] + offset + x * step]
        best = 0
        for x in range(size):
            if exact[x] + ahead[x] < exact[best] + ahead[best]:
                best = x
        labels[variable] = best
        energy += exact[best]
    return energy


@kernel
def node_marginals(wiring: Wiring, variables: Indices, messages: Energies, beliefs: Energies, nodes: Energies) -> float:
    """Fill in B_a and its probabilities. Gives the variables' share of the Bethe free energy, +inf if there is none."""
    free_energy = 0.0
    for variable in variables:
        begin, end = wiring.model.node_start[variable], wiring.model.node_start[variable + 1]
        _believe(wiring, messages, variable, beliefs[begin:end])
        degree = wiring.graph.start[variable + 1] - wiring.graph.start[variable]
        free_energy += _share(1.0 - degree, normalise(beliefs[begin:end], nodes[begin:end]))
    return free_energy


@kernel
def edge_marginals(wiring: Wiring, edges: Indices, messages: Energies, beliefs: Energies, pairs: Energies) -> float:
    """Fill in the probabilities of B_ab = P/ρ + (B_a - m_{b→a}) + (B_b - m_{a→b}). Gives the edges' share likewise."""
    model, free_energy = wiring.model, 0.0
    for edge in edges:
        a, b = model.edges[edge, 0], model.edges[edge, 1]
        rows, columns = np.empty(model.sizes[a]), np.empty(model.sizes[b])
        _exclude(beliefs[model.node_start[a] :], messages[wiring.arc_start[2 * edge + 1] :], rows)
        _exclude(beliefs[model.node_start[b] :], messages[wiring.arc_start[2 * edge] :], columns)
        begin, end, scale = model.edge_start[edge], model.edge_start[edge + 1], 1 / wiring.appearance[edge]
        table, joint = model.pairwise[begin:end], pairs[begin:end]
        for x in range(len(rows)):
            for y in range(len(columns)):
                entry = np.uint64(x * len(columns) + y)
                joint[entry] = scale * table[entry] + rows[x] + columns[y]
        free_energy += normalise(joint, joint)
    return free_energy


@inline
def _widest(wiring: Wiring, variables: Indices) -> int:
    """The most labels among the variables and their neighbours."""
    widest = 0
    for variable in variables:
        widest = max(widest, wiring.model.sizes[variable])
        for slot in range(wiring.graph.start[variable], wiring.graph.start[variable + 1]):
            widest = max(widest, wiring.model.sizes[wiring.graph.neighbours[slot]])
    return widest


@inline
def _believe(wiring: Wiring, messages: Energies, variable: int, belief: Energies) -> None:
    model, graph = wiring.model, wiring.graph
    size, begin = model.sizes[variable], model.node_start[variable]
    for x in range(size):
        belief[x] = model.unary[np.uint64(begin + x)]
    for slot in range(graph.start[variable], graph.start[variable + 1]):
        edge = graph.edges[slot]
        begin, share = wiring.arc_start[2 * edge + (graph.neighbours[slot] > variable)], wiring.appearance[edge]
        for x in range(size):
            belief[x] += share * messages[np.uint64(begin + x)]


@inline
def _exclude(belief: Energies, message: Energies, cavity: Energies) -> None:
    """An impossible label stays impossible, where ∞ - ∞ would be NaN."""
    for x in range(len(cavity)):
        cavity[x] = np.inf if belief[x] == np.inf else belief[x] - message[x]


@inline
def _share(weight: float, energy: float) -> float:
    """An infinite term proves that every labelling is forbidden, whatever its weight."""
    return np.inf if energy == np.inf else weight * energy
