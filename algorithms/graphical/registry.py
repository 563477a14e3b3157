"""Solvers by name, behind one call. Each is imported on demand, so that listing the names loads no numba."""

import pkgutil
from collections.abc import Callable
from functools import partial
from typing import Any

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.solution import Marginals, Solution
from algorithms.parameters import require_known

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
_DEFAULT_BUDGET = Budget()


def solve(
    model: PairwiseModel, method: str = "auto", budget: Budget = _DEFAULT_BUDGET, **parameters: object
) -> Solution:
    """The labels of least energy that the method finds within the budget."""
    solution: Solution = _load(_SOLVERS, method, parameters)(model, budget, **parameters)
    return solution


def solver_function(method: str, parameters: dict[str, object]) -> Callable[[PairwiseModel, Budget], Solution]:
    """Import a solver and check the names of its parameters now, to call it later."""
    return partial(_load(_SOLVERS, method, parameters), **parameters)


def marginals(
    model: PairwiseModel, method: str = "loopy", budget: Budget = _DEFAULT_BUDGET, **parameters: object
) -> Marginals:
    """The probability of each label and of each edge's pairs of labels."""
    found: Marginals = _load(_MARGINALS, method, parameters)(model, budget, **parameters)
    return found


def _load(functions: dict[str, str], method: str, parameters: dict[str, object]) -> Any:  # noqa: ANN401
    """A function `(model, budget, *, ...)`, whose other parameters are its own."""
    if method not in functions:
        raise ModelError(f"unknown method '{method}'; choose from {', '.join(functions)}")
    function = pkgutil.resolve_name(f"{__package__}.{functions[method]}")
    if parameters:  # Reading a signature takes as long as solving a small model.
        require_known(method, function, parameters)
    return function
