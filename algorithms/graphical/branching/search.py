"""The search and the local search, taking turns in slices of a few milliseconds."""

from functools import cached_property

import numpy as np

from algorithms.graphical.branching.depth_first import FINISHED, UNSTARTED, advance, workspace
from algorithms.graphical.branching.local_search import LocalSearch
from algorithms.graphical.branching.nodes import empty_nodes
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import Indices, PairwiseModel
from algorithms.graphical.solution import Solution

_SLICE_WORK = 2_000_000
"""In table entries. A slice ends with a whole sweep, so that of a larger model is one pass over its tables."""
_LONGEST_REST = 8
"""The local search rests for one more slice after each turn that finds nothing, up to this many."""


def branch_and_bound(model: PairwiseModel, budget: Budget) -> Solution:
    """The optimum of any model, or the best labels and bound that the budget allows."""
    search = Search(model, budget)
    search.advance()
    return search.finish()


class Search:
    """Call `advance` at least once before `solution` or `finish`."""

    def __init__(self, model: PairwiseModel, budget: Budget) -> None:
        self._model, self._budget = model, budget
        self._nodes, self._space = empty_nodes(model, budget.memory), workspace(model)
        self._depth, self._energy, self._work, self._is_full = UNSTARTED, np.inf, 0, False

    @property
    def is_over(self) -> bool:
        return self._depth == FINISHED or self._is_full or self._budget.is_spent

    def advance(self) -> None:
        """Search for one slice."""
        self._depth, self._energy, self._work, self._is_full = advance(
            self._model, self._nodes, self._space, self._depth, self._energy, self._work, self._work + _SLICE_WORK
        )

    def offer(self, labels: Indices) -> bool:
        """Take these labels if they are the best so far, and say whether they were."""
        if is_better := (energy := self._model.energy(labels)) < self._energy:
            self._space.best[:], self._energy = labels, energy
        return is_better

    def finish(self) -> Solution:
        rest = 0
        while not self.is_over:
            start = self._space.best if self._energy < np.inf else self._favourites()
            rest = 0 if self.offer(self._local.improve(start, _SLICE_WORK)) else min(rest + 1, _LONGEST_REST)
            for _ in range(rest + 1):
                if not self.is_over:
                    self.advance()
        return self.solution()

    def solution(self) -> Solution:
        bound = np.inf if self._depth == FINISHED else self._nodes.bounds[: self._depth + 1].min()
        return Solution.of(self._model, self._space.best, np.inf if bound >= self._energy else bound)

    @cached_property
    def _local(self) -> LocalSearch:
        return LocalSearch(self._model)

    def _favourites(self) -> Indices:
        """The labels that the deepest node puts first."""
        return np.array(self._nodes.live[self._depth, self._model.node_start[:-1]], np.int64)
