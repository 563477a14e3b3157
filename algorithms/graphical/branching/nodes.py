"""The nodes on the search's current path, one row for each depth.

A node is the model on fewer labels, reparametrised by messages m that leave every labelling's energy as it was:

    belief_a(x) = U_a(x) + Σ_b m_ba(x)        residual_ab(x, y) = P_ab(x, y) - m_ba(x) - m_ab(y) ≥ 0

So constant + Σ_a min belief_a is a lower bound, and a label whose belief lifts it to the best known energy is dropped.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.jit import inline

Offsets = NDArray[np.uint32]
"""Unsigned, so that a kernel that indexes with them has no negative index to check for."""


class Nodes(NamedTuple):
    beliefs: Energies
    """(depths, labels), laid out as the model's `unary`."""
    messages: Energies
    """(depths, messages). For each edge, the one to its first variable and then the one to its second."""
    floors: Energies
    """(depths, variables): the least belief of a live label."""
    live: Offsets
    """(depths, labels): each variable's remaining labels come first in its stretch."""
    live_counts: Offsets
    """(depths, variables)."""
    open_edges: Offsets
    """(depths, edges): first those whose residual may be above zero."""
    open_counts: Indices
    """(depths,)."""
    bounds: Energies
    """(depths,)."""
    sweep_due: Indices
    """(depths,): the search's total work at which the node is worth another sweep."""
    message_start: Indices
    """(edges + 1,)."""


def empty_nodes(model: PairwiseModel, memory: int) -> Nodes:
    """Room for the root, and for as many nodes below it as fit in `memory` bytes."""
    variables, labels, edges = len(model.sizes), len(model.unary), len(model.edges)
    message_start = np.zeros(edges + 1, np.int64)
    message_start[1:] = model.sizes[model.edges].cumsum()[1::2]
    messages = int(message_start[-1])
    node_bytes = np.dtype(np.float64).itemsize * (labels + messages + variables)
    node_bytes += np.dtype(np.uint32).itemsize * (labels + variables + edges)
    depths = 1 + min(variables, max(memory, 0) // node_bytes)
    return Nodes(
        np.empty((depths, labels)),
        np.empty((depths, messages)),
        np.empty((depths, variables)),
        np.empty((depths, labels), np.uint32),
        np.empty((depths, variables), np.uint32),
        np.empty((depths, edges), np.uint32),
        np.empty(depths, np.int64),
        np.empty(depths),
        np.empty(depths, np.int64),
        message_start,
    )


@inline
def start_root(model: PairwiseModel, nodes: Nodes) -> None:
    """With no messages yet, so its residuals may be negative and it has no bound until its first sweep."""
    for variable in range(len(model.sizes)):
        start = model.node_start[variable]
        nodes.live_counts[0, variable], nodes.floors[0, variable] = model.sizes[variable], 0.0
        for label in range(model.sizes[variable]):
            nodes.live[0, start + label], nodes.beliefs[0, start + label] = label, model.unary[start + label]
    for entry in range(nodes.messages.shape[1]):
        nodes.messages[0, entry] = 0.0
    for edge in range(len(model.edges)):
        nodes.open_edges[0, edge] = edge
    nodes.open_counts[0], nodes.bounds[0], nodes.sweep_due[0] = len(model.edges), -np.inf, 0


@inline
def copy_down(nodes: Nodes, depth: int) -> None:
    _copy_row(nodes.beliefs, depth)
    _copy_row(nodes.messages, depth)
    _copy_row(nodes.floors, depth)
    _copy_row(nodes.live, depth)
    _copy_row(nodes.live_counts, depth)
    _copy_row(nodes.open_edges, depth)
    nodes.open_counts[depth + 1], nodes.bounds[depth + 1] = nodes.open_counts[depth], nodes.bounds[depth]
    nodes.sweep_due[depth + 1] = 0


@inline
def _copy_row(rows: Energies | Offsets, depth: int) -> None:
    source, target = rows[depth], rows[depth + 1]
    for column in range(len(source)):  # A slice assignment takes seconds to compile.
        target[column] = source[column]
