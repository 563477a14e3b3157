"""The boxes and areas of a mask's connected regions."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Mask
from algorithms.jit import kernel
from algorithms.objects.runs import REGION, ROW, START, STOP, Runs, connected_runs

Integers = NDArray[np.int64]

LEFT, TOP, RIGHT, BOTTOM, AREA, X_MOMENT, Y_MOMENT, FIRST_RUN = range(8)
"""The columns of `Blobs.table`. A moment is twice the sum of the pixels' centres, which keeps it whole."""


@dataclass(frozen=True, slots=True)
class Blobs:
    """Regions, largest first."""

    table: Integers
    runs: Runs
    """Of the whole mask. Those of a region have its `FIRST_RUN` as their `REGION`."""

    @property
    def corners(self) -> Integers:
        """(N, 4): left, top, right, bottom. Right and bottom lie just outside the region."""
        return self.table[:, :AREA]

    @property
    def areas(self) -> Integers:
        """(N,) pixels."""
        return self.table[:, AREA]

    def __len__(self) -> int:
        return len(self.table)


def find_blobs(mask: Mask, min_area: float = 0, limit: int | None = None) -> Blobs:
    """The `limit` largest 8-connected regions of non-zero pixels that have at least `min_area` pixels."""
    runs = connected_runs(np.ascontiguousarray(mask, np.uint8), True)
    table = _measure(runs, float(min_area))
    if len(table) > 1:  # Sorted here, since numba takes seconds to compile a sort.
        table = table.take((-table[:, AREA]).argsort(kind="stable"), axis=0)
    return Blobs(table[:limit], runs)


@kernel
def _measure(runs: Runs, min_area: float) -> Integers:
    """From `connected_runs`, a (regions, 8) `Blobs.table` of those with at least `min_area` pixels, unsorted."""
    regions = np.zeros((len(runs), 8), np.int64)
    for run in range(len(runs)):
        region, row, start, stop = runs[run, REGION], runs[run, ROW], runs[run, START], runs[run, STOP]
        if region == run:
            regions[region, LEFT], regions[region, TOP], regions[region, FIRST_RUN] = start, row, run
        regions[region, LEFT] = min(regions[region, LEFT], start)
        regions[region, RIGHT] = max(regions[region, RIGHT], stop)
        regions[region, BOTTOM] = row + 1
        regions[region, AREA] += stop - start
        regions[region, X_MOMENT] += (stop - start) * (start + stop)
        regions[region, Y_MOMENT] += (stop - start) * (2 * row + 1)
    count = 0
    for region in range(len(runs)):
        if regions[region, AREA] >= max(min_area, 1.0):
            for column in range(regions.shape[1]):
                regions[count, column] = regions[region, column]
            count += 1
    return regions[:count]
