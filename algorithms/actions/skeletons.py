"""Removes place, size, build and heading from poses, held as (sequences, frames, joints, axes), with Y vertical.

No joint needs a name: the root is the most central joint, and the heading comes from the shape of the whole body.
"""

from typing import NamedTuple

import numpy as np
from scipy.sparse.csgraph import breadth_first_order, minimum_spanning_tree

from algorithms.actions.resampling import mean_of_seen
from algorithms.arrays import Array

_TEMPLATE_ROUNDS = 10
_TINY = 1e-12
_STRETCH_PENALTY = 3
"""A guessed bone is judged by its mean length plus this many standard deviations, since real ones do not stretch."""


class Skeletons(NamedTuple):
    """Normalised poses, with the root at the origin and bones that are 1 long in all."""

    poses: Array
    bones: Array
    """(joints - 1, 2): parent and child. Each bone comes after the one that leads to it."""


def normalise(poses: Array, bones: Array | None = None) -> Skeletons:
    """`bones` are pairs of joints, in any order; those that a tree lacks are guessed.

    A joint may be NaN throughout a sequence. It takes its usual place there, or is dropped if no sequence has it.
    """
    seen = np.asarray(np.isfinite(poses).all(axis=(1, 3)))
    kept = np.asarray(seen.any(axis=0))
    joined = np.zeros((len(kept), len(kept)), bool)
    if bones is not None:
        joined[bones[:, 0], bones[:, 1]] = joined[bones[:, 1], bones[:, 0]] = True
    poses = _complete(poses[:, :, kept], seen[:, None, kept, None])
    tree = _tree(poses, joined[np.ix_(kept, kept)])

    vectors = poses[:, :, tree[:, 1]] - poses[:, :, tree[:, 0]]
    lengths = np.linalg.norm(vectors, axis=3, keepdims=True)
    if poses.shape[3] == 3:  # In a picture, a bone's length tells its direction in depth, so there it stays.
        usual = np.median(lengths, axis=(0, 1), keepdims=True)
        vectors, lengths = unit(vectors) * usual, usual
    vectors /= np.maximum(lengths.sum(axis=2, keepdims=True).mean(axis=1, keepdims=True), _TINY)
    rebuilt = np.zeros_like(poses)
    for bone, (parent, child) in enumerate(tree):
        rebuilt[:, :, child] = rebuilt[:, :, parent] + vectors[:, :, bone]
    return Skeletons(_face_forward(rebuilt), tree)


def unit(vectors: Array) -> Array:
    """Scaled to length 1 along the last axis. Zero stays zero."""
    scaled: Array = vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), _TINY)
    return scaled


def _size(poses: Array, seen: Array) -> Array:
    squares = np.where(seen, poses, 0) ** 2
    sizes: Array = np.maximum(np.sqrt(squares.sum(axis=(2, 3), keepdims=True).mean(axis=1, keepdims=True)), _TINY)
    return sizes


def _complete(poses: Array, seen: Array) -> Array:
    """Fit each sequence to the mean pose by the joints that it has, and take the others from that pose."""
    centred = np.where(seen, poses - mean_of_seen(poses, seen, axis=2), 0)
    placed = shapes = _face_forward(centred / _size(centred, seen))
    for _ in range(0 if seen.all() else _TEMPLATE_ROUNDS):
        template = mean_of_seen(placed.mean(axis=1, keepdims=True), seen, axis=0)
        centres = mean_of_seen(template, seen, axis=2)
        placed = np.where(seen, shapes * _size(template - centres, seen) + centres, template)
    return placed


def _tree(poses: Array, joined: Array) -> Array:
    """The spanning tree that takes the `joined` pairs first and then the shortest, rooted at the most central joint."""
    gaps = (np.linalg.norm(poses - poses[:, :, [joint]], axis=3) for joint in range(len(joined)))
    means, spreads = np.stack([(gap.mean(axis=(0, 1)), gap.std(axis=(0, 1))) for gap in gaps], axis=1)
    costs = 1 + means + _STRETCH_PENALTY * spreads  # To SciPy, a cost of 0 is no edge.
    tree = minimum_spanning_tree(np.where(joined, costs, costs + costs.max()))
    order, parents = breadth_first_order(tree, np.square(means).sum(axis=1).argmin(), directed=False)
    return np.column_stack([parents[order[1:]], order[1:]])


def _face_forward(poses: Array) -> Array:
    """Turn each 3-D sequence about Y to fit the mean shape, which is laid with its width along X.

    With ground positions as complex numbers, that shape is the leading eigenvector of their scatter (Kent 1994).
    """
    if poses.shape[3] == 2:
        return poses
    ground = poses[..., 0] + 1j * poses[..., 2]
    shapes = ground.mean(axis=1)
    shapes = unit(shapes - shapes.mean(axis=1, keepdims=True))
    mean_shape = np.linalg.eigh(shapes.T @ shapes.conj()).eigenvectors[:, -1]
    mean_shape = mean_shape * np.exp(-0.5j * np.angle(np.sum(mean_shape**2)))
    mean_shape *= np.copysign(1, np.sum(mean_shape.imag**3))  # Either half turn would do, but always the same one.
    ground *= np.exp(-1j * np.angle(shapes @ mean_shape.conj()))[:, None, None]
    return np.stack([ground.real, poses[..., 1], ground.imag], axis=3)
