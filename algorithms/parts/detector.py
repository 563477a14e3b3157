"""Finds one object's parts in a picture (Kappes 2011, chapter 3)."""

import math
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from algorithms.arrays import Array, Floats, Image
from algorithms.errors import ModelError
from algorithms.graphical import DEFAULT_BUDGET, Budget, PairwiseModel, solve
from algorithms.parts.calibration import log_probability
from algorithms.parts.candidates import CANDIDATES, GRAPHS, Candidates, Measures, edge_numbers
from algorithms.parts.features import CELL, OBJECT_CELLS, as_colour, cell_channels
from algorithms.parts.forest import Bytes
from algorithms.parts.geometry import geometry_tables, longest_lengths
from algorithms.parts.graph import Terms
from algorithms.parts.maps import REACH, new_sheet, part_maps
from algorithms.parts.pose import Pose
from algorithms.parts.state import WEIGHTINGS, Learned

_SCALE_STEP = 1.2
_MOST_STEPS = 4
"""Up or down from the usual size."""
_POOLED_SCALES = 3
_MOST_CELLS = 1_000_000


@dataclass(frozen=True, slots=True)
class Scale:
    points: Array
    """(parts, candidates, 2) in the picture's pixels, with NaN in unused places."""
    found: Candidates
    bone_scores: Floats
    is_last: bool


class PartDetector:
    """Made by `train` or `from_state`. It never changes, so threads may share it."""

    def __init__(self, learned: Learned) -> None:
        self._learned = learned
        self._measures = Measures(
            learned.bones, learned.part_calibration, learned.bone_calibration, geometry_tables(learned.geometry)
        )
        self._longest = longest_lengths(learned.geometry[edge_numbers(learned.bones, len(learned.parts))])
        self.parts = learned.parts
        self.usual_size = float(learned.sizes[1])
        self.bones = tuple((int(first), int(second)) for first, second in learned.bones)

    def state(self) -> dict[str, Array]:
        return self._learned.arrays()

    @classmethod
    def from_state(cls, state: Mapping[str, Array]) -> PartDetector:
        return cls(Learned.of(state))

    def detect(
        self,
        image: Image,
        size: float | None = None,
        within: Array | None = None,
        graph: str = "complete",
        weights: str = "learned",
        budget: Budget = DEFAULT_BUDGET,
        solver: str = "auto",
    ) -> Pose:
        """The pose of least energy over the scales, in this picture's pixels.

        `size` is the object's rough longer side; without it, the sizes of training are searched. Parts lie only on
        the non-zero pixels of `within`. When the budget is spent, the answer is the best so far, after one scale at
        least. `solver` is a method of `algorithms.graphical`: "astar" finds the same pose, more slowly.
        """
        return self.choose(self.scales(image, size, within, budget), graph, weights, budget, solver)

    def scales(
        self, image: Image, size: float | None = None, within: Array | None = None, budget: Budget = DEFAULT_BUDGET
    ) -> Iterator[Scale]:
        """The first half of `detect`: candidates for one scale after another, likeliest first."""
        check_picture(image)
        if within is not None and np.shape(within) != image.shape[:2]:
            raise ModelError(f"the mask must have the picture's shape {image.shape[:2]}, not {np.shape(within)}")
        sizes, image = self._sizes(image, size), as_colour(image)
        sheets, maps = {}, {}
        for step, each in sizes.items():
            sheets[step] = _sheet(image, each, len(self.parts))
            maps[step] = part_maps(self._learned.stages, sheets[step])
            if budget.is_spent:
                break
        shape, last = np.array(image.shape[1::-1]), list(sizes)[-1]
        return (self._scale(sheets[step], _pooled(maps, step), shape, within, step == last) for step in maps)

    def choose(
        self,
        scales: Iterable[Scale],
        graph: str = "complete",
        weights: str = "learned",
        budget: Budget = DEFAULT_BUDGET,
        solver: str = "auto",
    ) -> Pose:
        """The second half of `detect`."""
        if graph not in GRAPHS or weights not in WEIGHTINGS:
            raise ModelError(f"the graph must be one of {', '.join(GRAPHS)}, and the weights {' or '.join(WEIGHTINGS)}")
        learned, weighting = self._learned, self._learned.weights[graph, weights]
        solved = []
        for scale in scales:
            terms = self._measures.terms(scale.found, scale.bone_scores, weighting.pairs)
            solved.append((solve(weighting.model(terms), solver, budget), terms, scale.points))
            if budget.is_spent:
                break
        best, terms, points = min(solved, key=lambda each: each[0].energy)
        is_found = best.labels < CANDIDATES
        chosen = points[np.arange(len(points)), np.where(is_found, best.labels, 0)]
        confidences = np.exp(log_probability(learned.confidence, confidence_inputs(terms, best.labels)))
        is_certain = all(each.certified or each.lower_bound >= best.energy for each, _, _ in solved)
        return Pose(
            np.where(is_found[:, None], chosen, np.nan),
            np.where(is_found, confidences, 0.0),
            best.energy,
            is_certain and scale.is_last,
        )

    def graph_of(self, scale: Scale) -> PairwiseModel:
        """The model that `choose` solves by default, for callers that join it to others."""
        weighting = self._learned.weights["complete", "learned"]
        return weighting.model(self._measures.terms(scale.found, scale.bone_scores, weighting.pairs))

    def _sizes(self, image: Image, size: float | None) -> dict[int, float]:
        """By their steps from the likeliest, which comes first."""
        down = up = 1
        if size is None:
            small, size, large = self._learned.sizes.tolist()
            down, up = (
                min(max(round(math.log(ratio, _SCALE_STEP)), 1), _MOST_STEPS) for ratio in (size / small, large / size)
            )
        if not 0 < size < math.inf:
            raise ModelError(f"the size must be a positive number of pixels, not {size}")
        height, width = (side * OBJECT_CELLS * _SCALE_STEP**down / size + 2 * REACH for side in image.shape[:2])
        if height * width > _MOST_CELLS:
            raise ModelError(
                f"an object of {size:.0f} pixels is too small to look for in a picture of {image.shape[1]}x"
                f"{image.shape[0]}; crop the picture, or give the object's size"
            )
        return {step: size * _SCALE_STEP**step for step in sorted(range(-down, up + 1), key=abs)}

    def _scale(self, sheet: Bytes, maps: Floats, shape: Array, within: Array | None, is_last: bool) -> Scale:
        learned, cells = self._learned, np.array(maps.shape[1::-1])
        if within is not None:
            columns, rows = (_pixels(np.arange(count), side / count) for count, side in zip(cells, shape, strict=True))
            maps[~_is_allowed(within, columns, rows[:, None])] = 0
        found = Candidates.of(maps, sheet)
        points = _pixels(found.points, shape / cells)
        if within is not None:  # Refinement may have left the mask, where the cell's centre cannot.
            has_left = ~_is_allowed(within, points[..., 0], points[..., 1])
            points[has_left] = _pixels(np.rint(found.points[has_left]), shape / cells)
        points[found.scores == 0] = np.nan
        return Scale(
            points, found, found.bone_scores(sheet, learned.bones, self._longest, learned.bone_forest), is_last
        )


