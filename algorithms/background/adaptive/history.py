"""What each cell has been through: how long it has differed or stood still, and how abruptly that began."""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import AT_ONCE, Cells, Flags, Grid
from algorithms.jit import finite_kernel

_BLOCK = 64  # Cells. A block in which nothing has happened lately is not aged.
_TINY = f32(1e-3)  # Keeps a noiseless scene out of denormal numbers, which are many times slower.


class HistoryTuning(NamedTuple):
    still_levels: float = 6.0
    """A cell is still while it changes by less than this, plus its noise, from frame to frame."""
    settle_seconds: float = 0.1
    glimpse_seconds: float = 0.6
    """A background that was seen for less than this may have been someone passing,"""
    outlast_seconds: float = 0.2
    """and gives way to whatever stands still for this much longer."""
    jolt_seconds: float = 0.2


class History:
    def __init__(self, grid: Grid, tuning: HistoryTuning) -> None:
        self._tuning = tuning
        self.covered = grid.plane()
        """Seconds as foreground."""
        self.proven = grid.plane()
        """Seconds for which the learned background was seen, up to a glimpse. Below 0 it is in doubt."""
        self.jolt = grid.plane()
        """The largest quick change, kept while the cell is foreground. An object arrives with one, daylight without."""
        self.settled: Flags = grid.plane(np.uint8)
        """Foreground that has stopped changing."""
        self._still, self._lagging = grid.planes(2)
        self._eventful = np.ones(-(-grid.size // _BLOCK), np.bool_)

    def learned(self) -> dict[str, Array]:
        planes = self.covered, self.proven, self.jolt, self._still, self._lagging
        return dict(zip(("covered", "proven", "jolt", "still", "lagging"), planes, strict=True))

    def scene_planes(self) -> list[Floats]:
        self._eventful[:] = True  # The caller is about to change them.
        return list(self.learned().values())

    def start(self, cells: Cells) -> None:
        for plane in self.scene_planes():
            plane[:] = 0
        self._lagging[:] = cells.luma

    def prove_all(self) -> None:
        self.proven[:] = self._tuning.glimpse_seconds

    def doubt_onset(self, cells: Cells) -> None:
        """After a knock or a switch of light: what has come to differ in this frame is absorbed if it stays still."""
        self.proven[(cells.score > 0) & (cells.held == 0)] = -self._tuning.outlast_seconds
        self._eventful[:] = True

    def arrived_and_stayed(self, seconds: float) -> Array:
        """Foreground that is about this old at most, and has been still for half of it."""
        return np.asarray((self.covered < 1.25 * seconds) & (self._still > seconds / 2))

    def watch(self, cells: Cells, elapsed: float) -> None:
        """Bring `jolt` up to this frame."""
        rate = 1 - math.exp(-elapsed / self._tuning.jolt_seconds)
        _watch(cells.luma, self.covered, rate, math.exp(-elapsed), self._lagging, self.jolt)

    def age(self, cells: Cells, noise: Floats, protected: Flags, elapsed: float, hold: float) -> bool:
        """Absorb what has stayed for `hold` seconds or outlasted a glimpse. Returns whether any cell is settled."""
        return _age(
            cells.luma, cells.previous, cells.expected, noise, protected, elapsed, hold, self._tuning,
            self.covered, self._still, self.proven, self.settled, self._eventful, cells.foreground,
            cells.absorbed,
        )  # fmt: skip


@finite_kernel
def _watch(luma: Floats, covered: Floats, rate: float, kept: float, lagging: Floats, jolt: Floats) -> None:
    for q in range(len(luma)):
        change = luma[q] + _TINY - lagging[q]
        jolt[q] = max(abs(change), jolt[q] * (f32(1) if covered[q] > 0 else f32(kept)), _TINY)
        lagging[q] += f32(rate) * change


@finite_kernel
def _age(
    luma: Floats, previous: Floats, expected: Floats, noise: Floats, protected: Flags, elapsed: float, hold: float,
    k: HistoryTuning, covered: Floats, still: Floats, proven: Floats, settled: Flags, eventful: Array,
    foreground: Flags, absorbed: Flags,
) -> bool:  # fmt: skip
    any_settled, step, glimpse = np.uint8(0), f32(elapsed), f32(k.glimpse_seconds)
    # A cell that blinks off for a frame loses little of its time, and one that stays off soon loses all.
    kept = f32(1 / (1 + 5 * elapsed))
    for block in range(len(eventful)):
        start, stop = u64(block * _BLOCK), u64(min((block + 1) * _BLOCK, len(luma)))
        busy = np.uint8(eventful[block])
        for q in range(start, stop):
            busy |= foreground[q]
        if not busy:
            continue
        busy = np.uint8(0)
        for q in range(start, stop):
            # Everything is loaded before any choice, since NEON cannot load conditionally.
            present, seconds, still_seconds, seen = foreground[q] != 0, covered[q], still[q] + step, proven[q]
            seconds = seconds + step if present else max(seconds * kept - step, f32(0))
            limit = f32(k.still_levels) + noise[q]
            differs = present | ((seen < glimpse) & (abs(luma[q] - expected[q]) > f32(2) * limit))
            still_seconds *= f32(differs & (abs(luma[q] - previous[q]) < limit))
            outlasted = (seen < glimpse) & (still_seconds > f32(k.outlast_seconds) + max(seen, f32(0)))
            expired = ((present & (seconds > f32(hold))) | outlasted) & (protected[q] == 0)
            is_settled = np.uint8((still_seconds > f32(k.settle_seconds)) & present & ~expired)
            covered[q], still[q], proven[q] = seconds, still_seconds, min(seen + (f32(0) if differs else step), glimpse)
            settled[q], foreground[q] = is_settled, present & ~expired
            absorbed[q] |= np.uint8(expired * AT_ONCE)
            any_settled |= is_settled
            busy |= np.uint8(present | (seconds > 0) | (seen < glimpse))
        eventful[block] = busy
    return bool(any_settled)
