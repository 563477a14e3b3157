"""One call a frame: masks in, confirmed tracks out."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array, Image, Mask
from algorithms.diagnostics import Diagnostics
from algorithms.jit import kernel
from algorithms.objects.blobs import find_blobs
from algorithms.objects.tracking.appearance import novelty
from algorithms.objects.tracking.association import associate
from algorithms.objects.tracking.candidates import BIRTH_MAP, REJECTIONS, VISIT_MAP, Candidate, measure, note_clutter
from algorithms.objects.tracking.confirmation import Circumstances, judge
from algorithms.objects.tracking.records import TRACK
from algorithms.saved_state import SavedState

MAX_TRACKS = 64
"""Only so many of the largest blobs are followed, which bounds the time of a frame."""

_STATE_VERSION = 1
_SMALLEST_FOLLOWED = 1 / 3  # Of `min_area`. Smaller blobs measure the clutter, and objects enter small.
_WATCHED_AFTER_RELEARNING = 1.0  # Seconds, at most.
_LONGEST_STEP = 3.0  # Seconds. No velocity predicts across more.


class Track(NamedTuple):
    """An object, in the mask's pixels."""

    id: int
    corners: tuple[int, int, int, int]
    """Left, top, right and bottom."""
    area: int
    velocity: tuple[float, float]
    """Pixels a second."""
    age: float
    """Seconds since it was first seen."""
    visible: bool
    """False while it is hidden, and its box is a prediction."""
    measurements: dict[str, float]
    """What it was confirmed on."""


class Tracker:
    """Follows the blobs of a mask, and reports those that have shown themselves to be objects.

    Args:
        size: The masks' width and height.
        min_duration: Seconds for which an object must be seen. It also takes three frames.
        min_area: The smallest object, as a share of the picture.
        sensitivity: From 0 to 1. Each 0.5 more halves how far an object must move, and tolerates a higher penalty.

    All but `size` are attributes, which may be changed between frames.
    """

    def __init__(
        self, size: tuple[int, int], min_duration: float = 0.3, min_area: float = 0.001, sensitivity: float = 0.5
    ) -> None:
        self._size = size
        self.min_duration, self.min_area, self.sensitivity = min_duration, min_area, sensitivity
        self._tracks = np.zeros(2 * MAX_TRACKS, TRACK)
        self._births, self._visits = np.zeros(BIRTH_MAP, np.float32), np.zeros(VISIT_MAP, np.float32)
        self._visitors = np.zeros(VISIT_MAP, np.int64)
        self._watched = np.zeros(())
        self._tally = np.zeros(len(REJECTIONS), np.int64)
        self._measurements: list[dict[str, float]] = [{} for _ in self._tracks]
        self._confirmed: list[Track] = []
        self.last_id = 0
        """The next track gets the number after this."""
        self._time: float | None = None

    @property
    def suppressed(self) -> Counter[str]:
        """How many candidates ended unconfirmed, by the reason for their last rejection."""
        return +Counter(dict(zip(REJECTIONS[1:], self._tally[1:].tolist(), strict=True)))

    def state(self) -> dict[str, Array]:
        """The clutter that has been seen. Tracks are not kept: they are found again within a second."""
        return {name: np.array(array) for name, array in self._learned().items()} | {
            "version": np.array(_STATE_VERSION)
        }

    def restore(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state()`. Raises a ValueError for anything else."""
        saved, learned = SavedState(state, "the tracker's state"), self._learned()
        saved.require_version(_STATE_VERSION)
        arrays = saved.like(learned)
        self.reset()
        for name, own in learned.items():
            own[...] = np.abs(arrays[name])

    def reset(self) -> None:
        """Forget every track. Ids are not used again."""
        self._tracks["alive"] = self._tracks["rejection"] = self._births[:] = self._visits[:] = self._watched[...] = 0
        self._confirmed, self._time = [], None

    def update(self, t: float, image: Image, mask: Mask, diagnostics: Diagnostics | None = None) -> Sequence[Track]:
        """The confirmed tracks after the frame at `t` seconds, oldest first."""
        if diagnostics and diagnostics.relearning:
            # A restarted model's masks are unreliable: drop the candidates, and confirm as strictly as at start-up.
            self._watched[...] = min(float(self._watched), _WATCHED_AFTER_RELEARNING)
            self._tracks["alive"] &= self._tracks["id"] > 0
        if diagnostics and (diagnostics.unusable or diagnostics.relearning):
            return self._confirmed
        elapsed = 0.0 if self._time is None else min(max(t - self._time, 0.0), _LONGEST_STEP)
        self._time = t
        smallest = _SMALLEST_FOLLOWED * self.min_area * self._size[0] * self._size[1]
        associate(self._tracks, find_blobs(mask, smallest, MAX_TRACKS).table, elapsed, *self._size)
        note_clutter(self._tracks, elapsed, *self._size, self._births, self._visits, self._visitors, self._tally)
        self._watched[...] = float(self._watched) + elapsed
        limits = float(self.min_duration), float(self.min_area), 4.0 ** (0.5 - self.sensitivity)
        moving = measure(self._tracks, *self._size, *limits, self._births, self._visits)
        for slot, *values in moving[: MAX_TRACKS - len(self._confirmed)].tolist() if len(moving) else ():
            circumstances = Circumstances(
                diagnostics.relit if diagnostics else 0.0, float(self._watched), self.sensitivity
            )
            self._judge(int(slot), Candidate(*values), circumstances, image, mask)
        if self._confirmed or len(moving):
            self._confirmed = [
                Track(
                    int(id_),
                    (int(x0), int(y0), int(x1), int(y1)),
                    int(area),
                    (vx, vy),
                    age,
                    not unseen,
                    self._measurements[int(slot)],
                )
                for id_, x0, y0, x1, y1, area, vx, vy, age, unseen, slot in sorted(
                    _describe(self._tracks, *self._size).tolist()
                )
            ]
        return self._confirmed

    def _judge(self, slot: int, candidate: Candidate, circumstances: Circumstances, image: Image, mask: Mask) -> None:
        track = self._tracks[slot]
        rejection, measurements = judge(
            candidate, circumstances, lambda: novelty(image, mask, track["box"].astype(int))
        )
        track["rejection"] = REJECTIONS.index(rejection)
        if not rejection:
            self.last_id += 1
            track["id"], self._measurements[slot] = self.last_id, measurements

    def _learned(self) -> dict[str, Array]:
        return {"births": self._births, "visits": self._visits, "watched": self._watched}


@kernel
def _describe(tracks: Array, width: int, height: int) -> Array:
    """A row for each confirmed track: id, corners within the picture, area, velocity, age, seconds unseen, slot."""
    rows, count = np.empty((len(tracks), 11)), 0
    for slot, track in enumerate(tracks):
        if track.alive and track.id:
            row = rows[count]
            for axis, length in enumerate((width, height)):
                row[1 + axis] = min(max(round(track.box[axis]), 0), length - 1)
                row[3 + axis] = min(max(round(track.box[axis + 2]), row[1 + axis] + 1), length)
                row[6 + axis] = track.own_velocity[axis]
            row[0], row[5], row[8], row[9], row[10] = track.id, track.area, track.age, track.unseen, slot
            count += 1
    return rows[:count]
