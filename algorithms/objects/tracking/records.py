"""The tracker's state, as records that kernels read by name."""

from typing import Any

import numpy as np
from numpy import float32 as f32

type Record = Any

CUES = ("confidence", "significance", "dynamics", "outline", "kept_texture", "brightening", "stir", "novelty")
"""What one frame says about a detection. features.py describes each."""

_BOX, _POINT = (f32, 4), (f32, 2)
_COLOURS = (f32, (3, 3))

DETECTION = np.dtype(
    [
        ("box", *_BOX),  # Left, top, right and bottom, in pixels.
        ("centre", *_POINT),
        ("area", f32),
        ("shared", np.bool_),  # It is one of several objects in a blob.
        ("colours", *_COLOURS),  # Of its upper, middle and lower part, in three groups of bands.
        ("cues", f32, len(CUES)),
    ],
    align=True,
)
"""What may be one object in one frame: a blob, or a part of one."""

TRACK = np.dtype(
    [
        ("alive", np.bool_),
        ("id", np.int64),  # 0 while it is a candidate.
        ("rejection", np.int64),  # Why it is one. Its slot stays taken until that has been counted.
        ("hits", np.int64),  # Frames in which it was detected.
        ("age", np.float64),
        ("unseen", f32),  # Seconds since it was last detected.
        ("shared", np.bool_),  # Its last detection was part of a blob.
        ("was_alone", np.bool_),  # It has had a blob of its own, so its colours are its own.
        ("left_behind", np.bool_),  # It began within a confirmed track, as a bag that is put down does.
        ("paired", f32),  # The share of its latest frames in which it looked like two people.
        ("enclosed", f32),  # Seconds for which it has lain within a larger track.
        ("box", *_BOX),
        ("predicted", *_BOX),
        ("velocity", *_POINT),
        ("centre", *_POINT),
        ("area", f32),
        # These lag behind, since what shows of an object shrinks as it goes behind something.
        ("usual_area", f32),
        ("usual_size", *_POINT),
        ("colours", *_COLOURS),
        # What the classifier reads. The means fade, so that a walker is not held to the ripple that it first touched.
        ("first_box", *_BOX),
        ("lagging_box", *_BOX),
        ("steps", f32),  # The weight of the means.
        ("net", *_POINT),  # The mean step of the centre,
        ("path", f32),  # its mean length,
        ("surprise", f32),  # and its mean distance from the mean step before it.
        ("waypoint", *_POINT),  # Its way is cut into legs of a third of its size, whatever the frame rate.
        ("waypoint_age", np.float64),
        ("waypoint_area", f32),
        ("leg", *_POINT),  # The velocity over the last leg.
        ("progress", f32),
        ("wobble", f32),
        ("recolouring", f32),
        ("misses", f32),
        ("cues", f32, len(CUES)),
        # Its state, once it is confirmed.
        ("anchor", *_BOX),  # Where it last came to.
        ("standing", f32),  # Seconds since then.
        ("still", np.float64),  # Seconds since it last stirred.
        ("presence", f32),  # The mean log-odds that it is still an object.
    ],
    align=True,
)

REPORT = np.dtype(
    [
        *((name, np.int64) for name in ("id", "slot", "left", "top", "right", "bottom", "area", "state")),
        *((name, np.float64) for name in ("vx", "vy", "age", "relative_height")),
        ("visible", np.bool_),
        ("is_walker", np.bool_),  # It shows a whole person, who has come to a new place.
        ("is_lost", np.bool_),  # It has just gone out of sight, and not by the picture's edge.
    ],
    align=True,
)
"""A confirmed track in one frame. `state` is an index into `STATES`."""
