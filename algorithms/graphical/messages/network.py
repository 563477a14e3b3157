"""A model's messages, and the kernels run over them a slice at a time."""

from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.messages import kernels
from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.graphical.solution import Marginals
from algorithms.graphical.structure import adjacency, breadth_first

NO_PROBABILITIES = "every labelling has infinite energy, so the model has no probabilities"

_SLICE_ENTRIES = 2_000_000
"""Table entries that a kernel reads in a few milliseconds."""
_ARC_ENTRIES = 100
"""What an arc costs besides its table."""


class Network:
    def __init__(self, model: PairwiseModel, *, is_soft: bool, is_reweighted: bool = False) -> None:
        graph = adjacency(model)
        order, _ = breadth_first(graph)
        sources, targets = model.edges.ravel(), model.edges[:, ::-1].ravel()
        rank = np.empty_like(order)
        rank[order] = np.arange(len(order))
        self.is_upward: NDArray[np.bool_] = rank[targets] < rank[sources]
        """Whether each arc leads to a variable that is decoded earlier."""
        upward = _upward_shares(sources, self.is_upward, len(order))
        self.wiring = kernels.Wiring(
            model,
            graph,
            arc_start=np.concatenate([[0], np.cumsum(model.sizes[targets])]),
            appearance=upward[::2] + upward[1::2] if is_reweighted else np.ones(len(model.edges)),
            upward=upward,
            is_soft=is_soft,
            factors=np.empty(len(model.pairwise) if is_soft else 0),
            floors=np.empty(len(model.edges)),
        )
        self.messages: Energies = np.zeros(self.wiring.arc_start[-1])

        work = np.diff(model.edge_start) + _ARC_ENTRIES
        self.slices = _slices(order, np.bincount(sources, work.repeat(2), len(order))[order])
        """The variables in breadth-first order."""
        self._edge_slices = _slices(np.arange(len(work)), work)
        if is_soft:
            for edges in self._edge_slices:
                kernels.exponentiate(self.wiring, edges)

    def send(
        self, slices: list[Indices], is_open: NDArray[np.bool_], into: Energies, damping: float, budget: Budget
    ) -> tuple[float, float] | None:
        """The largest change and the bound of `kernels.send`, or None if the time ran out."""
        change, bound = 0.0, self.wiring.model.constant
        for variables in slices:
            if budget.is_spent:
                return None
            moved, share = kernels.send(self.wiring, variables, is_open, self.messages, into, damping)
            change, bound = max(change, moved), bound + share
        return change, bound

    def decode(self) -> tuple[float, Indices]:
        """An energy, less the model's constant, and its labels."""
        labels = np.full(len(self.wiring.model.sizes), -1, np.int64)
        return sum(kernels.decode(self.wiring, variables, self.messages, labels) for variables in self.slices), labels

    def marginals(self, converged: bool) -> Marginals:
        """With Bethe's estimate of ln Z, which has a meaning only where ρ is 1."""
        wiring, model = self.wiring, self.wiring.model
        beliefs, nodes, pairs = np.empty_like(model.unary), np.empty_like(model.unary), np.empty_like(model.pairwise)
        free_energy = model.constant
        for variables in self.slices:
            free_energy += kernels.node_marginals(wiring, variables, self.messages, beliefs, nodes)
        for edges in self._edge_slices:
            free_energy += kernels.edge_marginals(wiring, edges, self.messages, beliefs, pairs)
        if free_energy == np.inf:
            raise ModelError(NO_PROBABILITIES)
        return Marginals(nodes, pairs, -free_energy, converged)


def _upward_shares(sources: Indices, is_upward: NDArray[np.bool_], variables: int) -> Energies:
    """The chance that each arc leads from child to parent in a random rooted spanning tree.

    On a complete graph all trees are equally likely, so ρ = 2/n. On any other, each variable picks one of its earlier
    neighbours as its parent, which closes no cycle: ρ is 1 on a tree and 1/2 inside a grid.
    """
    if len(sources) == variables * (variables - 1):
        return np.full(len(sources), 1 / variables)
    choices = np.bincount(sources[is_upward], minlength=variables)
    shares: Energies = is_upward / np.maximum(choices[sources], 1)
    return shares


def _slices(items: Indices, work: NDArray[np.number]) -> list[Indices]:
    cuts = np.flatnonzero(np.diff(np.cumsum(work) // _SLICE_ENTRIES)) + 1
    return [items[begin:end] for begin, end in pairwise([0, *cuts, len(items)])]
