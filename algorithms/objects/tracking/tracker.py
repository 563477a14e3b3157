"""One call a frame: masks in, confirmed tracks out."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence

import numpy as np

from algorithms.arrays import Array, Image, Mask, as_cube
from algorithms.diagnostics import NO_EVIDENCE, Diagnostics
from algorithms.objects.blobs import find_blobs
from algorithms.objects.tracking.absences import Absences
from algorithms.objects.tracking.appearance import describe, measure_palette
from algorithms.objects.tracking.association import associate
from algorithms.objects.tracking.classifier import (
    REJECTIONS,
    Classifier,
    count_rejections,
    judge,
    shipped_classifier,
    threshold,
)
from algorithms.objects.tracking.clock import Clock
from algorithms.objects.tracking.clutter import RECENT_MAP, RESTLESS_MAP, note_failures
from algorithms.objects.tracking.features import FEATURES, Circumstances, measure
from algorithms.objects.tracking.motion import predict
from algorithms.objects.tracking.perspective import Perspective
from algorithms.objects.tracking.records import TRACK
from algorithms.objects.tracking.splitting import detect
from algorithms.objects.tracking.states import advance
from algorithms.objects.tracking.track import STATES, Track
from algorithms.saved_state import SavedState

MAX_TRACKS = 64
"""Only so many of the largest blobs are followed, which bounds the time of a frame."""

_STATE_VERSION = 2
_SMALLEST_FOLLOWED = 1 / 3  # Of `min_area`. Smaller blobs measure the clutter, and objects enter small.
_WATCHED_AFTER_RELEARNING = 1.0  # Seconds, at most.
_FIRST_PRESENCE = 5.0  # Log-odds. What has just been confirmed is not given up in its first seconds.
_EXPECTED = 3.0  # Log-odds for a candidate that begins where an object was parked or vanished, or on a torch.
_UNMOVED = 0.1  # Sizes.
_NO_DIAGNOSTICS = Diagnostics()


class Tracker:
    """Follows the blobs of a mask, and reports those that have shown themselves to be objects.

    Args:
        size: The masks' width and height.
        min_duration: Seconds for which an object must be seen. It also takes two frames.
        min_area: The smallest object, as a share of the picture.
        sensitivity: From 0 to 1. It moves the threshold on the classifier's score.
        hold: Seconds without a stir after which an object is parked, and its track ends.
        classifier: By default, the one that comes with the package.

    All but `size` and `classifier` are attributes, which may be changed between frames.
    """

    def __init__(
        self, size: tuple[int, int], min_duration: float = 0.3, min_area: float = 0.0001, sensitivity: float = 0.5,
        hold: float = math.inf, classifier: Classifier | None = None,
    ) -> None:  # fmt: skip
        self._size, self._classifier = size, classifier or shipped_classifier()
        self.min_duration, self.min_area, self.sensitivity, self.hold = min_duration, min_area, sensitivity, hold
        self._tracks = np.zeros(2 * MAX_TRACKS, TRACK)
        self._features = np.zeros((len(self._tracks), len(FEATURES)), np.float32)
        self._maps = np.zeros(RECENT_MAP, np.float32), np.zeros(RESTLESS_MAP, np.float32)
        self._perspective = Perspective(size)
        self._watched = np.zeros(())
        self._tally = np.zeros(len(REJECTIONS), np.int64)
        self._measurements: list[dict[str, float]] = [{} for _ in self._tracks]
        self._confirmed: list[Track] = []
        self._absences, self._clock = Absences(), Clock()
        self._is_busy = False
        self.last_id = 0
        """The next track gets the number after this."""

    @property
    def suppressed(self) -> Counter[str]:
        """How many candidates ended unconfirmed, by what spoke most against each."""
        return +Counter(dict(zip(REJECTIONS[1:], self._tally[1:].tolist(), strict=True)))

    def state(self) -> dict[str, Array]:
        """The clutter and the walkers that have been seen. Tracks are found again as soon as they move."""
        return {name: np.array(array) for name, array in (self._learned() | {"version": _STATE_VERSION}).items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state()`. Raises a ValueError for anything else."""
        if np.array_equal(state.get("version", 0), 1):  # It knew no perspective.
            state = {**state, "version": np.array(_STATE_VERSION), "walkers": np.zeros_like(self._perspective.samples)}
        saved, learned = SavedState(state, "the tracker's state"), self._learned()
        saved.require_version(_STATE_VERSION)
        arrays = saved.like(learned)
        for name, own in learned.items():
            own[...] = np.abs(arrays[name])
        self._perspective.fit()

    def reset(self) -> None:
        """Frames have stopped: forget what moves. Someone who stands would not be found again, so they are kept."""
        standing = [track.id for track in self._confirmed if track.state == "standing"]
        self._tracks["alive"] &= np.isin(self._tracks["id"], standing)
        self._tracks["rejection"], self._confirmed, self._clock = 0, [], Clock()

    def update(self, t: float, image: Image, mask: Mask, diagnostics: Diagnostics | None = None) -> Sequence[Track]:
        """The confirmed tracks after the frame at `t` seconds, oldest first."""
        diagnostics, tracks = diagnostics or _NO_DIAGNOSTICS, self._tracks
        if diagnostics.relearning:
            # A restarted model's masks are unreliable: drop the candidates, and confirm as strictly as at start-up.
            self._watched[...] = min(float(self._watched), _WATCHED_AFTER_RELEARNING)
            tracks["alive"] &= tracks["id"] > 0
        if diagnostics.unusable or diagnostics.relearning:
            return self._confirmed
        elapsed = self._clock.step(t)
        self._watched[...] = float(self._watched) + elapsed
        mask, min_pixels = np.ascontiguousarray(mask, np.uint8), float(self.min_area * mask.size)
        blobs = find_blobs(mask, _SMALLEST_FOLLOWED * min_pixels, MAX_TRACKS)
        if len(blobs) or self._is_busy:
            cube, evidence, plane = as_cube(image), diagnostics.evidence, self._perspective.plane
            palette = measure_palette(cube)
            predict(tracks, elapsed)
            detections = detect(blobs.table, blobs.runs, tracks, cube, palette, plane, elapsed)
            describe(detections, cube, mask, evidence or NO_EVIDENCE, palette)
            associate(tracks, detections, elapsed, mask, palette, plane)
            now = Circumstances(float(diagnostics.relit), elapsed, float(self._watched), float(evidence is not None))
            measure(tracks, now, *self._size, *self._maps, plane, self._features)
            scores = judge(tracks, self._features, self._classifier, elapsed, float(self.min_duration), min_pixels)
            self._confirm(t, scores + _EXPECTED if diagnostics.beams else scores)
            self._report(t, advance(tracks, elapsed, float(self.hold), *self._size, plane))
            self._is_busy = bool(np.count_nonzero(tracks["alive"]))
        note_failures(tracks, elapsed, *self._size, *self._maps)
        count_rejections(tracks, self._features, self._classifier, self._tally)
        return self._confirmed

    def _confirm(self, t: float, scores: Array) -> None:
        """Give an id to each candidate whose score, of (slots,), is over the threshold."""
        least, last_id = threshold(self.sensitivity), self.last_id + MAX_TRACKS - len(self._confirmed)
        for slot in (scores > least - _EXPECTED).nonzero()[0].tolist():
            track, score = self._tracks[slot], float(scores[slot])
            features = dict(zip(FEATURES, self._features[slot].tolist(), strict=True))
            if absence := self._absences.near(t, box := track["box"].tolist()):
                if absence.is_all_of(box) and features["growth"] + features["distance"] < _UNMOVED:
                    continue
                score += _EXPECTED / (1 + 2 * features["restlessness"])
                features["follows"] = absence.track.id
            if score > least and self.last_id < last_id:
                self.last_id += 1
                track["id"], track["rejection"], track["presence"] = self.last_id, 0, _FIRST_PRESENCE
                self._measurements[slot] = {
                    name: round(value, 3) for name, value in ({"score": score} | features).items()
                }
                self._absences.forget(absence.track.id if absence else 0)

    def _report(self, t: float, reports: Array) -> None:
        """Make the tracks from (n,) `REPORT`, and learn from them."""
        self._confirmed = []
        for row in sorted(reports.tolist()):
            (number, slot), (area, state, vx, vy, age, height, visible, is_walker, is_lost) = row[:2], row[6:]
            measurements = self._measurements[slot]
            track = Track(number, row[2:6], area, (vx, vy), age, visible, measurements, STATES[state], height or None)
            self._confirmed.append(track)
            if is_walker:
                self._perspective.add(t, track)
            if is_lost or track.state == "parked":
                self._absences.add(t, track)
            elif visible:
                self._absences.forget(number)

    def _learned(self) -> dict[str, Array]:
        births, visits = self._maps
        return {"births": births, "visits": visits, "watched": self._watched, "walkers": self._perspective.samples}
