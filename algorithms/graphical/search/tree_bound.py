"""What the rest of a labelling costs at least, once its first `depth` labels are fixed."""

import numpy as np

from algorithms.graphical.model import Energies, Indices
from algorithms.graphical.search.ordering import Ordering
from algorithms.jit import inline


@inline
def bound_children(
    order: Ordering, unary: Energies, tables: Energies, labels: Indices, depth: int, cutoff: float,
    beliefs: Energies, least: Energies, tree_link: Indices, message: Energies,
) -> tuple[float, bool]:  # fmt: skip
    """Label i of variable k = `depth` is bounded by the returned offset plus its belief. Also says if that is exact.

    Each free variable keeps the edge to its first free neighbour. On a complete graph, after equation 4.75:

        C_j(x) = U_j(x) + Σ_{a<k} P_aj(v_a, x)
        f(v + i) = g(v) + C_k(i) + Σ_{j>k} min_x [C_j(x) + P_kj(i, x)]

    Labels that cannot lead below `cutoff` are left out.
    """
    starts, count = order.node_start, len(labels)
    offset, is_exact = energy_of_first(order, unary, tables, labels, depth)[0], True
    slack = cutoff - offset
    for variable in range(depth, count):
        belief, own = beliefs[starts[variable] : starts[variable + 1]], unary[starts[variable] :]
        for label in range(len(belief)):
            belief[label] = own[label]
        link, end = order.link_start[variable], order.link_start[variable + 1]
        while link < end and order.earlier[link] < depth:
            _add_column(order, tables, link, labels, belief)
            link += 1
        tree_link[variable] = link if link < end else -1
        is_exact &= end - link <= 1
        least[variable] = belief[_best_label(belief)]
        slack -= least[variable]
        if least[variable] == np.inf:
            return np.inf, False
    if slack <= 0:  # No unary minimum can be lowered by an edge.
        return np.inf, False

    for variable in range(count - 1, depth, -1):
        belief, link = beliefs[starts[variable] : starts[variable + 1]], tree_link[variable]
        if link < 0:
            offset += belief[_best_label(belief)]
            continue
        parent = beliefs[starts[order.earlier[link]] : starts[order.earlier[link] + 1]]
        least[order.earlier[link]] += least[variable]  # Its belief now covers this variable too.
        columns = len(parent)
        for column in range(columns):
            message[column] = np.inf
        for label in range(len(belief)):
            cost = belief[label]
            if cost - least[variable] < slack:
                first = np.uint64(order.table_start[link] + label * columns)  # Unsigned, so that the loop vectorises.
                for column in range(columns):
                    message[column] = min(message[column], cost + tables[first + np.uint64(column)])
        for column in range(columns):
            parent[column] += message[column]
    return offset, is_exact


@inline
def complete_greedily(order: Ordering, tables: Energies, labels: Indices, depth: int, beliefs: Energies) -> None:
    """Give each free variable its best label, given those before it. It uses up the beliefs of `bound_children`."""
    for variable in range(depth, len(labels)):
        belief = beliefs[order.node_start[variable] : order.node_start[variable + 1]]
        for link in range(order.link_start[variable], order.link_start[variable + 1]):
            if order.earlier[link] >= depth:
                _add_column(order, tables, link, labels, belief)
        labels[variable] = _best_label(belief)


@inline
def energy_of_first(
    order: Ordering, unary: Energies, tables: Energies, labels: Indices, depth: int
) -> tuple[float, float]:
    """The energy among the first variables, and the sum of its terms' magnitudes."""
    starts, energy, negative = order.node_start, 0.0, 0.0
    for variable in range(depth):
        own = unary[starts[variable] + labels[variable]]
        energy += own
        negative += min(own, 0.0)
        for link in range(order.link_start[variable], order.link_start[variable + 1]):
            earlier = order.earlier[link]
            columns = starts[earlier + 1] - starts[earlier]
            energy += tables[order.table_start[link] + labels[variable] * columns + labels[earlier]]
    return energy, energy - 2 * negative


@inline
def _add_column(order: Ordering, tables: Energies, link: int, labels: Indices, belief: Energies) -> None:
    earlier = order.earlier[link]
    first = order.table_start[link] + labels[earlier]
    columns = order.node_start[earlier + 1] - order.node_start[earlier]
    for label in range(len(belief)):
        belief[label] += tables[np.uint64(first + label * columns)]


@inline
def _best_label(belief: Energies) -> int:
    best, least = 0, np.inf
    for label in range(len(belief)):
        if belief[label] < least:
            best, least = label, belief[label]
    return best
