"""Measurements of the candidates that have moved, and of the clutter among which they did."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float64 as f64

from algorithms.arrays import Array, Floats
from algorithms.jit import inline, kernel
from algorithms.objects.blobs import Integers
from algorithms.objects.tracking.records import Record

REJECTIONS = ("", "too_small", "too_brief", "in_place", "erratic", "clutter", "weather", "light", "like_the_scene")
_NONE, _TOO_SMALL, _TOO_BRIEF, _IN_PLACE, _ERRATIC = range(5)

BIRTH_MAP, VISIT_MAP = (6, 8), (30, 40)

_CLUTTER_SECONDS = 5.0
_MIN_HITS = 3  # An insect is detected in only one or two frames.
_LARGEST_UNIT = 0.11  # Distances are in a candidate's own size, up to this share of the picture's.
_DISTANCE, _STRAIGHTNESS, _WOBBLE = 0.45, 0.45, 0.36
_LOOK_SECONDS = 0.07
_TIME_TOLERANCE = 1e-6  # Timestamps are rounded, so 0.7 - 0.4 must count as 0.3.
# Something steady that has lasted this long, and still moves, may be slow or come straight at the camera.
_SLOW_SECONDS, _SLOW_DISTANCE, _SLOW_PIXELS, _SLOW_WOBBLE = 1.5, 0.2, 4.0, 0.15
# What is this large and steady is traffic. It must not count as clutter, or a busy road would silence itself.
_TRAFFIC_AREA, _TRAFFIC_STRAIGHTNESS, _TRAFFIC_WOBBLE = 0.004, 0.75, 0.25


class Candidate(NamedTuple):
    seconds: float
    area: float
    """As a share of the picture."""
    distance: float
    """Since it was first seen, in its own size, of which a large object needs less."""
    wobble: float
    """The mean relative change of its area from frame to frame."""
    leap: float
    """The longest step, as a share of its recent path."""
    fill: float
    """Of its box."""
    aspect: float
    """Width over height."""
    speed: float
    """Own sizes a second."""
    fall: float
    """The downward part of that."""
    births_nearby: float
    """Candidates that began lately in the ninth of the picture around it, itself included."""
    births: float
    """The same for the whole picture."""
    visits: float
    """Candidates that have lately covered the ground that it is on."""


_COLUMNS = 1 + len(Candidate._fields)


@inline
def _translation(box: Floats, earlier: Floats, width: int, height: int) -> float:
    """How far both of two opposite sides have moved the same way. A side that was on the picture's edge has no say."""
    squared = 0.0
    for axis, length in enumerate((width, height)):
        near, far = box[axis] - earlier[axis], box[axis + 2] - earlier[axis + 2]
        if earlier[axis] < 1:
            near = far
        elif earlier[axis + 2] > length - 1:
            far = near
        squared += min(near * near, far * far) if near * far > 0 else 0.0
    return math.sqrt(squared)


@inline
def _growth(box: Floats, earlier: Floats) -> float:
    """How far the sides have moved, if the box has grown or shrunk both ways."""
    across, down = box[2] - box[0] - earlier[2] + earlier[0], box[3] - box[1] - earlier[3] + earlier[1]
    return float(min(abs(across), abs(down)) / 2) if across * down > 0 else 0.0


@inline
def _beside_a_track(tracks: Array, candidate: Record) -> bool:
    for track in tracks:
        if track.alive and track.id:
            box, (x, y), reach = track.box, candidate.centre, math.sqrt(track.area) / 2
            if box[0] - reach < x < box[2] + reach and box[1] - reach < y < box[3] + reach:
                return True
    return False


@inline
def _square(x: float, y: float, width: int, height: int, squares: Floats) -> tuple[int, int]:
    rows, columns = squares.shape
    return min(max(int(y * rows / height), 0), rows - 1), min(max(int(x * columns / width), 0), columns - 1)


@inline
def _ground(track: Record, width: int, height: int, squares: Array) -> Array:
    top, left = _square(track.box[0], track.box[1], width, height, squares)
    bottom, right = _square(track.box[2] - 1, track.box[3] - 1, width, height, squares)
    return squares[top : bottom + 1, left : right + 1]


