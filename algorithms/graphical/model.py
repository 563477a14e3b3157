"""A pairwise model, packed into a few flat arrays that kernels can read."""

from collections.abc import Iterable, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from algorithms.arrays import Array
from algorithms.errors import ModelError

Energies = NDArray[np.float64]
Indices = NDArray[np.int64]
type Edge = tuple[int, int]

LARGEST_ENERGY = 1e100
"""Finite energies stay below this, so that no sum of them overflows."""


class PairwiseModel(NamedTuple):
    """J(x) = constant + Σ U_a(x_a) + Σ P_ab(x_a, x_b), to be minimised. An energy of +inf forbids its labels.

    Make one with `pairwise_model`. It is a named tuple so that a kernel can take it whole. No solver changes it.
    """

    sizes: Indices
    """(variables,) label counts."""
    node_start: Indices
    """(variables + 1,) where each variable's energies begin in `unary`."""
    unary: Energies
    edges: Indices
    """(edges, 2): distinct pairs a < b, sorted."""
    edge_start: Indices
    """(edges + 1,) where each edge's table begins in `pairwise`."""
    pairwise: Energies
    """Each table by rows, with one row for each label of a."""
    constant: float

    def node(self, variable: int) -> Energies:
        return self.unary[self.node_start[variable] : self.node_start[variable + 1]]

    def table(self, edge: int) -> Energies:
        return self.pairwise[self.edge_start[edge] : self.edge_start[edge + 1]].reshape(self.sizes[self.edges[edge]])

    def cheapest_labels(self, costs: Energies | None = None) -> Indices:
        """Each variable's label of least unary energy, or of least of these costs, which are laid out likewise."""
        costs, starts = self.unary if costs is None else costs, self.node_start[:-1]
        cheapest = np.flatnonzero(costs == np.repeat(np.minimum.reduceat(costs, starts), self.sizes))
        labels: Indices = cheapest[np.searchsorted(cheapest, starts)] - starts
        return labels

    def energy(self, labels: ArrayLike) -> float:
        chosen = np.asarray(labels)
        if chosen.shape != self.sizes.shape or chosen.dtype.kind not in "iu" or not _within(chosen, self.sizes):
            raise ModelError(f"give one label for each of the {len(self.sizes)} variables, from 0 to below its count")
        first, second = self.edges[:, 0], self.edges[:, 1]
        entries = self.edge_start[:-1] + chosen[first] * self.sizes[second] + chosen[second]
        terms = np.concatenate([self.unary[self.node_start[:-1] + chosen], self.pairwise[entries]])
        return self.constant + float(np.add.reduce(terms))


def pairwise_model(
    unaries: Iterable[ArrayLike],
    tables: Mapping[Edge, ArrayLike] | Iterable[tuple[Edge, ArrayLike]] = (),
    constant: float = 0.0,
) -> PairwiseModel:
    """A checked model from each variable's energies and a table for each (a, b). Tables on the same pair add up."""
    nodes = [np.asarray(unary, np.float64) for unary in unaries]
    if not nodes or any(node.ndim != 1 or node.size == 0 for node in nodes):
        raise ModelError("a model needs at least one variable, and each needs a list of at least one energy")
    merged: dict[Edge, Array] = {}
    for (a, b), given in tables.items() if isinstance(tables, Mapping) else tables:
        table = np.asarray(given, np.float64)
        if a == b or not (0 <= a < len(nodes) and 0 <= b < len(nodes)):
            raise ModelError(f"edge ({a}, {b}) must join two different variables from 0 to {len(nodes) - 1}")
        if table.shape != (shape := (len(nodes[a]), len(nodes[b]))):
            raise ModelError(f"the table of edge ({a}, {b}) must have shape {shape}, not {table.shape}")
        edge, table = ((a, b), table) if a < b else ((b, a), table.T)
        merged[edge] = merged[edge] + table if edge in merged else table
    edges = sorted(merged)
    return packed_model(
        [len(node) for node in nodes],
        np.concatenate(nodes),
        edges,
        np.concatenate([np.empty(0), *(merged[edge].ravel() for edge in edges)]),
        constant,
    )


def packed_model(
    sizes: ArrayLike, unary: ArrayLike, edges: ArrayLike, pairwise: ArrayLike, constant: float = 0.0
) -> PairwiseModel:
    """A checked model from arrays that are laid out as its fields are. It runs no Python for each edge."""
    counts, pairs = np.array(sizes, np.int64), np.array(edges, np.int64, order="C").reshape(-1, 2)
    if counts.ndim != 1 or counts.size == 0 or counts.min() < 1:
        raise ModelError("a model needs at least one variable, and each needs at least one label")
    first, second = pairs.T
    is_sorted = (np.diff(first * len(counts) + second) > 0).all()
    if not (is_sorted and _within(first, second) and _within(second, len(counts))):
        raise ModelError(f"edges must be distinct, sorted pairs a < b of variables below {len(counts)}")
    node_start, edge_start = _starts(counts), _starts(counts[first] * counts[second])
    if not abs(constant) < LARGEST_ENERGY and constant != np.inf:
        raise ModelError(f"the constant must be an energy, not {constant}")
    return PairwiseModel(
        counts,
        node_start,
        _energies("unary", unary, node_start[-1]),
        pairs,
        edge_start,
        _energies("pairwise", pairwise, edge_start[-1]),
        float(constant),
    )


def _within(values: Array, limits: Array | int) -> bool:
    return not np.count_nonzero((values < 0) | (values >= limits))


def _starts(lengths: Indices) -> Indices:
    return np.concatenate([np.zeros(1, np.int64), np.cumsum(lengths)])


def _energies(name: str, given: ArrayLike, length: int) -> Energies:
    values = np.require(given, np.float64, ["C", "W"]).ravel()  # To numba, a read-only array is another type.
    if len(values) != length:
        raise ModelError(f"the label counts call for {length} {name} energies, not {len(values)}")
    if not ((values > -LARGEST_ENERGY) & ((values < LARGEST_ENERGY) | (values == np.inf))).all():
        raise ModelError(f"{name} energies must be +inf or within ±{LARGEST_ENERGY:g}, and never NaN or -inf")
    return values
