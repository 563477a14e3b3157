"""Which tracks are in which zones, and since when."""

from collections.abc import Mapping, Sequence

import numpy as np

from agent.config.shapes import Points
from agent.pipeline.events import TIME_TOLERANCE
from agent.pipeline.places import foot_point, jitter_margin
from agent.sources import Size
from algorithms.objects.geometry import fill_polygons, widen
from algorithms.objects.tracking import Track

LEAVING_SECONDS = 0.5
"""A box that loses its legs for a few frames has not left."""

type Stays = Mapping[int, Mapping[str, float]]
"""For each track that is in a zone, when it entered each."""


class Zones:
    """A track enters a zone at once, and leaves when it has been clear of it for a while, so that no state flaps."""

    def __init__(self) -> None:
        self.stays: Stays = {}
        """Replaced on every change and never altered, so that observations can share it."""
        self._bits: dict[str, int] = {}
        self._settled: dict[int, int] = {}
        self._leaving_since: dict[int, dict[str, float]] = {}

    def lay_out(self, polygons: Mapping[str, Points], size: Size) -> None:
        """Set the zones. A track stays in one that keeps its name, for as long as it stands there."""
        self._bits = {name: 1 << number for number, name in enumerate(polygons)}
        # One bit for each zone, so that a frame costs the same however many zones and corners there are.
        self._inside, self._near = np.zeros((2, size[1], size[0]), np.uint32)
        for name, points in polygons.items():
            inside = fill_polygons([points], size)
            self._inside[inside > 0] |= self._bits[name]
            self._near[widen(inside, jitter_margin(size)) > 0] |= self._bits[name]
        kept = {track: {name: stay[name] for name in stay if name in polygons} for track, stay in self.stays.items()}
        self.stays = {track: stay for track, stay in kept.items() if stay}
        self._settled = {}

    def step(self, t: float, tracks: Sequence[Track]) -> None:
        if not self._bits:
            return
        height, width = self._inside.shape
        for track in tracks:
            if not track.visible:
                continue
            x, y = foot_point(track)
            pixel = min(max(int(y), 0), height - 1), min(max(int(x), 0), width - 1)
            inside, near = self._inside.item(pixel), self._near.item(pixel)
            # Skip a track whose zones cannot have changed: it entered none, and is still near each that it was in.
            bits = self._settled.get(track.id)
            if bits is None or inside | (bits & near) != bits:
                self._move(t, track.id, inside, near)

    def forget(self, track: int) -> None:
        self._settled.pop(track, None)
        self._leaving_since.pop(track, None)
        if track in self.stays:
            self.stays = {other: stay for other, stay in self.stays.items() if other != track}

    def _move(self, t: float, track: int, inside: int, near: int) -> None:
        before, was_leaving = self.stays.get(track, {}), self._leaving_since.pop(track, {})
        stay, leaving, bits = {}, {}, 0
        for name, bit in self._bits.items():
            if inside & bit or (name in before and near & bit):
                stay[name] = before.get(name, t)
                bits |= bit
            elif name in before and t - was_leaving.get(name, t) < LEAVING_SECONDS - TIME_TOLERANCE:
                stay[name], leaving[name] = before[name], was_leaving.get(name, t)
        if leaving:
            self._leaving_since[track] = leaving
            self._settled.pop(track, None)
        else:
            self._settled[track] = bits
        if stay != before:
            self.stays = {other: each for other, each in {**self.stays, track: stay}.items() if each}
