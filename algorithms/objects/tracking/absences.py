"""Where objects were parked or went out of sight, since that is where they will move again."""

import math
from collections.abc import Sequence

from algorithms.objects.tracking.track import Track

_VANISHED_SECONDS = 15.0  # Long enough to get into a car and start it.
_MOST = 32


class Absences:
    def __init__(self) -> None:
        self._places: dict[int, tuple[tuple[int, int, int, int], float]] = {}
        """For each track, its corners and until when they count. The oldest is first."""

    def add(self, t: float, track: Track) -> None:
        """Note a track that is parked, or has just been lost."""
        self._places[track.id] = track.corners, math.inf if track.state == "parked" else t + _VANISHED_SECONDS
        if len(self._places) > _MOST:
            del self._places[min(self._places, key=lambda number: self._places[number][1])]

    def near(self, t: float, corners: Sequence[float]) -> int | None:
        """The latest track whose place is within half its height of this box."""
        for number, ((left, top, right, bottom), until) in reversed(self._places.items()):
            across, down = max(left - corners[2], corners[0] - right), max(top - corners[3], corners[1] - bottom)
            if 2 * max(across, down) < bottom - top and t < until:
                return number
        return None

    def forget(self, number: int) -> None:
        self._places.pop(number, None)
