"""The tracker's state, as records that kernels read by name."""

from typing import Any, TypeAlias

import numpy as np

Record: TypeAlias = Any

_BOX, _POINT = (np.float32, 4), (np.float32, 2)

TRACK = np.dtype(
    [
        ("alive", np.bool_),
        ("id", np.int64),  # 0 until it is confirmed.
        ("hits", np.int64),  # Frames in which a blob was matched to it.
        ("box", *_BOX),  # Left, top, right and bottom, in pixels.
        ("centre", *_POINT),
        ("velocity", *_POINT),  # Of the part in view, which predicts the next blob.
        ("own_velocity", *_POINT),  # Of the object, which is another while the picture's edge cuts it.
        ("area", np.float32),
        ("usual_area", np.float32),  # Lags behind the area, which shrinks as the object goes behind something.
        ("age", np.float64),
        ("unseen", np.float32),  # Seconds since a blob last showed it.
        ("merged", np.float32),  # Seconds for which it has shared its blob with another track.
        # What confirmation reads. The sums fade, so that a walker is not held to the ripple that it first touched.
        ("first_box", *_BOX),
        ("net", *_POINT),  # The sum of the centre's steps,
        ("path", np.float32),  # of their lengths,
        ("leap", np.float32),  # and the longest.
        ("lagging_box", *_BOX),
        ("wobble", np.float32),  # The sum of the relative changes of area,
        ("steps", np.float32),  # and the number of steps in it.
        ("looked", np.float32),  # Seconds since it was last judged.
        ("serial", np.int64),  # Tells its visits from those of other candidates.
        ("counted", np.int64),  # 1 + the square of the clutter map in which its birth is counted, or 0.
        ("rejection", np.int64),  # Why it is unconfirmed. The slot stays taken until that has been tallied.
    ],
    align=True,
)