@inline
def _fill(track: Record) -> float:
    return float(track.area / max((track.box[2] - track.box[0]) * (track.box[3] - track.box[1]), 1.0))


@kernel
def note_clutter(
    tracks: Array, elapsed: float, width: int, height: int, births: Floats, visits: Floats, visitors: Integers,
    tally: Integers,
) -> None:  # fmt: skip
    """Count the candidates' births and visits, and add those that have ended to `tally`, by their last rejection."""
    fading = np.float32(math.exp(-elapsed / _CLUTTER_SECONDS))
    for counts in (births.ravel(), visits.ravel()):
        for square in range(len(counts)):
            counts[square] = max(counts[square] * fading, np.float32(1e-6))
    for track in tracks:
        if not track.alive:
            tally[track.rejection] += 1
            track.rejection = _NONE
        elif not track.id and track.rejection == _NONE:
            track.rejection, track.serial = _TOO_SMALL, visitors.max() + 1
            if not _beside_a_track(tracks, track):
                row, column = _square(track.centre[0], track.centre[1], width, height, births)
                births[row, column] += 1
                track.counted = 1 + row * births.shape[1] + column
        if track.alive and track.counted and not track.id and not track.unseen:
            ground, last = _ground(track, width, height, visits), _ground(track, width, height, visitors)
            for spot in np.ndindex(ground.shape):
                ground[spot] += _fill(track) * (last[spot] != track.serial)
                last[spot] = track.serial


@kernel
def measure(
    tracks: Array, width: int, height: int, min_duration: float, min_area: float, strictness: float, births: Floats,
    visits: Floats,
) -> Array:  # fmt: skip
    """A row of (slot, *Candidate) for each that has moved steadily. For the others, the rejection is noted."""
    rows, count = np.empty((len(tracks), _COLUMNS)), 0
    for slot, track in enumerate(tracks):
        area = track.area / (width * height)
        if not track.alive or track.id or track.unseen or area < min_area:
            continue
        if track.hits < _MIN_HITS or track.age < min_duration - _TIME_TOLERANCE:
            track.rejection = _TOO_BRIEF
            continue
        box, size = track.box, math.sqrt(track.area)
        unit = min(size, _LARGEST_UNIT * math.sqrt(width * height))
        pixels = _translation(box, track.first_box, width, height)
        straightness, wobble = math.hypot(track.net[0], track.net[1]) / (track.path + 1), track.wobble / track.steps
        moved = pixels >= _DISTANCE * unit * strictness
        is_slow_mover = (
            track.age >= _SLOW_SECONDS
            and wobble < _SLOW_WOBBLE
            and max(pixels, _growth(box, track.first_box)) >= max(_SLOW_DISTANCE * unit * strictness, _SLOW_PIXELS)
            and max(_translation(box, track.lagging_box, width, height), _growth(box, track.lagging_box)) >= 1
        )
        if not is_slow_mover and not (moved and straightness >= _STRAIGHTNESS and wobble <= _WOBBLE):
            track.rejection = _ERRATIC if moved else _IN_PLACE
            continue
        if track.counted and area > _TRAFFIC_AREA and straightness > _TRAFFIC_STRAIGHTNESS and wobble < _TRAFFIC_WOBBLE:
            births.ravel()[track.counted - 1] -= math.exp(-track.age / _CLUTTER_SECONDS)
            track.counted = 0
        if track.looked < _LOOK_SECONDS:
            continue
        i, j = _square(track.centre[0], track.centre[1], width, height, births)
        nearby = births[max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2].sum()
        measured = Candidate(
            seconds=track.age,
            area=area,
            distance=pixels / unit,
            wobble=f64(wobble),
            leap=track.leap / (track.path + 1e-6),
            fill=_fill(track),
            aspect=(box[2] - box[0]) / (box[3] - box[1] + 1e-6),
            speed=math.hypot(track.velocity[0], track.velocity[1]) / f64(size),
            fall=track.velocity[1] / f64(size),
            births_nearby=f64(nearby),
            births=f64(births.sum()),
            visits=f64(_ground(track, width, height, visits).mean()),
        )
        track.looked, rows[count, 0] = 0, slot
        for column, value in enumerate(measured):
            rows[count, 1 + column] = value
        count += 1
    return rows[:count]
