"""The named measurements of a track that the classifier reads."""

import math
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import kernel
from algorithms.objects.tracking.boxes import at_edge, extent, gap, growth, translation
from algorithms.objects.tracking.clutter import doubt, is_beside_a_track, squares_under
from algorithms.objects.tracking.perspective import walker_height


class Feature(NamedTuple):
    cause: str
    """The rejection that it is counted under when it weighs most, or "" if it only gives context."""
    trend: int
    """1 if more of it can only speak for an object, -1 if only against, and 0 if that depends."""
    unit: float
    """The classifier reads asinh(value / unit), which is linear below the unit and logarithmic above it."""
    most: float
    """Values are cut to this size, beyond which the generated scenes say nothing."""


FEATURES = {
    # Lengths are in sizes: the root of the track's area.
    "seconds": Feature("too_brief", 0, 0.3, 4),
    "hits": Feature("too_brief", 0, 2, 30),
    "pixels": Feature("too_small", 0, 10, 20_000),
    "height": Feature("too_small", 0, 0.5, 1),  # The log of its height over a walker's there, or 0 if that is unknown.
    "distance": Feature("in_place", 1, 0.3, 8),  # From where it was first seen.
    "travel": Feature("in_place", 1, 0.3, 8),  # From where it was a few seconds ago.
    "progress": Feature("in_place", 1, 0.5, 10),  # How far it has gone on one course, with one size.
    "drift": Feature("in_place", 0, 0.2, 4),  # How far its centre has moved, as that of a car that pulls away does.
    "growth": Feature("in_place", 0, 0.2, 2),
    "entered": Feature("in_place", 0, 1, 1),  # It was first seen at the picture's edge,
    "cut": Feature("", 0, 1, 1),  # or is there now.
    "shared": Feature("", 0, 1, 1),  # It was split from an object's blob.
    "straightness": Feature("erratic", 1, 1, 1),  # Its net movement over its path.
    "surprise": Feature("erratic", -1, 0.3, 3),  # The change in its steps, over their length.
    "wobble": Feature("erratic", -1, 0.1, 1),  # The relative change of its area in a frame.
    "recolouring": Feature("erratic", -1, 0.05, 1),
    "misses": Feature("erratic", -1, 0.2, 1),  # The share of its steps that span a frame without it.
    "fill": Feature("clutter", 0, 1, 1),  # Of its box.
    "aspect": Feature("clutter", 0, 1, 2),  # The log of its width over its height.
    "rivals": Feature("clutter", -1, 1, 30),  # The other candidates now,
    "rivals_nearby": Feature("clutter", -1, 1, 15),  # and those within a sixth of the picture's height.
    "failures": Feature("clutter", -1, 2, 200),  # Candidates that came to nothing in the last seconds,
    "failures_nearby": Feature("clutter", -1, 1, 60),
    "restlessness": Feature("clutter", -1, 0.5, 5),  # and on its ground in the last minutes.
    "speed": Feature("weather", 0, 1, 60),  # A second,
    "stride": Feature("weather", 0, 0.2, 8),  # and a frame.
    "fall": Feature("weather", 0, 1, 1),  # The downward share of its movement.
    "relit": Feature("light", -1, 0.02, 0.5),  # The model's mean correction for light.
    "interval": Feature("", 0, 0.05, 2),  # Seconds between frames.
    "watched": Feature("too_brief", 1, 2, 8),  # Seconds since the model began.
    "guided": Feature("", 0, 1, 1),  # Whether the model gives evidence. If not, the next seven are 0.
    "confidence": Feature("like_the_scene", 1, 1, 1),  # The network's mean probability.
    "significance": Feature("like_the_scene", 1, 3, 60),  # Its residual over the scene's noise.
    "dynamics": Feature("clutter", -1, 1, 20),  # That noise, in levels.
    "outline": Feature("like_the_scene", 1, 1, 1),  # Whether its outline is in the frame, or in the scene as a ghost's.
    "kept_texture": Feature("light", -1, 1, 1),  # The correlation of its texture with the scene's.
    "brightening": Feature("light", 0, 0.3, 1),
    "stir": Feature("in_place", 0, 0.2, 1),  # The share of it in which edges move, beyond what the scene's do.
    "novelty": Feature("like_the_scene", 1, 0.05, 1),  # How far its colours are from any around it.
}
_COUNT = len(FEATURES)


class Circumstances(NamedTuple):
    relit: float
    interval: float
    watched: float
    guided: float


@kernel
def measure(
    tracks: Array, now: Circumstances, width: int, height: int, recent: Floats, restless: Floats, plane: Floats,
    features: Floats,
) -> None:  # fmt: skip
    """Write the row of `features`, (slots, `FEATURES`), of each track that was detected in this frame."""
    candidates, count, failures = np.empty(len(tracks), np.int64), 0, recent.sum()
    for slot, track in enumerate(tracks):
        candidates[count] = slot
        count += track.alive and not track.id and not is_beside_a_track(track, tracks, 0.0)
    for slot, track in enumerate(tracks):
        if not track.alive or track.unseen:
            continue
        box, first, size, path = track.box, track.first_box, math.sqrt(track.usual_area), track.path + 1e-6
        typical = walker_height(plane, (box[0] + box[2]) / 2, box[3])
        rivals = nearby = 0.0
        for other in candidates[:count]:
            weight = doubt(tracks[other]) * (other != slot)
            rivals, nearby = rivals + weight, nearby + weight * (6 * gap(box, tracks[other].box) < height)
        values = (
            track.age,
            float(track.hits),
            track.area,
            math.log((box[3] - box[1]) / typical) if typical else 0.0,
            translation(box, first, width, height) / size,
            translation(box, track.lagging_box, width, height) / size,
            track.progress,
            math.hypot(track.centre[0] - (first[0] + first[2]) / 2, track.centre[1] - (first[1] + first[3]) / 2) / size,
            growth(box, first) / size,
            1.0 * at_edge(first, width, height),
            1.0 * at_edge(box, width, height),
            1.0 * track.shared,
            math.hypot(track.net[0], track.net[1]) / path,
            track.surprise / (path + size / 20),
            track.wobble,
            track.recolouring,
            track.misses,
            track.area / extent(box),
            math.log((box[2] - box[0]) / (box[3] - box[1])),
            rivals,
            nearby,
            failures,
            squares_under(box, recent, width, height, 1).sum(),
            squares_under(box, restless, width, height, 0).mean(),
            math.hypot(track.velocity[0], track.velocity[1]) / size,
            path / size,
            track.net[1] / path,
        )
        for column, value in enumerate(np.array(values)):
            features[slot, column] = value
        for column, value in enumerate(now):
            features[slot, len(values) + column] = value
        for cue, value in enumerate(track.cues):
            features[slot, _COUNT - len(track.cues) + cue] = value
