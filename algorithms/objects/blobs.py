"""The boxes and areas of a mask's connected regions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Mask
from algorithms.jit import kernel
from algorithms.objects.runs import REGION, ROW, START, STOP, Runs, connected_runs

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
    regions = _measure(connected_runs(np.ascontiguousarray(mask, np.uint8), True))
    regions = regions[regions[:, _AREA] >= max(min_area, 1)]
    regions = regions[np.argsort(-regions[:, _AREA], kind="stable")[:limit]]
    return Blobs(regions[:, :_AREA], regions[:, _AREA])


@kernel
def _measure(runs: Runs) -> Integers:
    """(N, 5): each region's corners and area, in the row of its first run. The other rows have area 0."""
    regions = np.zeros((len(runs), 5), np.int64)
    for run in range(len(runs)):
        region, start, stop = runs[run, REGION], runs[run, START], runs[run, STOP]
        if region == run:
            regions[region, _LEFT], regions[region, _TOP] = start, runs[run, ROW]
        regions[region, _LEFT] = min(regions[region, _LEFT], start)
        regions[region, _RIGHT] = max(regions[region, _RIGHT], stop)
        regions[region, _BOTTOM] = runs[run, ROW] + 1
        regions[region, _AREA] += stop - start
    return regions