def check_picture(image: Image) -> None:
    if image.dtype != np.uint8 or image.ndim < 2 or image.shape[2:] not in ((), (3,)) or not image.size:
        raise ModelError(f"a picture must be grey or BGR bytes, not {image.dtype} of shape {image.shape}")


def confidence_inputs(terms: Terms, labels: Array) -> Array:
    """(parts, 2): ln of each chosen candidate's own probability, and the mean probability over the pose."""
    own = terms.nodes[np.arange(len(labels)), np.minimum(labels, CANDIDATES - 1), 0]
    return np.column_stack([own, np.full(len(own), np.mean(np.exp(own) * (labels < CANDIDATES)))])


def _sheet(image: Image, size: float, parts: int) -> Bytes:
    cells = np.maximum(np.rint(np.array(image.shape[1::-1]) * OBJECT_CELLS / size), 1).astype(int)
    method = cv2.INTER_AREA if size > OBJECT_CELLS * CELL else cv2.INTER_LINEAR
    scaled, margin = cv2.resize(image, (cells * CELL).tolist(), interpolation=method), REACH * CELL
    padded = cv2.copyMakeBorder(scaled, margin, margin, margin, margin, cv2.BORDER_REPLICATE)
    return new_sheet(cell_channels(padded), parts)


def _pooled(maps: Mapping[int, Floats], step: int) -> Floats:
    """The mean of the nearest scales' maps. A true part shows in them all, and clutter seldom does."""
    nearest = sorted(maps, key=lambda other: abs(other - step))[:_POOLED_SCALES]
    resized: list[Array] = [cv2.resize(maps[other], maps[step].shape[1::-1]) for other in nearest]
    return np.asarray(np.mean(resized, axis=0))


def _pixels(cells: Array, cell_size: Array) -> Array:
    return np.asarray((cells + 0.5) * cell_size - 0.5)


def _is_allowed(within: Array, x: Array, y: Array) -> Array:
    rows, columns = (
        np.clip(np.rint(at), 0, side - 1).astype(int) for at, side in zip((y, x), within.shape, strict=True)
    )
    return np.asarray(within[rows, columns] != 0)
