"""A Gaussian for the step from each part to each other one."""

from dataclasses import dataclass

import numpy as np

from algorithms.arrays import Array
from algorithms.parts.pose import Points

_LEAST_DEVIATION = 1.0
"""Voxels. Candidates miss by about this much, however alike the examples are."""


@dataclass(frozen=True, slots=True)
class Steps:
    pairs: Array
    means: Array
    """(pairs, 3)"""
    precisions: Array
    """(pairs, 3, 3)"""

    @classmethod
    def fit(cls, points: Array, pairs: Array) -> Steps:
        """From (examples, parts, 3). Some example must show each pair."""
        steps = points[:, pairs[:, 1]] - points[:, pairs[:, 0]]
        means = np.nanmean(steps, axis=0)
        scatter = np.nanmean((steps - means)[..., None] * (steps - means)[..., None, :], axis=0)
        return cls(pairs, means, np.linalg.inv(scatter + _LEAST_DEVIATION**2 * np.eye(3)))

    def squared_deviations(self, candidates: Array) -> Array:
        """(pairs, candidates, candidates): (d - μ)ᵀ Σ⁻¹ (d - μ) for each step d among (parts, candidates, 3)."""
        first, second = self.pairs.T
        errors = candidates[second, None] - candidates[first, :, None] - self.means[:, None, None]
        return np.asarray((errors @ self.precisions[:, None] * errors).sum(axis=3))

    def scale_of(self, points: Points) -> float:
        """The least-squares ratio of these steps to the mean ones, or 1 with fewer than two parts."""
        steps = points[self.pairs[:, 1]] - points[self.pairs[:, 0]]
        is_shown = np.isfinite(steps[:, 0])
        lengths, usual = (np.linalg.norm(each[is_shown], axis=1) for each in (steps, self.means))
        return float(lengths @ usual / (usual @ usual)) if lengths @ usual > 0 else 1.0

    def completed(self, points: Points) -> Points:
        """Each missing part at the peak of the product of its Gaussians from the found ones, if there are any."""
        is_found, placed = np.isfinite(points[:, 0]), points.copy()
        for part in np.flatnonzero(~is_found) if is_found.any() else ():
            edges, sides = np.nonzero((self.pairs == part) & is_found[self.pairs[:, ::-1]])
            guesses = points[self.pairs[edges, 1 - sides]] + (2 * sides[:, None] - 1) * self.means[edges]
            precisions = self.precisions[edges]
            placed[part] = np.linalg.solve(precisions.sum(axis=0), np.einsum("eij,ej->i", precisions, guesses))
        return placed
