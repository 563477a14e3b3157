"""The graph over parts, whose labels are candidates or "missing", and its weights (Kappes 2011, 3.12 to 3.29).

Nothing here knows what the features mean, or how many dimensions a candidate has.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from algorithms.arrays import Array
from algorithms.graphical import PairwiseModel, marginals, packed_model

_NODE_WEIGHT = 0.5
_MISSING_QUANTILE = 0.1
"""A missing part scores as a right candidate does that is this far down among the right ones."""
_MISSING_TARGET = 0.001
"""δ of equation 3.24."""
_BATCH, _ROUNDS = 8, 10
_RATE, _MOMENTUM, _MEMORY = 0.02, 0.9, 0.99
_TINY = 1e-8


@dataclass(frozen=True, slots=True)
class Terms:
    """The features of one picture's candidates. Higher is better."""

    nodes: Array
    """(parts, candidates, node features)"""
    edges: Array
    """(edges, candidates, candidates, edge features)"""
    is_used: Array
    """(parts, candidates): false where a part has fewer candidates."""


@dataclass(frozen=True, slots=True)
class Weights:
    """A candidate's energy is -Σ_k weight_k (feature_k - level_k). With a missing part it is -(the last weight)."""

    pairs: Array
    """(edges, 2): sorted pairs a < b."""
    nodes: Array
    """(parts, node features + 1)"""
    edges: Array
    """(edges, edge features + 1)"""
    node_levels: Array
    edge_levels: Array

    def model(self, terms: Terms) -> PairwiseModel:
        """Each part's last label is "missing"."""
        parts, count = terms.is_used.shape
        unary, pairwise = np.empty((parts, count + 1)), np.empty((len(self.pairs), count + 1, count + 1))
        unary[:], pairwise[:] = -self.nodes[:, -1:], -self.edges[:, -1:, None]
        unary[:, :-1] = np.where(terms.is_used, _energies(terms.nodes, self.nodes, self.node_levels), np.inf)
        pairwise[:, :-1, :-1] = _energies(terms.edges, self.edges, self.edge_levels)
        return packed_model(np.full(parts, count + 1), unary, self.pairs, pairwise)


type Sample = tuple[Terms, Array]
"""Terms, and their `soft_targets`."""


def complete_pairs(parts: int) -> Array:
    return np.column_stack(np.triu_indices(parts, 1))


def soft_targets(distances: Array, radius: float) -> Array:
    """(parts, candidates + 1) probabilities, from distances to the truth. NaN is a hidden part or no candidate."""
    nearness = np.nan_to_num(np.exp(-2 * (distances / radius) ** 2))
    targets = np.column_stack([nearness, np.full(len(nearness), _MISSING_TARGET)])
    return np.asarray(targets / targets.sum(axis=1, keepdims=True))


def heuristic_weights(pairs: Array, shares: Sequence[float], samples: Iterable[Sample]) -> Weights:
    """Equations 3.20 to 3.22: 0.5 for a node's first feature, and |V|/|E| times its share for each of an edge's."""
    nodes, edges = [], []
    for terms, targets in samples:
        best = targets[:, :-1].argmax(axis=1)
        is_found = targets.argmax(axis=1) == best
        nodes.append(np.where(is_found[:, None], terms.nodes[np.arange(len(best)), best], np.nan))
        chosen = terms.edges[np.arange(len(pairs)), best[pairs[:, 0]], best[pairs[:, 1]]]
        edges.append(np.where(is_found[pairs].all(axis=1)[:, None], chosen, np.nan))
    parts, features = nodes[0].shape
    node_weights = np.zeros((parts, features + 1))
    node_weights[:, 0] = _NODE_WEIGHT
    edge_weights = np.tile([*shares, 0.0], (len(pairs), 1)) * parts / max(len(pairs), 1)
    return Weights(pairs, node_weights, edge_weights, _levels(np.array(nodes)), _levels(np.array(edges)))


def learn_weights(
    start: Weights, draw: Callable[[], Sample], steps: int, progress: Callable[[int], None] = lambda _: None
) -> Weights:
    """Algorithm 3.1: climb Σ (target - belief) · feature, with loopy beliefs, by Adam on small batches of `draw()`.

    A feature's weight never falls below 0. The answer is the mean over the second half of the steps.
    """
    split = start.nodes.size
    flat = np.concatenate([start.nodes.ravel(), start.edges.ravel()])
    floor = np.concatenate([_floors(start.nodes), _floors(start.edges)])
    rates = np.full(len(flat), _RATE)
    rates[split:] *= min(1, np.sqrt(len(start.nodes) / max(len(start.pairs), 1)))

    def unpacked(values: Array) -> Weights:
        nodes, edges = values[:split].reshape(start.nodes.shape), values[split:].reshape(start.edges.shape)
        return replace(start, nodes=nodes, edges=edges)

    mean, square, average = np.zeros_like(flat), np.zeros_like(flat), flat
    for step in range(1, steps + 1):
        slope = np.mean([_gradient(unpacked(flat), *draw()) for _ in range(_BATCH)], axis=0)
        mean += (1 - _MOMENTUM) * (slope - mean)
        square += (1 - _MEMORY) * (slope**2 - square)
        flat = np.maximum(flat + rates * mean / (np.sqrt(square / (1 - _MEMORY**step)) + _TINY), floor)
        average = average + (flat - average) / max(step - steps // 2, 1)
        progress(step)
    return unpacked(average)


def _energies(features: Array, weights: Array, levels: Array) -> Array:
    slopes = weights[:, :-1]
    rows = features.reshape(len(features), int(np.prod(features.shape[1:-1])), slopes.shape[1])
    energies = (slopes * levels).sum(axis=1)[:, None, None] - rows @ slopes[:, :, None].astype(rows.dtype)
    return np.asarray(energies.reshape(features.shape[:-1]))


def _levels(right: Array) -> Array:
    """From (samples, factors, features), with NaN where no candidate was right."""
    if not right.size:
        return np.zeros(right.shape[1:])
    return np.asarray(np.nanquantile(np.where(np.isnan(right).all(axis=0), 0, right), _MISSING_QUANTILE, axis=0), float)


def _floors(weights: Array) -> Array:
    floors = np.zeros_like(weights)
    floors[:, -1] = -np.inf
    return floors.ravel()


def _gradient(weights: Weights, terms: Terms, targets: Array) -> Array:
    beliefs = marginals(weights.model(terms), "loopy", rounds=_ROUNDS)
    first, second = weights.pairs.T
    edge_targets = targets[first, :, None] * targets[second, None, :]
    node_errors = (targets - beliefs.nodes.reshape(targets.shape))[:, :-1]
    edge_errors = (edge_targets - beliefs.edges.reshape(edge_targets.shape))[:, :-1, :-1]
    return np.concatenate(
        [_slopes(node_errors, terms.nodes, weights.node_levels), _slopes(edge_errors, terms.edges, weights.edge_levels)]
    )


def _slopes(errors: Array, features: Array, levels: Array) -> Array:
    """Targets and beliefs both sum to 1, so the error on "missing" is minus the sum of the others."""
    rows = errors.reshape(len(errors), 1, int(np.prod(errors.shape[1:])))
    total = rows.sum(axis=2)
    moments = (rows.astype(features.dtype) @ features.reshape(len(rows), rows.shape[2], levels.shape[1]))[:, 0]
    return np.column_stack([moments - total * levels, -total]).ravel()
