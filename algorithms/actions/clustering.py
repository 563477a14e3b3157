"""From sequences of joints to clusters. No step takes a label."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from algorithms.actions.affinities import coefficient_affinity, neighbour_affinity
from algorithms.actions.pyramid import fourier_pyramid
from algorithms.actions.representations import PLANAR_REPRESENTATIONS, REPRESENTATIONS
from algorithms.actions.resampling import has_shape, resample
from algorithms.actions.skeletons import normalise, unit
from algorithms.actions.spectral import spectral_clusters
from algorithms.actions.subspaces import SUBSPACE_METHODS
from algorithms.actions.warping import warp_together, warping_distances
from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.lowrank.primitives import randomised_svd

METHODS = ("dtw", *SUBSPACE_METHODS)
MAX_SEQUENCES, MAX_JOINTS, MAX_CLUSTERS = 5000, 150, 200
MAX_VALUES = 120_000_000
"""In all the curves together. RJP and SE3RP grow with the square of the joints."""
FRAMES = 24
UNCLUSTERED = -1

_MIN_NEIGHBOURS = 2
_WARPED_VALUES = 96
_DIMENSIONS_PER_CLUSTER = 2
_POWER_STEPS = 6  # With fewer, the clusters depend on the random start of the SVD.


class Clustering(NamedTuple):
    """One label for each sequence, and the graph that was cut."""

    labels: Array
    """From 0; `UNCLUSTERED` for a sequence in which no frame has two distinct joints."""
    affinity: Array


def cluster_actions(
    sequences: Sequence[Array],
    clusters: int,
    *,
    times: Sequence[Array] | None = None,
    bones: Array | None = None,
    representation: str = "ajp",
    method: str = "dtw",
) -> Clustering:
    """Group sequences, each (frames, joints, 2 or 3) with Y vertical and NaN for a missing joint, by their action."""
    _check_name("method", method, METHODS)
    _check_name("representation", representation, tuple(REPRESENTATIONS))
    _check_sequences(sequences, times, bones)
    usable = [index for index, joints in enumerate(sequences) if has_shape(joints).any()]
    if not 1 <= clusters <= MAX_CLUSTERS:
        raise ModelError(f"the number of clusters must be from 1 to {MAX_CLUSTERS}, not {clusters}")
    if clusters > len(usable):
        raise ModelError(
            f"cannot make {clusters} clusters: of {len(sequences)} sequences, {len(usable)} have a frame with at least "
            "two distinct joints; ask for fewer clusters or give more sequences"
        )
    poses = np.stack([resample(sequences[index], FRAMES, None if times is None else times[index]) for index in usable])
    curves = describe(poses, bones, representation)
    if method == "dtw":
        # Half of an average cluster: enough to hold one together, and too few to reach far into the next.
        neighbours = min(max(round(len(usable) / clusters / 2), _MIN_NEIGHBOURS), len(usable) - 1)
        graph = neighbour_affinity(warping_distances(_narrowed(curves)), neighbours)
    else:
        points = subspace_points(warp_together(curves), _DIMENSIONS_PER_CLUSTER * clusters)
        graph = coefficient_affinity(SUBSPACE_METHODS[method](points))

    labels = np.full(len(sequences), UNCLUSTERED)
    labels[usable] = spectral_clusters(graph, clusters)
    affinity = np.zeros((len(sequences), len(sequences)), np.float32)
    affinity[np.ix_(usable, usable)] = graph
    return Clustering(labels, affinity)


def describe(poses: Array, bones: Array | None, representation: str) -> Array:
    """Resampled poses (sequences, frames, joints, axes), normalised, as curves (sequences, frames, values)."""
    if poses.shape[3] == 2 and representation not in PLANAR_REPRESENTATIONS:
        raise ModelError(f"{representation} needs 3-D joints, and these are 2-D; use ajp or rjp")
    poses, tree = normalise(poses, bones)
    represent = REPRESENTATIONS[representation]
    shape = represent(poses[0], tree).shape
    if not shape[1] or (values := len(poses) * shape[0] * shape[1]) > MAX_VALUES:
        problem = f"take {values:,} values, and the limit is {MAX_VALUES:,}" if shape[1] else "need a second bone"
        raise ModelError(f"{representation} of these skeletons would {problem}; use ajp")
    return np.fromiter((represent(sequence, tree) for sequence in poses), np.dtype((np.float32, shape)), len(poses))


def subspace_points(curves: Array, dimensions: int) -> Array:
    """The curves' Fourier pyramids, as unit rows of their leading principal components and a constant.

    Without the constant, clusters on opposite sides of the mean would share a subspace.
    """
    directions = unit(_principal_components(fourier_pyramid(_narrowed(curves)), dimensions))
    return unit(np.column_stack([directions, np.ones(len(curves))]))


def _narrowed(curves: Array) -> Array:
    """Wide representations repeat themselves, so fewer values keep nearly all of the distance between frames."""
    count, frames, values = curves.shape
    if values <= _WARPED_VALUES:
        return curves
    return _principal_components(curves.reshape(-1, values), _WARPED_VALUES).reshape(count, frames, -1)


def _principal_components(rows: Array, count: int) -> Array:
    left, values, _ = randomised_svd(rows - rows.mean(axis=0), count, np.random.default_rng(0), _POWER_STEPS)
    scores: Array = left * values
    return scores


def _check_name(kind: str, name: str, known: Sequence[str]) -> None:
    if name not in known:
        raise ModelError(f"there is no {kind} {name!r}; choose from {', '.join(known)}")


def _check_sequences(sequences: Sequence[Array], times: Sequence[Array] | None, bones: Array | None) -> None:
    if not 1 <= len(sequences) <= MAX_SEQUENCES:
        raise ModelError(f"clustering takes from 1 to {MAX_SEQUENCES:,} sequences, not {len(sequences):,}")
    shape = sequences[0].shape[1:]
    if len(shape) != 2 or shape[1] not in (2, 3) or not 2 <= shape[0] <= MAX_JOINTS:
        raise ModelError(f"a frame must be (joints, 2) or (joints, 3) with 2 to {MAX_JOINTS} joints, not {shape}")
    if any(joints.shape[1:] != shape for joints in sequences):
        raise ModelError(f"every sequence must have frames of the first one's shape, {shape}")
    if times is not None and (
        list(map(len, times)) != list(map(len, sequences))
        or not all(np.isfinite(each).all() and (np.diff(each) > 0).all() for each in times)
    ):
        raise ModelError("each sequence must have one time for each frame, and its times must increase")
    if bones is not None and not (
        bones.shape[1:] == (2,) and bones.dtype.kind in "iu" and ((bones >= 0) & (bones < shape[0])).all()
    ):
        raise ModelError(f"bones must be pairs of joint numbers from 0 to {shape[0] - 1}")
