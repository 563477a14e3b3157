"""All that training learns, and its form as plain arrays."""

from collections.abc import Mapping
from dataclasses import dataclass, fields
from itertools import product

import numpy as np
from numpy.typing import DTypeLike

from algorithms.arrays import Array, Floats
from algorithms.parts.candidates import EDGE_SHARES, GRAPHS
from algorithms.parts.forest import Forest
from algorithms.parts.geometry import ANGLE, LENGTH
from algorithms.parts.graph import Weights, complete_pairs
from algorithms.parts.maps import window_span
from algorithms.parts.segments import DESCRIPTOR
from algorithms.saved_state import SavedState

FORMAT = 1
MOST_PARTS = 64
WEIGHTINGS = ("learned", "heuristic")

_LARGEST_NUMBER = 1e6
_LOWEST_LOG = -60


@dataclass(frozen=True, slots=True)
class Learned:
    parts: tuple[str, ...]
    sizes: Array
    """A small, a usual and a large object's size in the training pictures."""
    stages: tuple[Forest, ...]
    bone_forest: Forest
    bones: Array
    part_calibration: Array
    bone_calibration: Array
    geometry: Floats
    weights: Mapping[tuple[str, str], Weights]
    """By graph and weighting."""
    confidence: Array

    def arrays(self) -> dict[str, Array]:
        arrays = {"format": np.array(FORMAT), "parts": np.array(self.parts), "stages": np.array(len(self.stages))}
        for name in ("sizes", "bones", "part_calibration", "bone_calibration", "geometry", "confidence"):
            arrays[name] = getattr(self, name)
        groups: dict[str, Forest | Weights] = {"bone_forest": self.bone_forest}
        groups |= {f"stage{number}": forest for number, forest in enumerate(self.stages)}
        groups |= {"_".join(key): weights for key, weights in self.weights.items()}
        for prefix, group in groups.items():
            arrays |= {f"{prefix}_{field.name}": getattr(group, field.name) for field in fields(group)}
        return {name: array.copy() for name, array in arrays.items() if not name.endswith("_pairs")}

    @classmethod
    def of(cls, arrays: Mapping[str, Array]) -> Learned:
        """Checks every shape and index, since kernels do not."""
        saved = _Saved(arrays, "the detector")
        saved.require_version(FORMAT, "format", "; upgrade or retrain")
        names = saved.array("parts", np.str_, (None,))
        count, stages = len(names), int(saved.array("stages", np.int64, ()))
        saved.require(2 <= count <= MOST_PARTS and len(set(names)) == count, "parts")
        saved.require(stages >= 1, "stages")
        sizes, bones = saved.array("sizes", np.float64, (3,)), saved.array("bones", np.int64, (count - 1, 2))
        saved.require(1 / _LARGEST_NUMBER < sizes[0] <= sizes[1] <= sizes[2], "sizes")
        is_ordered = (bones[:, 0] >= 0) & (bones[:, 0] < bones[:, 1]) & (bones[:, 1] < count)
        saved.require(is_ordered.all() and (np.diff(bones @ [count, 1]) > 0).all(), "bones")
        pairs = dict(zip(GRAPHS, (complete_pairs(count), bones, bones[:0]), strict=True))
        geometry = saved.array("geometry", np.float32, (len(pairs["complete"]), LENGTH.bins, ANGLE.bins))
        saved.require(((geometry > _LOWEST_LOG) & (geometry <= 0)).all(), "geometry")
        return cls(
            parts=tuple(names.tolist()),
            sizes=sizes,
            stages=tuple(saved.forest(f"stage{number}", window_span(count), count) for number in range(stages)),
            bone_forest=saved.forest("bone_forest", DESCRIPTOR, count - 1),
            bones=bones,
            part_calibration=saved.array("part_calibration", np.float64, (count, 2)),
            bone_calibration=saved.array("bone_calibration", np.float64, (count - 1, 2)),
            geometry=geometry,
            weights={key: saved.weights("_".join(key), count, pairs[key[0]]) for key in product(GRAPHS, WEIGHTINGS)},
            confidence=saved.array("confidence", np.float64, (3,)),
        )


class _Saved(SavedState):
    def array(self, name: str, dtype: DTypeLike, shape: tuple[int | None, ...], *, exact: bool = False) -> Array:
        """Also refuses numbers so large that sums of them would overflow."""
        array = super().array(name, dtype, shape, exact=exact)
        self.require(array.dtype.kind != "f" or (np.abs(array) < _LARGEST_NUMBER).all(), name)
        return array

    def forest(self, prefix: str, span: int, classes: int) -> Forest:
        forest = Forest(
            self.array(f"{prefix}_nodes", np.int32, (None, 4)),
            self.array(f"{prefix}_roots", np.int32, (None,)),
            self.array(f"{prefix}_leaves", np.uint8, (None, classes)),
        )
        self.require(forest.is_sound(span), prefix)
        return forest

    def weights(self, prefix: str, parts: int, pairs: Array) -> Weights:
        return Weights(
            pairs,
            self.array(f"{prefix}_nodes", np.float64, (parts, 2)),
            self.array(f"{prefix}_edges", np.float64, (len(pairs), len(EDGE_SHARES) + 1)),
            self.array(f"{prefix}_node_levels", np.float64, (parts, 1)),
            self.array(f"{prefix}_edge_levels", np.float64, (len(pairs), len(EDGE_SHARES))),
        )
