"""Connected regions of a mask.

Labelling horizontal runs instead of pixels needs no label image, and passes over empty rows at the speed of memory.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Mask
from algorithms.jit import inline, kernel

Integers = NDArray[np.int64]

_LEFT, _TOP, _RIGHT, _BOTTOM, _AREA = range(5)


@dataclass(frozen=True, slots=True)
class Blobs:
    """Regions, largest first."""

    corners: Integers
    """(N, 4): left, top, right, bottom. Right and bottom lie just outside the region."""
    areas: Integers
    """(N,) pixels."""

    def __len__(self) -> int:
        return len(self.areas)


def find_blobs(mask: Mask, min_area: float = 0, limit: int | None = None) -> Blobs:
    """The `limit` largest 8-connected regions of non-zero pixels that have at least `min_area` pixels."""
    regions = _merge_touching(_find_runs(np.ascontiguousarray(mask, np.uint8)))
    regions = regions[regions[:, _AREA] >= max(min_area, 1)]
    regions = regions[np.argsort(-regions[:, _AREA], kind="stable")[:limit]]
    return Blobs(regions[:, :_AREA], regions[:, _AREA])


@inline
def _count_runs(row: Mask) -> int:
    count = int(row[0] != 0)
    for x in range(len(row) - 1):
        count += (row[x] == 0) & (row[x + 1] != 0)
    return count


@kernel
def _find_runs(mask: Mask) -> Integers:
    """(N, 5): every horizontal run as a region one pixel high, in reading order."""
    height, width = mask.shape
    counts = np.empty(height, np.int64)
    total = 0
    for y in range(height):
        counts[y] = _count_runs(mask[y])
        total += counts[y]
    runs = np.empty((total, 5), np.int64)
    index = 0
    for y in range(height):
        x = 0
        for _ in range(counts[y]):
            while mask[y, x] == 0:
                x += 1
            left = x
            while x < width and mask[y, x] != 0:
                x += 1
            run = runs[index]
            run[_LEFT], run[_TOP], run[_RIGHT], run[_BOTTOM], run[_AREA] = left, y, x, y + 1, x - left
            index += 1
    return runs


@inline
def _root(parents: Integers, run: int) -> int:
    while parents[run] != run:
        parents[run] = parents[parents[run]]
        run = parents[run]
    return run


@inline
def _absorb(region: Integers, other: Integers) -> None:
    region[_LEFT] = min(region[_LEFT], other[_LEFT])
    region[_RIGHT] = max(region[_RIGHT], other[_RIGHT])
    region[_BOTTOM] = max(region[_BOTTOM], other[_BOTTOM])
    region[_AREA] += other[_AREA]
    other[_AREA] = 0


@kernel
def _merge_touching(runs: Integers) -> Integers:
    """Union-find, in place: a region's first run grows to describe all of it, and its other runs get area 0."""
    parents = np.arange(len(runs))
    first = 0
    for run in range(len(runs)):
        left, y, right = runs[run, _LEFT], runs[run, _TOP], runs[run, _RIGHT]
        while runs[first, _TOP] < y - 1 or (runs[first, _TOP] < y and runs[first, _RIGHT] < left):
            first += 1
        above = first
        while runs[above, _TOP] < y and runs[above, _LEFT] <= right:
            one, other = _root(parents, above), _root(parents, run)
            parents[max(one, other)] = min(one, other)
            above += 1
    for run in range(len(runs)):
        if parents[run] != run:
            _absorb(runs[_root(parents, run)], runs[run])
    return runs
