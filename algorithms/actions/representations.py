"""The five descriptions of a pose in Sobral (2017, section 7.4). Each maps (..., joints, axes) to (..., values)."""

from collections.abc import Callable

import numpy as np

from algorithms.actions.skeletons import unit
from algorithms.arrays import Array

_X_AXIS = np.array([1.0, 0, 0])
_SMALL = 1e-6


def absolute_positions(poses: Array, bones: Array) -> Array:
    """AJP: every joint but the root."""
    return _flat(poses[..., bones[:, 1], :])


def relative_positions(poses: Array, _bones: Array) -> Array:
    """RJP: the vector between every two joints."""
    first, second = np.triu_indices(poses.shape[-2], 1)
    return _flat(poses[..., second, :] - poses[..., first, :])


def joint_quaternions(poses: Array, bones: Array) -> Array:
    """JAQ: the least rotation onto each bone from the one before it, or from X at the root, as (w, x, y, z)."""
    directions = np.broadcast_to(_X_AXIS, poses.shape).copy()
    directions[..., bones[:, 1], :] = unit(poses[..., bones[:, 1], :] - poses[..., bones[:, 0], :])
    axis, angle = _least_rotation(directions[..., bones[:, 0], :], directions[..., bones[:, 1], :])
    return _flat(np.concatenate([np.cos(angle / 2), np.sin(angle / 2) * axis], axis=-1))


def absolute_twists(poses: Array, bones: Array) -> Array:
    """SE3AP (Vemulapalli et al. 2014): the logarithm of the rigid motion from the X axis onto each bone."""
    starts = poses[..., bones[:, 0], :]
    return _flat(_twists(starts, unit(poses[..., bones[:, 1], :] - starts)))


def relative_twists(poses: Array, bones: Array) -> Array:
    """SE3RP: as SE3AP, for each bone as seen from each other bone, once that is moved onto the X axis."""
    starts = poses[..., bones[:, 0], :]
    directions = unit(poses[..., bones[:, 1], :] - starts)
    base, other = np.nonzero(~np.eye(len(bones), dtype=bool))
    axis, angle = (each[..., base, :] for each in _least_rotation(directions, _X_AXIS))
    offsets = starts[..., other, :] - starts[..., base, :]
    return _flat(_twists(_rotate(offsets, axis, angle), _rotate(directions[..., other, :], axis, angle)))


REPRESENTATIONS: dict[str, Callable[[Array, Array], Array]] = {
    "ajp": absolute_positions,
    "rjp": relative_positions,
    "jaq": joint_quaternions,
    "se3ap": absolute_twists,
    "se3rp": relative_twists,
}
PLANAR_REPRESENTATIONS = ("ajp", "rjp")


def _flat(vectors: Array) -> Array:
    return vectors.reshape(*vectors.shape[:-2], -1)


def _least_rotation(start: Array, end: Array) -> tuple[Array, Array]:
    """The axis (..., 3) and angle (..., 1) that turn one unit vector onto another."""
    normal = np.cross(start, end)
    sine = np.linalg.norm(normal, axis=-1, keepdims=True)
    # Between opposite vectors, any axis across them serves.
    across = np.cross(start, np.eye(3)[np.abs(start).argmin(axis=-1)])
    return unit(np.where(sine > _SMALL, normal, across)), np.arctan2(sine, np.vecdot(start, end)[..., None])


def _rotate(vectors: Array, axis: Array, angle: Array) -> Array:
    """Rodrigues's formula: v + sin θ k×v + (1 - cos θ) k×(k×v)."""
    crossed = np.cross(axis, vectors)
    turned: Array = vectors + np.sin(angle) * crossed + (1 - np.cos(angle)) * np.cross(axis, crossed)
    return turned


def _twists(starts: Array, directions: Array) -> Array:
    """The logarithm in SE(3): θk and t - (θ/2) k×t + (1 - (θ/2) cot(θ/2)) k×(k×t), for a translation t."""
    axis, angle = _least_rotation(_X_AXIS, directions)
    half = np.maximum(angle / 2, _SMALL)
    crossed = np.cross(axis, starts)
    moved = starts - half * crossed + (1 - half / np.tan(half)) * np.cross(axis, crossed)
    return np.concatenate([angle * axis, moved], axis=-1)
