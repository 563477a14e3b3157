"""One call a frame: masks in, confirmed tracks out."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Image, Mask
from algorithms.background.protocol import Diagnostics
from algorithms.objects.blobs import find_blobs
from algorithms.objects.tracking.association import associate
from algorithms.objects.tracking.confirmation import CLUTTER_GRID, MEASURES, measure
from algorithms.objects.tracking.records import TRACK

MAX_TRACKS = 64


class Track(NamedTuple):
    id: int
    corners: tuple[int, int, int, int]
    area: int
    velocity: tuple[float, float]
    age: float
    visible: bool
    measurements: dict[str, float]


class Tracker:
    def __init__(self, size: tuple[int, int], min_duration: float = 0.3, min_area: float = 0.001, sensitivity: float = 0.5) -> None:
        self._size, self._min_duration, self._min_area, self.sensitivity = size, min_duration, min_area, sensitivity
        self.suppressed: Counter[str] = Counter()
        self._tracks = np.zeros(128, TRACK)
        self._clutter = np.zeros(CLUTTER_GRID, np.float32)
        self._time: float | None = None
        self._count = 0
        self._measurements: dict[int, dict[str, float]] = {}

    def reset(self) -> None:
        self._tracks["alive"] = False

    def update(self, t: float, image: Image, mask: Mask, diagnostics: Diagnostics | None = None) -> Sequence[Track]:
        if not (diagnostics and (diagnostics.unusable or diagnostics.relearning)):
            elapsed, self._time = 0.0 if self._time is None else t - self._time, t
            associate(self._tracks, find_blobs(mask, self._min_area * mask.size / 3, 64).table, elapsed, *self._size, 0.0)
            for row in measure(self._tracks, self._clutter, elapsed, *self._size).tolist():
                m = dict(zip(MEASURES, row, strict=True))
                slot = int(m.pop("slot"))
                if self._confirm(m, image, mask, slot):
                    self._count += 1
                    self._tracks["id"][slot] = self._count
                    self._measurements[slot] = m
        w, h = self._size
        return [
            Track(int(r["id"]), tuple(np.clip(r["box"].round(), 0, [w, h, w, h]).astype(int).tolist()), int(r["area"]), tuple(r["velocity"].tolist()), float(r["age"]), bool(r["unseen"] == 0), self._measurements[slot])
            for slot in np.flatnonzero(self._tracks["alive"] & (self._tracks["id"] > 0)) for r in [self._tracks[slot]]
        ]

    def _confirm(self, m, image, mask, slot):
        return m["seconds"] >= self._min_duration - 1e-6 and m["area"] >= self._min_area and m["journey"] > 0.15
