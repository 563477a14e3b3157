"""Sequences of any length, with gaps and irregular times, to poses at evenly spaced instants."""

import numpy as np

from algorithms.arrays import Array

_CENTRING_ROUNDS = 10


def has_shape(joints: Array) -> Array:
    """Which frames have two distinct joints. Some trackers write a lost body as all zeros."""
    seen = np.asarray(np.isfinite(joints).all(axis=2))
    first = joints[np.arange(len(joints)), seen.argmax(axis=1)]
    shaped: Array = (seen & (joints != first[:, None]).any(axis=2)).any(axis=1)
    return shaped


def resample(joints: Array, frames: int, times: Array | None = None) -> Array:
    """(any, joints, axes) to (frames, joints, axes), about the body's centre. `times` must increase.

    A joint with a coordinate that is not finite is missing, and is interpolated relative to the body, so that it moves
    with it. A joint that is never seen stays NaN. Some frame must have a shape.
    """
    used = has_shape(joints)
    times = (np.arange(len(joints)) if times is None else times)[used]
    joints = joints[used].astype(np.float64)
    seen = np.asarray(np.isfinite(joints).all(axis=2))
    centred = joints - _centres(joints, seen[..., None])
    instants = np.linspace(times[0], times[-1], frames)
    poses = np.full((frames, *joints.shape[1:]), np.nan)
    for joint in np.flatnonzero(seen.any(axis=0)):
        shown = seen[:, joint]
        for axis, track in enumerate(centred[shown, joint].T):
            poses[:, joint, axis] = np.interp(instants, times[shown], track)
    return poses


def mean_of_seen(values: Array, seen: Array, axis: int) -> Array:
    """The mean along an axis, which is kept, of the values where `seen`; 0 where there are none."""
    sums = np.where(seen, values, 0).sum(axis=axis, keepdims=True)
    means: Array = sums / np.maximum(seen.sum(axis=axis, keepdims=True), 1)
    return means


def _centres(joints: Array, seen: Array) -> Array:
    """Fits joints[t, j] = centre[t] + offset[j], since a plain mean would jump whenever a joint went missing."""
    centres = mean_of_seen(joints, seen, axis=1)
    for _ in range(0 if seen.all() else _CENTRING_ROUNDS):
        centres = mean_of_seen(joints - mean_of_seen(joints - centres, seen, axis=0), seen, axis=1)
    return centres
