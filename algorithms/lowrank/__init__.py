"""Batch low-rank methods: robust PCA, and matrix and tensor completion (Sobral 2017, chapters 3 and 4)."""

from algorithms.errors import ModelError
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.registry import SOLVER_NAMES, load_solver, solve

__all__ = ["SOLVER_NAMES", "Decomposition", "ModelError", "load_solver", "solve"]
