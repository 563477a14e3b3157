"""What labelled points say by themselves, in any dimension: each example's size, its sides, and a skeleton."""

import numpy as np

from algorithms.arrays import Array
from algorithms.parts.graph import complete_pairs

_TINY = 1e-9


def extents(points: Array) -> Array:
    """The longest side of each example's box. Points are (examples, parts, dimensions), with NaN for hidden ones."""
    return np.asarray((np.fmax.reduce(points, axis=1) - np.fmin.reduce(points, axis=1)).max(axis=1))


def object_sizes(points: Array, pairs: Array) -> Array:
    """The extent that each example would have in the usual pose, judged by the lengths of these pairs."""
    lengths, extent = _lengths(points, pairs), extents(points)
    usual = _mean(lengths / extent[:, None])
    seen, expected = np.nansum(lengths, axis=1), np.isfinite(lengths) @ usual
    return np.where(seen > 0, seen / np.maximum(expected, _TINY), extent)


def skeleton(points: Array) -> Array:
    """(parts - 1, 2) sorted pairs: the spanning tree whose lengths vary least, by Prim's algorithm."""
    parts = points.shape[1]
    pairs = complete_pairs(parts)
    lengths = _lengths(points, pairs) / object_sizes(points, pairs)[:, None]
    usual = _mean(lengths)
    # The length's own factor settles a rigid object, where nothing varies, in favour of neighbours.
    spread = (_mean((lengths - usual) ** 2) + _TINY) * np.sqrt(usual)
    costs = np.zeros((parts, parts))
    costs[tuple(pairs.T)] = np.where(np.isfinite(lengths).any(axis=0), spread, spread.max() + 1)
    costs += costs.T
    is_joined, bones = np.arange(parts) == 0, []
    for _ in range(parts - 1):
        inner, outer = divmod(int(np.where(np.outer(is_joined, ~is_joined), costs, np.inf).argmin()), parts)
        is_joined[outer] = True
        bones.append(sorted((inner, outer)))
    return np.array(sorted(bones))


def facing_alike(points: Array, mirror: Array) -> Array:
    """Swap the sides of each example that is seen from behind, so that a name keeps to one side of the picture."""
    across = (points[:, :, 0] - points[:, mirror, 0]) / extents(points)[:, None]
    # Pairs that keep their distance, like shoulders, say more than those that cross, like hands.
    width = _mean(np.abs(across))
    trust = np.sign(_mean(across)) * width / (_mean((np.abs(across) - width) ** 2) + _TINY)
    is_turned = np.nan_to_num(across) @ trust < 0
    return np.where(is_turned[:, None, None], points[:, mirror], points)


def _lengths(points: Array, pairs: Array) -> Array:
    return np.asarray(np.linalg.norm(points[:, pairs[:, 0]] - points[:, pairs[:, 1]], axis=-1))


def _mean(values: Array) -> Array:
    """Over the examples that show it, and 0 if none does."""
    return np.asarray(np.nansum(values, axis=0) / np.maximum(np.isfinite(values).sum(axis=0), 1))
