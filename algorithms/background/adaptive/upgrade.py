"""A state that was saved in an earlier format."""

from collections.abc import Mapping

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.background.adaptive.grid import Grid
from algorithms.background.adaptive.update import MEMORY

_UNCHANGED = ("gain", "offset", "weight", "thermal", "featureless", "ceiling", "balance", "gram", "detail")
_PLANES = ("bands", "luma", "expected", "mean", "basis", "tint", "tint_noise", "noise", "flicker", "covered")


def from_version_1(old: Mapping[str, Array], grid: Grid, blank: Mapping[str, Array]) -> dict[str, Array]:
    """The calibration, the scene, its noise and the objects in it carry over. The rest is as in `blank`."""
    height, width = map(int, old["shape"][:2])
    old_cell = 2 if height * width < 600 * 450 else 3

    def regridded(name: str) -> Array:
        planes = np.asarray(old[name])
        if old_cell == grid.cell:
            return planes
        pictures = planes.astype(np.float32).reshape(-1, -(-height // old_cell) + 2, -(-width // old_cell) + 2)
        size = grid.columns - 2, grid.rows - 2
        resized = [np.pad(cv2.resize(p[1:-1, 1:-1], size, interpolation=cv2.INTER_AREA), 1, "edge") for p in pictures]
        return np.array(resized, planes.dtype).reshape(*planes.shape[:-1], grid.size)

    progress = np.asarray(old["progress"], float).reshape(6)
    new = {**blank, **{name: old[name] for name in _UNCHANGED}, **{name: regridded(name) for name in _PLANES}}
    return new | {
        "foreground": (regridded("foreground") > 0) * np.uint8(255),
        "excluded": regridded("held"),
        "last_update": new["luma"],
        "recent": new["luma"],
        "steady_look": new["expected"],
        "updates": np.array(progress[1]),
        "age": np.full_like(blank["age"], np.clip(progress[1], 1, MEMORY)),
    }
