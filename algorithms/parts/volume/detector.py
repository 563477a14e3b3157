"""Fits the parts to a volume, measures the object's scale, and fits them again at that scale."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.errors import ModelError
from algorithms.graphical import DEFAULT_BUDGET, Budget, Solution, solve
from algorithms.parts.calibration import log_score
from algorithms.parts.forest import Bytes, Forest
from algorithms.parts.graph import Terms, Weights, complete_pairs, heuristic_weights, soft_targets
from algorithms.parts.pose import Example, Points
from algorithms.parts.volume.gaussians import Steps
from algorithms.parts.volume.voxels import FOLDS, STRIDE, find_candidates, grow_forest

_FIRST_SCALES = (1.0, 0.95, 1.05, 0.9, 1.1, 0.85, 1.15, 0.8, 1.2)
_TRUNCATION = 6.0
"""Standard deviations, beyond which a step is impossible."""
_GEOMETRY_SHARE = 0.25
"""A step has both a length and a direction, so it takes both their shares of equation 3.20."""
_MISSING_DISCOUNT = 0.5
"""Gamma of equation 3.21: a missing part scores this share of what a weak true one does."""


@dataclass(frozen=True, slots=True)
class VolumePose:
    points: Points
    """(parts, 3) as x, y and z in voxels. A part that was not found is placed from those that were."""
    is_found: Array
    scale: float
    """The object's size, where the mean in training is 1."""
    energy: float
    certified: bool


@dataclass(frozen=True, slots=True)
class _Graph:
    steps: Steps
    weights: Weights

    @classmethod
    def fit(cls, points: Array, scores: Floats, rng: np.random.Generator) -> _Graph:
        """From the true points (examples, parts, 3), and the scores that the forest gave them."""
        steps = Steps.fit(points, complete_pairs(points.shape[1]))
        true_points = points[:, :, None]  # Each part's one candidate is the right one.
        as_found = true_points + rng.uniform(-STRIDE / 2, STRIDE / 2, true_points.shape)
        samples = (
            (_terms(score, steps.squared_deviations(each)), soft_targets(np.linalg.norm(each - true, axis=2), STRIDE))
            for each, true, score in zip(as_found, true_points, _MISSING_DISCOUNT * scores[:, :, None], strict=True)
        )
        return cls(steps, heuristic_weights(steps.pairs, [_GEOMETRY_SHARE], samples))

    def best(self, candidates: Array, scores: Floats, budget: Budget) -> tuple[Points, Solution]:
        deviations = self.steps.squared_deviations(candidates)
        deviations[deviations > _TRUNCATION**2] = np.inf
        solution = solve(self.weights.model(_terms(scores, deviations)), "auto", budget)
        or_missing = np.pad(candidates, ((0, 0), (0, 1), (0, 0)), constant_values=np.nan)
        return or_missing[np.arange(len(candidates)), solution.labels], solution


@dataclass(frozen=True, slots=True)
class VolumeDetector:
    """Made by `train_volume`."""

    parts: tuple[str, ...]
    _forest: Forest
    _graph: _Graph

    def detect(self, volume: Bytes, budget: Budget = DEFAULT_BUDGET) -> VolumePose:
        """`volume` is bytes indexed (z, y, x), with the voxel size and the orientation of training."""
        _check_volume(volume)
        candidates, scores = find_candidates(self._forest, volume)
        fits = {scale: self._graph.best(candidates / scale, scores, budget) for scale in _FIRST_SCALES}
        rough = min(fits, key=lambda scale: fits[scale][1].energy)
        scale = rough * self._graph.steps.scale_of(fits[rough][0])
        points, solution = self._graph.best(candidates / scale, scores, budget)
        placed = scale * self._graph.steps.completed(points)
        return VolumePose(placed, np.isfinite(points[:, 0]), scale, solution.energy, solution.certified)


def train_volume(
    examples: Sequence[Example], parts: Sequence[str], seed: int = 0, *, trees: int = 60
) -> VolumeDetector:
    """Each example is a volume of bytes indexed (z, y, x), with points (parts, 3) as x, y and z, or NaN."""
    points = _checked_points(examples, parts)
    if trees < FOLDS:
        raise ModelError(f"give at least {FOLDS} trees, not {trees}")
    rng = np.random.default_rng(seed)
    forest, scores = grow_forest(
        [Example(each.image, own) for each, own in zip(examples, points, strict=True)], trees, rng
    )
    usual = Steps.fit(points, complete_pairs(len(parts)))
    resized = np.array([each / usual.scale_of(each) for each in points])
    return VolumeDetector(tuple(parts), forest, _Graph.fit(resized, scores, rng))


def _terms(scores: Floats, squared_deviations: Array) -> Terms:
    return Terms(log_score(scores)[..., None], -squared_deviations[..., None] / 2, scores > 0)


def _check_volume(volume: Array) -> None:
    if volume.dtype != np.uint8 or volume.ndim != 3 or not volume.size:
        raise ModelError(f"a volume must be bytes with three axes, not {volume.dtype} of shape {volume.shape}")


def _checked_points(examples: Sequence[Example], parts: Sequence[str]) -> Array:
    if len(examples) < FOLDS or len(parts) < 2:
        raise ModelError(f"training needs at least {FOLDS} volumes and 2 parts, not {len(examples)} and {len(parts)}")
    for number, example in enumerate(examples, 1):
        _check_volume(example.image)
        if np.shape(example.points) != (len(parts), 3) or np.isinf(example.points).any():
            raise ModelError(f"example {number} needs x, y and z, finite or NaN, for each of the {len(parts)} parts")
        if np.isnan(example.points).any(axis=1).all():
            raise ModelError(f"example {number} shows no part; leave it out")
    points = np.array([example.points for example in examples], float)
    is_shown = np.isfinite(points).all(axis=2)
    if not (together := is_shown.T @ is_shown).all():
        first, second = (parts[index] for index in np.argwhere(~together)[0])
        raise ModelError(f"no example shows both '{first}' and '{second}'; label them, or leave one out")
    return np.where(is_shown[..., None], points, np.nan)
