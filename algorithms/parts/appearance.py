"""Grows the forests for parts and for bones from the views."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np

from algorithms.arrays import Array
from algorithms.parts.candidates import CANDIDATES, RIGHT_WITHIN, Candidates
from algorithms.parts.forest import Forest, grow_tree
from algorithms.parts.maps import INNER, TILE, random_tests, stage_maps, write_context
from algorithms.parts.segments import DESCRIPTOR, describe_segments, segment_tests
from algorithms.parts.views import FOLDS, Views

type Progress = Callable[[str, int, int], None]

_TESTS = 768
"""Each tree draws this many, and its nodes choose among them."""
_SMALLEST_LEAF = 16
_PART_SAMPLES, _PART_JITTER = 3, 0.8
_BACKGROUND_SAMPLES, _HARD_SAMPLES = 40, 30
_CLEARANCE = 2.5
"""Cells from a part within which nothing counts as background."""
_BONE_SAMPLES, _WRONG_BONE_SAMPLES, _BONE_JITTER = 2, 6, 0.7
_WORKERS = 2


@dataclass(frozen=True, slots=True)
class Grower:
    views: Views
    trees: int
    tries: int
    rng: np.random.Generator
    progress: Progress

    def part_stage(self, name: str, earlier: Sequence[Candidates]) -> tuple[Forest, list[Candidates]]:
        """A stage's forest, and each view's candidates by the trees that never saw it. Its maps go into the sheets.

        The candidates of the stage before, where they are wrong, are the hard part of the background.
        """
        views, parts = self.views, self.views.points.shape[1]
        suspects = np.array([found.points.reshape(-1, 2) for found in earlier])
        seeds = self.rng.spawn(self.trees)

        def grow(tree: int) -> Forest:
            sites, labels = _part_samples(views, np.flatnonzero(views.seen_by(tree)), suspects, seeds[tree])
            tests = random_tests(_TESTS, parts, len(earlier) > 0, seeds[tree])
            return self._tree(views.sheets, sites, labels, parts, tests, seeds[tree])

        def score(view: int) -> Candidates:
            maps = stage_maps(forest, views.sheets[view], views.unseen_trees(view))
            write_context(views.sheets[view], maps)
            return Candidates.of(maps, views.sheets[view])

        forest = Forest.of(self.each(f"Growing {name}", grow, self.trees))
        return forest, self.each(f"Trying {name}", score, len(views.sheets))

    def bone_forest(self, bones: Array, longest: Array, found: Sequence[Candidates]) -> Forest:
        """Tells each bone from the others, and from the segments between wrong candidates."""
        views = self.views
        samples = [
            _bone_samples(sheet, points, candidates, bones, longest, self.rng)
            for sheet, points, candidates in zip(views.sheets, views.points, found, strict=True)
        ]
        owners = np.repeat(np.arange(len(samples)), [len(labels) for _, labels in samples])
        descriptors, labels = (np.concatenate(column) for column in zip(*samples, strict=True))
        trees = max(self.trees // 4, FOLDS)  # Each of these sees every segment, where a part's tree skips cells.
        seeds = self.rng.spawn(trees)

        def grow(tree: int) -> Forest:
            rows, tests = np.flatnonzero(views.seen_by(tree)[owners]), segment_tests(_TESTS, seeds[tree])
            return self._tree(descriptors, rows * DESCRIPTOR, labels[rows], len(bones), tests, seeds[tree])

        return Forest.of(self.each("Growing the bones' forest", grow, trees))

    def each[Result](self, stage: str, job: Callable[[int], Result], count: int) -> list[Result]:
        """Run the jobs in a few threads. Progress is reported from this one."""
        pool, results = ThreadPoolExecutor(_WORKERS), []
        try:
            for result in pool.map(job, range(count)):
                results.append(result)
                self.progress(stage, len(results), count)
        finally:
            pool.shutdown(cancel_futures=True)
        return results

    def _tree(
        self, values: Array, sites: Array, labels: Array, classes: int, tests: Array, rng: np.random.Generator
    ) -> Forest:
        return grow_tree(values, sites, labels, classes, tests, rng, tries=self.tries, smallest_leaf=_SMALLEST_LEAF)


def _part_samples(views: Views, chosen: Array, suspects: Array, rng: np.random.Generator) -> tuple[Array, Array]:
    """Sites in the sheets and their labels, view by view so that reading them stays in the cache."""
    truth = views.points[chosen]
    count, parts = truth.shape[:2]
    near = np.repeat(truth, _PART_SAMPLES, axis=1)
    near += rng.normal(0, _PART_JITTER, near.shape)
    others = rng.uniform(-0.5, INNER - 0.5, (count, _BACKGROUND_SAMPLES + _HARD_SAMPLES, 2))
    if len(suspects):
        hard = suspects[chosen[:, None], rng.integers(0, suspects.shape[1], (count, _HARD_SAMPLES))]
        others[:, :_HARD_SAMPLES] = hard + rng.normal(0, _PART_JITTER, hard.shape)
    for part in range(parts):
        others[((others - truth[:, None, part]) ** 2).sum(axis=2) < _CLEARANCE**2] = np.nan
    cells = np.rint(np.concatenate([near, others], axis=1))
    labels = np.minimum(np.arange(cells.shape[1]) // _PART_SAMPLES, parts)
    view, sample = np.nonzero(((cells >= 0) & (cells < INNER)).all(axis=2))
    x, y = cells[view, sample].astype(int).T
    return ((chosen[view] * TILE + y) * TILE + x) * views.sheets.shape[3], labels[sample]


def _bone_samples(
    sheet: Array, truth: Array, found: Candidates, bones: Array, longest: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    right = np.repeat(np.arange(len(bones)), _BONE_SAMPLES)
    ends = truth[bones[right]] + rng.normal(0, _BONE_JITTER, (len(right), 2, 2))
    is_inside = ((ends >= 0) & (ends < INNER)).all(axis=(1, 2))
    parts = np.repeat(bones, _WRONG_BONE_SAMPLES, axis=0)
    wrong = found.points[parts, (CANDIDATES * rng.random(parts.shape) ** 2).astype(int)]  # The best ones most often.
    misses = np.linalg.norm(wrong[:, None] - truth[bones], axis=3).max(axis=2)
    is_near = np.linalg.norm(wrong[:, 0] - wrong[:, 1], axis=1) <= np.repeat(longest, _WRONG_BONE_SAMPLES)
    wrong = wrong[is_near & ~(misses < RIGHT_WITHIN).any(axis=1)]
    segments = np.concatenate([ends[is_inside], wrong])
    labels = np.concatenate([right[is_inside], np.full(len(wrong), len(bones))])
    return describe_segments(sheet, segments[:, 0], segments[:, 1]), labels
