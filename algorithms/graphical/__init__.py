"""Discrete pairwise models and their solvers (Kappes 2011, chapter 4)."""

from algorithms.errors import ModelError
from algorithms.graphical.budget import DEFAULT_BUDGET, Budget
from algorithms.graphical.model import PairwiseModel, packed_model, pairwise_model
from algorithms.graphical.registry import SOLVER_NAMES, marginals, solve
from algorithms.graphical.solution import Marginals, Solution

__all__ = ["DEFAULT_BUDGET",
    "SOLVER_NAMES", "Budget", "Marginals", "ModelError", "PairwiseModel", "Solution", "marginals", "packed_model",
    "pairwise_model", "solve",
]  # fmt: skip
