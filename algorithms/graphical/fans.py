"""Dual decomposition into k-fans (Kappes 2011, section 4.3.4)."""

from typing import NamedTuple

import numpy as np

from algorithms.graphical.branching.local_search import LocalSearch
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import Energies, Indices, PairwiseModel, packed_model
from algorithms.graphical.search.best_first import search
from algorithms.graphical.search.ordering import Ordering, ordering
from algorithms.graphical.solution import Solution
from algorithms.graphical.structure import Adjacency, adjacency
from algorithms.parameters import number, whole_number

_GROWTH, _DECAY = 1.2, 0.98
"""Of the rise that a step aims for, after a round with and without a better bound."""
_STALLED = 1e-4
"""The share of the remaining gap below which a rise is not worth aiming for."""
_POLISH_EVERY = 16
"""Rounds between local searches. The fans' own labellings are poor where the relaxation is loose, or has ties."""
_POLISHING_PASSES = 16
"""How many times a local search may read the whole model."""
_LARGEST_COUNT = 10**9
_MOST_SMOOTHING = 0.99
_ROUNDING = 4 * np.finfo(np.float64).eps


def fans(model: PairwiseModel, budget: Budget, *, size: int = 3, rounds: int = 2000) -> Solution:
    """Algorithm 4.10. Fans of `size` 1 approach the LP bound, larger ones are tighter, and one fan of all is A*."""
    return smoothed_fans(model, budget, size=size, rounds=rounds, smoothing=0.0)


def smoothed_fans(
    model: PairwiseModel, budget: Budget, *, size: int = 3, rounds: int = 2000, smoothing: float = 0.7
) -> Solution:
    """Algorithm 4.11: step along ζ ← smoothing ζ + (1 - smoothing) s, where s is the projected subgradient.

    The step is Polyak's, rise / ‖s‖². The rise starts as the gap, and follows the success of the steps.
    """
    count, graph = len(model.sizes), adjacency(model)
    size = min(whole_number("size", size, 1, _LARGEST_COUNT), count)
    rounds = whole_number("rounds", rounds, 1, _LARGEST_COUNT)
    smoothing = number("smoothing", smoothing, 0, _MOST_SMOOTHING)
    best, parts = Solution.of(model, model.cheapest_labels()), []
    for first in range(0, count, size):
        if first and budget.is_spent:
            return best
        parts.append(_fan(model, graph, np.arange(first, first + size) % count))
    dual, local_search = _Decomposition(model, parts), LocalSearch(model)
    rise, direction = np.inf, None
    for done in range(rounds):
        if (solved := dual.solve(budget)) is None:
            break
        answer, chosen = solved
        if done % _POLISH_EVERY == 0 and not answer.is_final:
            polished = local_search.improve(answer.labels, _POLISHING_PASSES * len(model.pairwise))
            answer = answer.improved_by(Solution.of(model, polished))
        has_risen = answer.lower_bound > best.lower_bound
        best = best.improved_by(answer)
        if best.is_final or budget.is_spent:
            break
        gap = best.energy - best.lower_bound if best.energy < np.inf else dual.spread
        rise = min(gap, rise * (_GROWTH if has_risen else _DECAY))
        subgradient = dual.disagreement(chosen)
        if rise <= _STALLED * gap or not subgradient.any():
            break
        direction = subgradient if direction is None else smoothing * direction + (1 - smoothing) * subgradient
        dual.move(direction, rise / float(subgradient @ subgradient))
    return best


class _Fan(NamedTuple):
    model: PairwiseModel
    order: Ordering
    variables: Indices
    """The whole model's number for each."""
    inner: Indices
    entries: Indices
    """Where each of its energies lies in the whole model's `unary` followed by its `pairwise`."""


class _Decomposition:
    """Fans whose energies add up to the model's (equation 4.128). All of them are views of one vector of shares."""

    def __init__(self, model: PairwiseModel, parts: list[_Fan]) -> None:
        self._model = model
        self._entries = np.concatenate([fan.entries for fan in parts])
        self._sharers = np.bincount(self._entries)
        energies = np.concatenate([model.unary, model.pairwise])
        self._shares = (energies / self._sharers)[self._entries]
        self._starts = np.cumsum([0, *(len(fan.entries) for fan in parts[:-1])])
        self._fans = []
        for fan, shares in zip(parts, np.split(self._shares, self._starts[1:]), strict=True):
            unary, pairwise = np.split(shares, [len(fan.model.unary)])
            self._fans.append(fan._replace(model=fan.model._replace(unary=unary, pairwise=pairwise)))
        self._travelled = 0.0
        finite = energies[energies < np.inf]
        self.spread = (float(np.ptp(finite)) if finite.size else 0.0) or 1.0
        """Stands in for the gap until an allowed labelling is known."""

    def solve(self, budget: Budget) -> tuple[Solution, Indices] | None:
        """The fans' summed bounds with their best labelling, and the shares that they chose. None if cut short."""
        model, bound, chosen = self._model, self._model.constant, []
        joined = np.empty_like(model.sizes)  # Each variable as its own fan labels it.
        candidates = [joined]
        for fan, start in zip(self._fans, self._starts, strict=True):
            if start and budget.is_spent:
                return None
            found = search(fan.model, fan.order, 1, budget)
            own = found.labels[0]
            bound += min(found.energies[0], found.frontier)
            chosen.append(start + _chosen_entries(fan.model, own))
            joined[fan.variables[fan.inner]] = own[fan.inner]
            if len(own) == len(joined):
                candidates.append(own)
        entries = np.concatenate(chosen)
        # After huge steps, the shares no longer add up exactly.
        bound -= float(_ROUNDING * self._travelled * len(entries))
        return Solution.of(model, min(candidates, key=model.energy), bound), entries

    def disagreement(self, chosen: Indices) -> Energies:
        """Each fan's indicators minus their mean over the fans that share them, so that a step keeps the sum."""
        votes = np.bincount(self._entries[chosen], minlength=len(self._sharers))
        subgradient: Energies = (-votes / self._sharers)[self._entries]
        subgradient[chosen] += 1
        return subgradient

    def move(self, direction: Energies, step: float) -> None:
        self._shares += step * direction
        self._travelled += step


def _fan(model: PairwiseModel, graph: Adjacency, inner: Indices) -> _Fan:
    """The inner variables, their edges and their neighbours. With the inner ones fixed first, the bound is exact."""
    edges = np.unique(graph.edges[_spans(graph.start, inner)])
    variables = np.union1d(inner, model.edges[edges])
    nodes, tables = _spans(model.node_start, variables), _spans(model.edge_start, edges)
    pairs = variables.searchsorted(model.edges[edges])
    part = packed_model(model.sizes[variables], model.unary[nodes], pairs, model.pairwise[tables])
    order = ordering(part, np.isin(variables, inner, invert=True).argsort(kind="stable"))
    return _Fan(part, order, variables, order.variables[: len(inner)], np.append(nodes, len(model.unary) + tables))


def _spans(starts: Indices, which: Indices) -> Indices:
    """The ranges from starts[i] to starts[i + 1], joined."""
    lengths = starts[which + 1] - starts[which]
    spans: Indices = np.arange(lengths.sum()) + np.repeat(starts[which + 1] - lengths.cumsum(), lengths)
    return spans


def _chosen_entries(model: PairwiseModel, labels: Indices) -> Indices:
    first, second = model.edges.T
    pairs = model.edge_start[:-1] + labels[first] * model.sizes[second] + labels[second]
    return np.concatenate([model.node_start[:-1] + labels, len(model.unary) + pairs])
