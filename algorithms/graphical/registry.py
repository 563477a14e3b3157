"""Solvers by name, behind one call. Each is a function `(model, budget, *, ...)` with parameters of its own."""

from collections.abc import Callable
from functools import partial

from algorithms.graphical.budget import DEFAULT_BUDGET, Budget
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.solution import Marginals, Solution
from algorithms.registry import Registry

_SOLVERS = {
    "auto": "automatic:automatic",
    "branch-and-bound": "branching.search:branch_and_bound",
    "astar": "search.astar:astar",
    "fans": "fans:fans",
    "smoothed-fans": "fans:smoothed_fans",
    "tree": "messages.trees:tree",
    "junction-tree": "messages.junction_tree:junction_tree",
    "loopy": "messages.loopy:loopy",
    "reweighted": "messages.loopy:reweighted",
    "min-cut": "cuts.min_cut:min_cut",
    "expansion": "cuts.moves:expansion",
    "swap": "cuts.moves:swap",
    "lp": "programs:relaxation",
    "ilp": "programs:integer_program",
}
_MARGINALS = {
    "tree": "messages.trees:tree_marginals",
    "junction-tree": "messages.junction_tree:junction_tree_marginals",
    "loopy": "messages.loopy:loopy_marginals",
    "reweighted": "messages.loopy:reweighted_marginals",
}
SOLVER_NAMES = tuple(_SOLVERS)
_load_solver = Registry("method", "algorithms.graphical", _SOLVERS).load
_load_marginals = Registry("method", "algorithms.graphical", _MARGINALS).load


def solve(
    model: PairwiseModel, method: str = "auto", budget: Budget = DEFAULT_BUDGET, **parameters: object
) -> Solution:
    """The labels of least energy that the method finds within the budget."""
    solution: Solution = _load_solver(method, parameters)(model, budget, **parameters)
    return solution


def solver_function(method: str, parameters: dict[str, object]) -> Callable[[PairwiseModel, Budget], Solution]:
    """Import a solver and check the names of its parameters now, to call it later."""
    return partial(_load_solver(method, parameters), **parameters)


def marginals(
    model: PairwiseModel, method: str = "loopy", budget: Budget = DEFAULT_BUDGET, **parameters: object
) -> Marginals:
    """The probability of each label and of each edge's pairs of labels."""
    found: Marginals = _load_marginals(method, parameters)(model, budget, **parameters)
    return found
