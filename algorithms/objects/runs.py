"""Connected regions as horizontal runs, which need no label image and pass over empty rows at the speed of memory."""

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Mask
from algorithms.jit import inline, kernel

Runs = NDArray[np.int64]
"""(N, 4) in reading order: row, first column, the column after the last, and the index of the region's first run."""

ROW, START, STOP, REGION = range(4)


@kernel
def connected_runs(mask: Mask, diagonal: bool) -> Runs:
    """The runs of non-zero pixels. With `diagonal`, runs that touch at a corner are one region."""
    runs = _find_runs(mask)
    reach = 1 if diagonal else 0
    first = 0
    for run in range(len(runs)):
        row, left, right = runs[run, ROW], runs[run, START] - reach, runs[run, STOP] + reach
        while runs[first, ROW] < row - 1 or (runs[first, ROW] < row and runs[first, STOP] <= left):
            first += 1
        above = first
        while runs[above, ROW] < row and runs[above, START] < right:
            one, other = _root(runs, above), _root(runs, run)
            runs[max(one, other), REGION] = min(one, other)
            above += 1
    for run in range(len(runs)):
        runs[run, REGION] = runs[runs[run, REGION], REGION]
    return runs


@inline
def _count_runs(row: Mask) -> int:
    count = np.int32(row[0] != 0)
    for x in range(len(row) - 1):
        count = np.int32(count + ((row[x] == 0) & (row[x + 1] != 0)))
    return int(count)


@inline
def _find_runs(mask: Mask) -> Runs:
    height, width = mask.shape
    counts = np.empty(height, np.int64)
    for y in range(height):
        counts[y] = _count_runs(mask[y])
    runs = np.empty((counts.sum(), 4), np.int64)
    index = 0
    for y in range(height):
        x = 0
        for left_in_row in range(counts[y], 0, -1):
            while mask[y, np.uint64(x)] == 0:
                x += 1
            start = x
            if left_in_row == 1 and mask[y, width - 1] != 0:
                x = width
            while x < width and mask[y, np.uint64(x)] != 0:
                x += 1
            runs[index, ROW], runs[index, START], runs[index, STOP], runs[index, REGION] = y, start, x, index
            index += 1
    return runs


@inline
def _root(runs: Runs, run: int) -> int:
    while runs[run, REGION] != run:
        runs[run, REGION] = runs[runs[run, REGION], REGION]
        run = runs[run, REGION]
    return run
