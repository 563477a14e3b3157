"""The tracker's state, as records that kernels read by name."""

import numpy as np

_BOX, _POINT = (np.float32, 4), (np.float32, 2)

TRACK = np.dtype(
    [
        ("alive", np.bool_),
        ("id", np.int64),  # 0 until it is confirmed.
        ("sightings", np.int64),
        ("box", *_BOX),  # Left, top, right and bottom, in pixels.
        ("centre", *_POINT),
        ("velocity", *_POINT),
        ("area", np.float32),
        ("age", np.float64),
        ("unseen", np.float32),  # Seconds since a blob last showed it.
        ("merged", np.float32),  # Seconds for which it has shared its blob with another track.
        # What confirmation reads. The sums fade, so that a walker is not held to the ripple that it first touched.
        ("first_box", *_BOX),
        ("net", *_POINT),  # The sum of the centre's steps,
        ("path", np.float32),  # and of their lengths.
        ("lagging_box", *_BOX),
        ("wobble", np.float32),  # The sum of the relative changes of area,
        ("steps", np.float32),  # and the number of steps in it.
        ("looked", np.float32),  # Seconds since its colours were last compared with its surroundings'.
    ],
    align=True,
)
