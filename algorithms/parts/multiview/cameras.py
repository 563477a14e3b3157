"""The geometry of calibrated cameras: epipolar distances, and triangulation (Kappes 2011, 3.18 and 3.30)."""

import numpy as np
from numpy.typing import ArrayLike

from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.parts.graph import complete_pairs
from algorithms.parts.pose import Points

_WEISZFELD_STEPS = 200
_TINY = 1e-12


class Rig:
    """Cameras, from their (views, 3, 4) projection matrices. Pictures must be free of lens distortion."""

    def __init__(self, projections: ArrayLike) -> None:
        matrices = np.asarray(projections, float)
        if matrices.shape[1:] != (3, 4) or len(matrices) < 2 or not np.isfinite(matrices).all():
            raise ModelError("give a finite 3x4 projection matrix for each of at least 2 cameras")
        if (np.linalg.matrix_rank(matrices[:, :, :3]) < 3).any():
            raise ModelError("a projection matrix is singular; give each as K [R | t]")
        self._unproject = np.linalg.inv(matrices[:, :, :3])
        self._centres = -(self._unproject @ matrices[:, :, 3:])[..., 0]
        self.views, self.pairs = len(matrices), complete_pairs(len(matrices))
        for first, second in self.pairs:
            if np.linalg.norm(self._centres[first] - self._centres[second]) <= _TINY * np.abs(self._centres).max():
                raise ModelError(f"cameras {first} and {second} stand in one place, so they see no depth; drop one")

    def epipolar_distances(self, first: int, second: int, here: Array, there: Array) -> tuple[Array, Array]:
        """Pixels from each point to the other's epipolar line, in the first view and the second. Points broadcast."""
        baseline = np.cross(np.eye(3), self._centres[second] - self._centres[first])
        fundamental = self._unproject[first].T @ baseline @ self._unproject[second]
        lines_here, lines_there = _homogeneous(there) @ fundamental.T, _homogeneous(here) @ fundamental
        residual = np.abs((_homogeneous(here) * lines_here).sum(axis=-1))
        slopes = [np.hypot(lines[..., 0], lines[..., 1]) for lines in (lines_here, lines_there)]
        with np.errstate(invalid="ignore"):  # An epipole has no line.
            return residual / slopes[0], residual / slopes[1]

    def triangulate(self, points: ArrayLike) -> Points:
        """(parts, 3) from (views, parts, 2): the geometric median of what each pair of views says, or NaN if none does.

        A pair says the middle of the shortest segment between its two rays.
        """
        pixels = np.asarray(points, float)
        if pixels.ndim != 3 or pixels.shape[::2] != (self.views, 2):
            raise ModelError(f"give points of shape ({self.views}, parts, 2), not {pixels.shape}")
        rays = _homogeneous(pixels) @ self._unproject.swapaxes(1, 2)
        rays /= np.linalg.norm(rays, axis=2, keepdims=True)
        (start, other_start), (ray, other_ray) = self._centres[self.pairs.T, None], rays[self.pairs.T]
        normal = np.cross(ray, other_ray)
        sine_squared = (normal**2).sum(axis=2, keepdims=True)
        normal /= np.where(sine_squared > _TINY, sine_squared, np.nan)
        along, other_along = (
            (np.cross(other_start - start, each) * normal).sum(axis=2, keepdims=True) for each in (other_ray, ray)
        )
        return geometric_medians(((start + along * ray + other_start + other_along * other_ray) / 2).swapaxes(0, 1))


def geometric_medians(points: Array) -> Points:
    """For each of (sets, points, axes), the z of least Σ ‖z - point‖, leaving out NaN, by Weiszfeld's iteration."""
    is_given = np.asarray(np.isfinite(points).all(axis=2))
    known = np.where(is_given[..., None], points, 0.0)
    weights = is_given.astype(float)
    for _ in range(_WEISZFELD_STEPS):
        median = weights[:, None] @ known / np.maximum(weights.sum(axis=1), _TINY)[:, None, None]
        weights = is_given / np.maximum(np.linalg.norm(known - median, axis=2), _TINY)
    # The iteration only creeps towards a median that is one of the points.
    choices = np.concatenate([median, known], axis=1)
    costs = (np.linalg.norm(choices[:, :, None] - known[:, None], axis=3) * is_given[:, None]).sum(axis=2)
    return np.where(is_given.any(axis=1, keepdims=True), choices[np.arange(len(known)), costs.argmin(axis=1)], np.nan)


def _homogeneous(points: Array) -> Array:
    return np.concatenate([points, np.ones((*points.shape[:-1], 1))], axis=-1)
