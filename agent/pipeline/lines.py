"""Tracks that cross lines, and in which direction."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from agent.config.shapes import Points
from agent.messages import Crossing, Direction, LineCounts
from agent.pipeline.places import foot_point, jitter_margin
from agent.sources import Size
from algorithms.objects.tracking import Track


@dataclass(slots=True)
class _Approach:
    """One track, in one line's own axes. Offsets are pixels to its right; `along` runs from 0 to 1 over its length."""

    offset: float
    along: float
    came_from_right: bool
    passed_between_ends: bool = False


class _Line:
    def __init__(self, name: str, points: Points, size: Size) -> None:
        self.name = name
        self.points = points
        self.approaches: dict[int, _Approach] = {}
        (self._x, self._y), (end_x, end_y) = ((x * size[0], y * size[1]) for x, y in points)
        self._length = math.hypot(end_x - self._x, end_y - self._y)
        self._cos, self._sin = (end_x - self._x) / self._length, (end_y - self._y) / self._length
        self._margin = jitter_margin(size)

    def follow(self, track: int, x: float, y: float) -> Direction | None:
        """The side that the track has just crossed to, if it has."""
        x, y = x - self._x, y - self._y
        offset, along = y * self._cos - x * self._sin, (x * self._cos + y * self._sin) / self._length
        is_right = offset > 0
        if (approach := self.approaches.get(track)) is None:
            self.approaches[track] = _Approach(offset, along, is_right)
            return None
        if is_right != (approach.offset > 0):
            share = approach.offset / (approach.offset - offset)
            approach.passed_between_ends = 0 <= approach.along + share * (along - approach.along) <= 1
        approach.offset, approach.along = offset, along
        if is_right == approach.came_from_right or abs(offset) < self._margin:
            return None
        approach.came_from_right = is_right
        if not approach.passed_between_ends:
            return None
        return "right" if is_right else "left"


class Lines:
    """A crossing counts once the track is clear of the line, so that jitter on it counts nothing."""

    def __init__(self) -> None:
        self.counts: Mapping[str, LineCounts] = {}
        """Replaced on every change and never altered, so that observations can share it."""
        self._lines: dict[str, _Line] = {}

    def lay_out(self, lines: Mapping[str, Points], size: Size) -> None:
        """Set the lines. One that keeps its name keeps its counts."""
        before, self._lines = self._lines, {name: _Line(name, points, size) for name, points in lines.items()}
        for name, line in self._lines.items():
            if name in before and before[name].points == line.points:
                line.approaches = before[name].approaches
        self.count_from({})

    def count_from(self, counts: Mapping[str, LineCounts]) -> None:
        """Set the counts of the named lines."""
        known = {**self.counts, **counts}
        self.counts = {name: known.get(name, LineCounts()) for name in self._lines}

    def step(self, t: float, tracks: Sequence[Track]) -> list[Crossing]:
        crossings: list[Crossing] = []
        if not self._lines:
            return crossings
        for track in tracks:
            if not track.visible:
                continue
            x, y = foot_point(track)
            for line in self._lines.values():
                if direction := line.follow(track.id, x, y):
                    crossings.append(Crossing(line=line.name, track=track.id, direction=direction, t=t))
                    count = self.counts[line.name]
                    count = count.model_copy(update={direction: getattr(count, direction) + 1})
                    self.counts = {**self.counts, line.name: count}
        return crossings

    def forget(self, track: int) -> None:
        for line in self._lines.values():
            line.approaches.pop(track, None)
