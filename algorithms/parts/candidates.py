"""One scale's candidates for each part, and the features that the graph weighs."""

from dataclasses import dataclass

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.parts.calibration import log_probability, log_score
from algorithms.parts.features import COLOURS
from algorithms.parts.forest import Bytes, Forest
from algorithms.parts.geometry import GEOMETRY_TERMS, geometry_terms
from algorithms.parts.graph import Terms, complete_pairs
from algorithms.parts.maps import REACH
from algorithms.parts.peaks import best_peaks
from algorithms.parts.segments import DESCRIPTOR, describe_segments

CANDIDATES = 16
RIGHT_WITHIN = 3.2
"""Cells: a tenth of the object's size."""
GRAPHS = ("complete", "tree", "none")
EDGE_SHARES = (0.25, 0.125, 0.125, 0.0, 0.0, 0.0)
"""Heuristic weights: appearance, length, orientation; then both together, likeness of colour, and keeping apart."""

_SUPPRESSION = 2.3
_COLOUR_UNIT = 30.0
_OVERLAP, _OVERLAP_COST = 2.0, 4.0
"""Cells within which two parts claim the same evidence, and that feature's full size."""


@dataclass(frozen=True, slots=True)
class Candidates:
    points: Array
    """(parts, CANDIDATES, 2) as x and y in cells."""
    scores: Floats
    """(parts, CANDIDATES), and 0 for an unused place."""
    colours: Floats

    @classmethod
    def of(cls, maps: Floats, sheet: Bytes) -> Candidates:
        peaks = [best_peaks(maps[:, :, part], CANDIDATES, _SUPPRESSION) for part in range(maps.shape[2])]
        positions, scores = (np.array(column) for column in zip(*peaks, strict=True))
        cells = np.rint(positions).astype(int) + REACH
        colours = sheet[cells[..., 0], cells[..., 1], :COLOURS].astype(np.float32)
        return cls(positions[..., ::-1], scores, colours)

    def distances(self, truth: Array) -> Array:
        """(parts, CANDIDATES), and NaN for an unused place or a hidden part."""
        return np.where(self.scores > 0, np.linalg.norm(self.points - truth[:, None], axis=2), np.nan)

    def bone_scores(
        self, sheet: Bytes, bones: Array, longest: Array, forest: Forest, trees: slice = slice(None)
    ) -> Floats:
        """(bones, CANDIDATES, CANDIDATES): how like their bone the picture is between two candidates. 0 if too long."""
        starts, ends = np.broadcast_arrays(self.points[bones[:, 0], :, None], self.points[bones[:, 1], None])
        is_near = np.linalg.norm(ends - starts, axis=3) <= longest[:, None, None]
        descriptors = describe_segments(sheet, starts[is_near], ends[is_near])
        rows, scores = np.arange(len(descriptors)), np.zeros(is_near.shape, np.float32)
        scores[is_near] = forest.shares(descriptors, rows * DESCRIPTOR, trees)[rows, np.nonzero(is_near)[0]]
        return scores


@dataclass(frozen=True, slots=True)
class Measures:
    """Turns candidates into the graph's features."""

    bones: Array
    part_calibration: Array
    bone_calibration: Array
    geometry: Floats
    """`geometry_tables` for the complete graph."""

    def pairs(self, graph: str) -> Array:
        return {"complete": complete_pairs(len(self.bones) + 1), "tree": self.bones, "none": self.bones[:0]}[graph]

    def terms(self, found: Candidates, bone_scores: Floats, pairs: Array) -> Terms:
        nodes = log_probability(self.part_calibration[:, None], log_score(found.scores)[..., None])
        first, second = pairs.T
        points = found.points.astype(np.float32)
        steps = points[second, None] - points[first, :, None]
        edges = np.zeros((*steps.shape[:3], len(EDGE_SHARES)), np.float32)
        if len(pairs):
            rows = np.searchsorted(edge_numbers(pairs, len(points)), edge_numbers(self.bones, len(points)))
            edges[rows, :, :, 0] = log_probability(
                self.bone_calibration[:, None, None], log_score(bone_scores)[..., None]
            )
        edges[..., 1 : 1 + GEOMETRY_TERMS] = geometry_terms(self.geometry, edge_numbers(pairs, len(points)), steps)
        unlike = sum((band[second, None] - band[first, :, None]) ** 2 for band in np.moveaxis(found.colours, 2, 0))
        edges[..., -2] = -np.log1p(np.sqrt(unlike) / _COLOUR_UNIT)
        edges[..., -1] = -_OVERLAP_COST / (1 + ((steps[..., 0] ** 2 + steps[..., 1] ** 2) / _OVERLAP**2) ** 2)
        return Terms(nodes[..., None], edges, found.scores > 0)


def edge_numbers(pairs: Array, parts: int) -> Array:
    """Where these pairs stand among the complete graph's."""
    first, second = pairs.T
    return np.asarray(first * (2 * parts - 3 - first) // 2 + second - 1)
