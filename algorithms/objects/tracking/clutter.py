"""Where candidates have come to nothing: lately, as in rain, and for minutes, as at a blind or a branch."""

import math

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import inline, kernel
from algorithms.objects.tracking.appearance import CONFIDENCE
from algorithms.objects.tracking.boxes import gap, translation
from algorithms.objects.tracking.records import Record

RECENT_MAP, RESTLESS_MAP = (6, 8), (30, 40)
_RECENT_SECONDS, _RESTLESS_SECONDS = 5.0, 300.0
_LINGERING_SECONDS = 6.0
_FAINT = 0.72  # Of confidence.
_MOST = 8.0  # Failures that a place remembers, so that it is trusted again within minutes of the wind dropping.


@inline
def squares_under(box: Floats, squares: Floats, width: int, height: int, margin: int) -> Floats:
    """The view of a map that a box covers, and so many squares around it."""
    rows, columns = squares.shape
    top, left = min(int(box[1] * rows / height), rows - 1), min(int(box[0] * columns / width), columns - 1)
    bottom, right = max(int((box[3] - 1) * rows / height), top, 0), max(int((box[2] - 1) * columns / width), left, 0)
    return squares[max(top - margin, 0) : bottom + 1 + margin, max(left - margin, 0) : right + 1 + margin]


@inline
def is_beside_a_track(candidate: Record, tracks: Array, times: float) -> bool:
    """Whether it may be the shadow or a loose piece of an object that is at least so many times as large."""
    for track in tracks:
        is_larger = track.alive and track.id and track.area >= times * candidate.area
        if is_larger and gap(track.box, candidate.box) < math.sqrt(track.area) / 2:
            return True
    return False


@inline
def doubt(candidate: Record) -> float:
    """How much a candidate counts as clutter. Dense traffic that the model is sure of must not silence itself."""
    return min(max((0.93 - float(candidate.cues[CONFIDENCE])) / 0.13, 0.05), 1.0)


@kernel
def note_failures(tracks: Array, elapsed: float, width: int, height: int, recent: Floats, restless: Floats) -> None:
    """Fade the maps by `elapsed` seconds, and add the candidates that have just ended or that linger."""
    for squares, seconds in ((recent, _RECENT_SECONDS), (restless, _RESTLESS_SECONDS)):
        kept, counts = np.float32(math.exp(-elapsed / seconds)), squares.ravel()
        for square in range(len(counts)):
            counts[square] = max(counts[square] * kept, np.float32(1e-6))  # Denormal numbers are slow.
    for track in tracks:
        has_lingered = track.alive and track.age > _LINGERING_SECONDS
        if not track.rejection or (track.alive and not has_lingered) or is_beside_a_track(track, tracks, 0.0):
            continue
        if not track.alive:
            ground = squares_under(track.box, recent, width, height, 0)
            ground[ground.shape[0] // 2, ground.shape[1] // 2] += doubt(track)
        # What is clear and on its way does not count, or a road whose traffic is hard to follow would go blind.
        travel = translation(track.box, track.lagging_box, width, height)
        if track.cues[CONFIDENCE] < _FAINT or (track.hits > 1 and travel < math.sqrt(track.usual_area)):
            amount = elapsed / 3 if has_lingered else min(0.3 * doubt(track) + float(track.age), 2.0)
            ground = squares_under(track.box, restless, width, height, 0)
            for spot in np.ndindex(ground.shape):
                ground[spot] = min(float(ground[spot]) + amount, _MOST)
