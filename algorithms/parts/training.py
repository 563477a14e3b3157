"""From labelled pictures to a detector."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from algorithms.arrays import Array, Floats, Image
from algorithms.errors import ModelError
from algorithms.graphical import solve
from algorithms.parts.appearance import Grower, Progress
from algorithms.parts.calibration import fit_logistic, log_score
from algorithms.parts.candidates import EDGE_SHARES, GRAPHS, RIGHT_WITHIN, Candidates, Measures, edge_numbers
from algorithms.parts.detector import PartDetector, check_picture, confidence_inputs
from algorithms.parts.geometry import fit_geometry, geometry_tables, longest_lengths
from algorithms.parts.graph import Sample, Weights, complete_pairs, heuristic_weights, learn_weights, soft_targets
from algorithms.parts.maps import TILE, sheet_depth
from algorithms.parts.pose import Example
from algorithms.parts.shape import extents, facing_alike, object_sizes, skeleton
from algorithms.parts.state import MOST_PARTS, Learned
from algorithms.parts.views import FOLDS, VALIDATION, Views, make_views

_MOST_SHEET_BYTES = 800 << 20
_MOST_JUDGED = 1000
"""Views that calibrate and teach the weights."""
_LEVEL_SAMPLES = 200
_ROUNDS = 20
_SIZE_QUANTILES = (0.05, 0.5, 0.95)


def train(
    examples: Sequence[Example],
    parts: Sequence[str],
    validation: Sequence[Example] = (),
    backgrounds: Sequence[Image] = (),
    mirror: Sequence[int] | None = None,
    seed: int = 0,
    progress: Progress = lambda _stage, _done, _total: None,
    *,
    trees: int = 48,
    stages: int = 3,
    tries: int = 256,
    copies: int = 8,
    steps: int = 200,
) -> PartDetector:
    """Learn to find these parts. Without `validation`, each example is judged by the trees that never saw it.

    `mirror` gives the index of each part's mirror image. With it, pictures are also flipped, and left and right are
    learned as most examples show them, whichever way the object faces.

    There are `stages` forests of `trees` trees (at least 3) for the parts, and a quarter as many for the bones. Nodes
    keep the best of `tries` random tests. Each example is seen in up to `copies` shaken views. Learning the weights
    takes `steps` steps.
    """
    if min(trees, stages, tries, copies) < 1 or steps < 0:
        raise ModelError("trees, stages, tries and copies must be at least 1, and steps at least 0")
    flip = _checked_mirror(parts, mirror)
    learning, judging = _usable(examples, parts, "example"), _usable(validation, parts, "validation example")
    _require_enough(learning, parts)
    for image in backgrounds:
        check_picture(image)
    rng = np.random.default_rng(seed)
    points = np.array([example.points for example in learning + judging])
    if flip is not None:
        points = facing_alike(points, flip)
    bones = skeleton(points)
    sizes = object_sizes(points, bones)
    folds = np.concatenate([rng.permutation(len(learning)) % FOLDS, np.full(len(judging), VALIDATION)])
    count = min(copies * len(points), _MOST_SHEET_BYTES // (TILE * TILE * sheet_depth(len(parts))))
    order = rng.permutation(len(points))
    pictures = [example.image for example in learning + judging]
    views = make_views(
        [Example(pictures[index], points[index]) for index in order],
        sizes[order],
        folds[order],
        backgrounds,
        flip,
        count,
        rng,
        lambda done, total: progress("Preparing pictures", done, total),
    )

    grower = Grower(views, max(trees, FOLDS), tries, rng, progress)
    forests = []
    found: list[Candidates] = []
    for stage in range(stages):
        forest, found = grower.part_stage(f"forest {stage + 1} of {stages}", found)
        forests.append(forest)
    geometry = fit_geometry(views.points[views.is_centred], complete_pairs(len(parts)), rng)
    longest = longest_lengths(geometry[edge_numbers(bones, len(parts))])
    bone_forest = grower.bone_forest(bones, longest, found)

    judged = np.flatnonzero(views.is_centred)
    judged = judged[np.argsort(views.folds[judged] != VALIDATION, kind="stable")][:_MOST_JUDGED]
    bone_scores = grower.each(
        "Trying the bones' forest",
        lambda at: found[judged[at]].bone_scores(
            views.sheets[judged[at]], bones, longest, bone_forest, views.unseen_trees(judged[at])
        ),
        len(judged),
    )
    school = _School(views, judged, [found[view] for view in judged], bone_scores, bones, rng)
    weights = {}
    for graph in GRAPHS:
        weights[graph, "heuristic"] = start = school.heuristic(graph)
        weights[graph, "learned"] = school.learned(start, steps, _reporter(progress, f"Weighing ({graph})", steps))
    learned = Learned(
        parts=tuple(parts),
        sizes=np.quantile(sizes / [example.zoom for example in learning + judging], _SIZE_QUANTILES),
        stages=tuple(forests),
        bone_forest=bone_forest,
        bones=bones,
        part_calibration=school.measures.part_calibration,
        bone_calibration=school.measures.bone_calibration,
        geometry=geometry,
        weights=weights,
        confidence=school.confidence(weights["complete", "learned"]),
    )
    return PartDetector(learned)


class _School:
    """Calibrates and weighs, on views whose scores and geometry come from the other folds."""

    def __init__(
        self,
        views: Views,
        judged: Array,
        found: list[Candidates],
        bone_scores: list[Floats],
        bones: Array,
        rng: np.random.Generator,
    ) -> None:
        self._found, self._bone_scores, self._folds, self._rng = found, bone_scores, views.folds[judged], rng
        self._distances = np.array(
            [each.distances(views.points[view]) for each, view in zip(found, judged, strict=True)]
        )
        is_right = self._distances < RIGHT_WITHIN
        is_bone = is_right[:, bones[:, 0], :, None] & is_right[:, bones[:, 1], None]
        self.measures = Measures(
            bones,
            _calibrations(np.array([each.scores for each in found]), is_right),
            _calibrations(np.array(bone_scores), is_bone),
            np.empty(0, np.float32),
        )
        pairs = self.measures.pairs("complete")
        self._by_fold = {
            fold: replace(
                self.measures,
                geometry=geometry_tables(
                    fit_geometry(views.points[views.is_centred & (views.folds != fold)], pairs, rng)
                ),
            )
            for fold in np.unique(self._folds)
        }

    def heuristic(self, graph: str) -> Weights:
        pairs = self.measures.pairs(graph)
        samples = (self._sample(index, pairs) for index in range(min(len(self._found), _LEVEL_SAMPLES)))
        return heuristic_weights(pairs, EDGE_SHARES, samples)

    def learned(self, start: Weights, steps: int, progress: Callable[[int], None]) -> Weights:
        return learn_weights(
            start, lambda: self._sample(int(self._rng.integers(len(self._found))), start.pairs), steps, progress
        )

    def confidence(self, weights: Weights) -> Array:
        """The logistic fit of whether a chosen candidate is right."""
        inputs, is_right = [], []
        for index in range(min(len(self._found), _LEVEL_SAMPLES)):
            terms, _ = self._sample(index, weights.pairs)
            labels = solve(weights.model(terms), "loopy", rounds=_ROUNDS).labels
            present = np.flatnonzero(labels < terms.is_used.shape[1])
            inputs.append(confidence_inputs(terms, labels)[present])
            is_right.append(self._distances[index, present, labels[present]] < RIGHT_WITHIN)
        return fit_logistic(np.concatenate(inputs), np.concatenate(is_right))

    def _sample(self, index: int, pairs: Array) -> Sample:
        terms = self._by_fold[self._folds[index]].terms(self._found[index], self._bone_scores[index], pairs)
        return terms, soft_targets(self._distances[index], RIGHT_WITHIN)


def _calibrations(scores: Array, is_right: Array) -> Array:
    """One fit for each index of the second axis."""
    return np.array(
        [
            fit_logistic(log_score(scores[:, at]).reshape(-1, 1), is_right[:, at].ravel())
            for at in range(scores.shape[1])
        ]
    )


def _reporter(progress: Progress, stage: str, total: int) -> Callable[[int], None]:
    return lambda done: progress(stage, done, total)


def _checked_mirror(parts: Sequence[str], mirror: Sequence[int] | None) -> Array | None:
    if not 2 <= len(parts) <= MOST_PARTS or len(set(parts)) < len(parts):
        raise ModelError(f"give 2 to {MOST_PARTS} parts with different names, not {len(set(parts))} of {len(parts)}")
    if mirror is None:
        return None
    if sorted(mirror) != list(range(len(parts))) or any(mirror[other] != part for part, other in enumerate(mirror)):
        raise ModelError("mirror must give each part's mirror image, and the two of a pair must name each other")
    return np.array(mirror)


def _usable(examples: Sequence[Example], parts: Sequence[str], kind: str) -> list[Example]:
    """Those with two parts in different places. The others have no size."""
    usable = []
    for number, example in enumerate(examples, 1):
        check_picture(example.image)
        points = np.array(example.points, float)
        if points.shape != (len(parts), 2) or np.isinf(points).any():
            raise ModelError(f"{kind} {number} needs an x and a y, finite or NaN, for each of the {len(parts)} parts")
        points[np.isnan(points).any(axis=1)] = np.nan
        if extents(points[None])[0] >= 1:
            usable.append(replace(example, points=points))
    return usable


def _require_enough(examples: Sequence[Example], parts: Sequence[str]) -> None:
    if len(examples) < FOLDS:
        raise ModelError(f"training needs at least {FOLDS} examples that show two parts or more, not {len(examples)}")
    is_shown = np.isfinite([example.points[:, 0] for example in examples]).any(axis=0)
    if not is_shown.all():
        raise ModelError(f"no example shows the part '{parts[int(is_shown.argmin())]}'; label it or leave it out")
