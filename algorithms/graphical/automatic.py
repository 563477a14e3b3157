"""The default solver: a short search, and then whichever exact method the model's structure allows."""

from contextlib import suppress

import numpy as np

from algorithms.errors import ModelError
from algorithms.graphical.branching.search import Search
from algorithms.graphical.budget import Budget
from algorithms.graphical.messages.junction_tree import junction_tree_cost
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.registry import solve, solver_function
from algorithms.graphical.solution import Solution
from algorithms.graphical.structure import is_forest


def automatic(model: PairwiseModel, budget: Budget) -> Solution:
    """The optimum, or the best labels and bound that the budget allows."""
    search = Search(model, budget)
    search.advance()  # Most small models are solved in less time than it takes to study their graphs.
    found = search.solution()
    if found.is_final or budget.is_spent:
        return found
    if is_forest(model):
        return found.improved_by(solve(model, "tree", budget))
    if model.sizes.max() <= 2:
        with budget.paused():
            solver_function("min-cut", {})  # SciPy takes longer to import than most cuts take.
        with suppress(ModelError):  # It refuses what is not submodular.
            found = found.improved_by(solve(model, "min-cut", budget))
        if found.is_final or budget.is_spent:
            return found
    if junction_tree_cost(model, budget) < np.inf:
        del search  # The tables may need all of the budget's memory.
        return found.improved_by(solve(model, "junction-tree", budget))
    search.offer(found.labels)
    return found.improved_by(search.finish())
