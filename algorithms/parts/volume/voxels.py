"""A forest that compares the voxels of a block around each site. Volumes are indexed (z, y, x), and points x, y, z."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter

from algorithms.arrays import Array, Floats
from algorithms.parts.forest import Bytes, Forest, grow_tree
from algorithms.parts.peaks import best_peaks
from algorithms.parts.pose import Example

CANDIDATES = 10
FOLDS = 3
STRIDE = 2
"""Voxels between the sites that are scored. Peaks are refined between them."""

_REACH = 7
_BLOCK = (2 * _REACH + 1,) * 3
_BLOCK_BYTES = int(np.prod(_BLOCK))
_COPIES = 24
_STRETCH = 0.05
"""The standard deviation of each entry of a copy's linear map."""
_PART_RADIUS = 3.0
"""Voxels. Nearer to a part is not background."""
_BLUR, _SUPPRESSION = 0.5, 2.5
"""In sites. With so few candidates, no place may take two."""
_TESTS, _TRIES, _SMALLEST_LEAF = 256, 128, 4


def grow_forest(examples: Sequence[Example], trees: int, rng: np.random.Generator) -> tuple[Forest, Floats]:
    """The forest, and each example's (parts,) scores at its true parts from the trees that never saw it."""
    parts = len(examples[0].points)
    samples = [_samples(example, rng) for example in examples]
    blocks, labels = (np.concatenate(column) for column in zip(*samples, strict=True))
    owners = np.repeat(np.arange(len(examples)), [len(own) for _, own in samples])
    sites = np.arange(len(blocks)) * _BLOCK_BYTES
    grown = []
    for tree in range(trees):
        seen, tests = owners % FOLDS != tree % FOLDS, rng.integers(_BLOCK_BYTES, size=(_TESTS, 2))
        grown.append(
            grow_tree(blocks, sites[seen], labels[seen], parts, tests, rng, tries=_TRIES, smallest_leaf=_SMALLEST_LEAF)
        )
    forest, scores = Forest.of(grown), np.zeros((len(examples), parts), np.float32)
    for index in range(len(examples)):
        own = (owners == index) & (labels < parts)
        shares = forest.shares(blocks, sites[own], slice(index % FOLDS, None, FOLDS))
        np.add.at(scores[index], labels[own], shares[np.arange(len(shares)), labels[own]] / _COPIES)
    return forest, scores


def find_candidates(forest: Forest, volume: Bytes) -> tuple[Array, Floats]:
    """Points (parts, CANDIDATES, 3) and their scores, which are 0 in unused places."""
    padded = np.ascontiguousarray(np.pad(volume, _REACH, mode="edge"))
    nodes = forest.nodes.copy()  # Its offsets are within a block, and must become offsets within this volume.
    nodes[:, :2] = np.ravel_multi_index(np.unravel_index(nodes[:, :2].ravel(), _BLOCK), padded.shape).reshape(-1, 2)
    grid = np.ix_(*(np.arange(0, side, STRIDE) for side in volume.shape))
    sites = np.ravel_multi_index(grid, padded.shape)
    maps = replace(forest, nodes=nodes).shares(padded, sites.ravel())
    smoothed = (gaussian_filter(scores.reshape(sites.shape), _BLUR) for scores in maps.T)
    peaks = [best_peaks(scores, CANDIDATES, _SUPPRESSION) for scores in smoothed]
    positions, scores = (np.array(column) for column in zip(*peaks, strict=True))
    return positions[..., ::-1] * STRIDE, scores


def _samples(example: Example, rng: np.random.Generator) -> tuple[Bytes, Array]:
    """Blocks and their labels: shaken copies of each part, and as much background both near the parts and anywhere."""
    shown = np.flatnonzero(np.isfinite(example.points[:, 0]))
    labels = np.repeat(shown, _COPIES)
    centres = example.points[labels]
    near = centres + rng.normal(0, _REACH / 2, centres.shape)
    elsewhere = np.concatenate([near, rng.random(centres.shape) * example.image.shape[::-1]])
    is_clear = np.linalg.norm(elsewhere[:, None] - example.points[shown], axis=2).min(axis=1) > _PART_RADIUS
    sites = np.concatenate([centres + rng.uniform(-STRIDE / 2, STRIDE / 2, centres.shape), elsewhere[is_clear]])
    return _blocks(example.image, sites, rng), np.append(labels, np.full(is_clear.sum(), len(example.points)))


def _blocks(volume: Bytes, centres: Array, rng: np.random.Generator) -> Bytes:
    """(centres, block bytes), each slightly deformed."""
    steps = (np.indices(_BLOCK).reshape(3, -1) - _REACH).astype(np.float32)
    deformations = (np.eye(3) + rng.normal(0, _STRETCH, (len(centres), 3, 3))).astype(np.float32)
    voxels = np.rint(deformations @ steps + centres[:, ::-1, None].astype(np.float32)).astype(np.intp)
    return np.asarray(volume.take(np.ravel_multi_index(tuple(voxels.swapaxes(0, 1)), volume.shape, mode="clip")))
