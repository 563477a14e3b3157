"""One graph over every view's parts, with an epipolar edge for each part and pair of cameras."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from algorithms.arrays import Array
from algorithms.graphical import Budget, PairwiseModel, pairwise_model, solve
from algorithms.parts.multiview.cameras import Rig
from algorithms.parts.pose import Points

_SHARE = 0.5
"""A part's epipolar edges together weigh as much as its edges within a view do in equation 3.20."""
_LEVEL = 2.0
"""Tolerances apart at which two candidates are worth as much as a missing one."""
_STRAY_SHARE = 1e-4
"""The floor under the density, so that one wrong view cannot forbid the others."""


@dataclass(frozen=True, slots=True)
class ViewGraph:
    model: PairwiseModel
    """A variable for each part, whose labels are its candidates and then "missing"."""
    candidates: Array
    """(parts, candidates, 2) in pixels."""
    size: float
    """The object's longer side, in pixels."""


@dataclass(frozen=True, slots=True)
class MultiViewPose:
    pixels: Array
    """(views, parts, 2), and NaN where a view misses a part."""
    points: Points
    """(parts, 3) in the cameras' world, and NaN for a part that fewer than two views found."""
    energy: float
    certified: bool


def solve_views(views: Sequence[ViewGraph], rig: Rig, tolerance: float, budget: Budget, solver: str) -> MultiViewPose:
    solution = solve(joint_model(views, rig, tolerance), solver, budget)
    candidates = np.concatenate([view.candidates for view in views])
    or_missing = np.pad(candidates, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
    pixels = or_missing[np.arange(len(candidates)), solution.labels].reshape(len(views), -1, 2)
    return MultiViewPose(pixels, rig.triangulate(pixels), solution.energy, solution.certified)


def joint_model(views: Sequence[ViewGraph], rig: Rig, tolerance: float) -> PairwiseModel:
    """Variable view · parts + part. An epipolar edge costs -w ln(p(d) / p(level)), or 0 if either end is missing.

    d is the mean distance to the two epipolar lines, as a share of the object's size, and p is a Gaussian with a floor.
    """
    parts = len(views[0].candidates)
    unaries = [view.model.node(part) for view in views for part in range(parts)]
    tables = {
        (index * parts + a, index * parts + b): view.model.table(edge)
        for index, view in enumerate(views)
        for edge, (a, b) in enumerate(view.model.edges.tolist())
    }
    weight = _SHARE * len(views) / len(rig.pairs)
    for first, second in rig.pairs.tolist():
        one, other = views[first], views[second]
        here, there = rig.epipolar_distances(first, second, one.candidates[:, :, None], other.candidates[:, None])
        apart = (here / one.size + there / other.size) / 2 / tolerance
        energies = np.nan_to_num(weight * (_log_density(np.array(_LEVEL)) - _log_density(apart)))
        for part, table in enumerate(np.pad(energies, ((0, 0), (0, 1), (0, 1)))):
            tables[first * parts + part, second * parts + part] = table
    return pairwise_model(unaries, tables, sum(view.model.constant for view in views))


def _log_density(tolerances: Array) -> Array:
    return np.asarray(np.log(np.exp(-(tolerances**2) / 2) + _STRAY_SHARE))
