"""A* with a tree bound: the best labelling, or the several best in order."""

import numpy as np

from algorithms.graphical.branching.local_search import LocalSearch
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.search.best_first import search
from algorithms.graphical.search.ordering import good_order, ordering
from algorithms.graphical.solution import Solution
from algorithms.parameters import whole_number

MOST_LABELLINGS = 10_000
"""The list is kept sorted by insertion, which takes time in the square of its length."""
_POLISHING_WORK = 1_000_000
"""Table entries that local search reads to improve an uncertified answer: about two milliseconds."""


def astar(model: PairwiseModel, budget: Budget) -> Solution:
    """The optimum or, if time or memory runs out first, the best labelling found and the least open bound."""
    best = best_labellings(model, 1, budget)[0]
    if best.is_final:
        return best
    return best.improved_by(Solution.of(model, LocalSearch(model).improve(best.labels, _POLISHING_WORK)))


def best_labellings(model: PairwiseModel, count: int, budget: Budget) -> list[Solution]:
    """Up to `count` distinct labellings, best first.

    Each `lower_bound` holds for all labellings but those listed before it, so `certified` says that an answer is
    proved to be in its place. Forbidden labellings are left out, except for one if no other was found.
    """
    count = whole_number("count", count, 1, MOST_LABELLINGS)
    found = search(model, ordering(model, good_order(model)), count, budget)
    allowed = max(1, np.count_nonzero(found.energies < np.inf))
    solutions = Solution.each_of(model, found.labels[:allowed], found.frontier)
    return sorted(solutions, key=lambda solution: solution.energy)  # The search rounds its sums differently.
