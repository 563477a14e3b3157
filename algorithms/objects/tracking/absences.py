"""Where objects were parked or went out of sight, since that is where they will move again."""

from collections.abc import Sequence
from typing import NamedTuple

from algorithms.objects.tracking.track import Track

_VANISHED_SECONDS = 15.0  # Long enough to get into a car and start it.
_PARKED_SECONDS = 3 * 24 * 3600.0
_MOST = 32


class Absence(NamedTuple):
    track: Track
    until: float

    def is_all_of(self, corners: Sequence[float]) -> bool:
        """Whether a box is the whole of a parked object, which the model has not absorbed."""
        left, top, right, bottom = self.track.corners
        slack = (right - left + bottom - top) / 10
        is_same = all(abs(own - other) < slack for own, other in zip(self.track.corners, corners, strict=True))
        return is_same and self.track.state == "parked"


class Absences:
    def __init__(self) -> None:
        self._by_track: dict[int, Absence] = {}

    def add(self, t: float, track: Track) -> None:
        """Note a track that is parked, or has just been lost."""
        self._by_track[track.id] = Absence(
            track, t + (_PARKED_SECONDS if track.state == "parked" else _VANISHED_SECONDS)
        )
        self._by_track = dict([item for item in self._by_track.items() if t < item[1].until][-_MOST:])

    def near(self, t: float, corners: Sequence[float]) -> Absence | None:
        """The latest that was parked where this box is, or vanished within half its height of it."""
        for absence in reversed(self._by_track.values()):
            left, top, right, bottom = absence.track.corners
            across, down = max(left - corners[2], corners[0] - right), max(top - corners[3], corners[1] - bottom)
            reach = 0 if absence.track.state == "parked" else (bottom - top) / 2
            if max(across, down) < reach and t < absence.until:
                return absence
        return None

    def forget(self, number: int) -> None:
        self._by_track.pop(number, None)
