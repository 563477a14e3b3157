"""Judgements on whole regions of the mask: holes, specks, ghosts, light, and things that have stayed."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import Cells, Flags, Grid
from algorithms.background.adaptive.mrf import UNIT, Energies
from algorithms.jit import finite_kernel, inline
from algorithms.objects.runs import REGION, ROW, START, STOP, Runs, connected_runs

_AREA, _SCORE, _IN_FRAME, _IN_SCENE, _FREE, _BOUND, _TEXTURE, _RELIEF = range(8)


class RegionTuning(NamedTuple):
    hole: float = 0.6
    """A hole is filled unless its mean score speaks this much for background."""
    least_cells: float = 3.0
    least_score: float = 6.0
    ghost: float = 0.75
    """A ghost's outline is less than this share as strong in the frame as in the scene."""
    still_ghost: float = 0.6
    """The same for the still part of a region, which is how a ghost is parted from whoever left it,"""
    still_free: float = 0.5
    """provided that this share of the part's outline borders on background."""
    still_seconds: float = 0.4
    still_levels: float = 6.0
    transparent: float = 0.3
    """Light, not an object: the texture residual inside is less than this share of the scene's relief."""


class Regions:
    def __init__(self, grid: Grid, tuning: RegionTuning) -> None:
        self._grid, self._tuning = grid, tuning
        self.covered, self._still = grid.planes(2)
        """Seconds for which each cell has been foreground, and has also not changed."""
        self._part: Flags = grid.plane(np.uint8)
        self._part_picture = grid.picture(self._part)

    def learned(self) -> dict[str, Array]:
        return {"covered": self.covered, "still": self._still}

    def scene_planes(self) -> list[Floats]:
        return [self.covered, self._still]

    def start(self) -> None:
        self.covered[:] = self._still[:] = 0

    def clean(self, cells: Cells) -> None:
        """Fill holes, drop specks, and move ghosts and light from `cells.foreground` to `cells.absorbed`."""
        columns = self._grid.columns
        np.bitwise_xor(cells.foreground, 1, out=self._part)
        _fill_holes(
            connected_runs(self._part_picture, False), cells.score, columns, self._tuning.hole, cells.foreground
        )
        self._part[:] = cells.foreground
        self._judge(cells, whole=True)

    def age(self, cells: Cells, noise: Floats, protected: Flags, elapsed: float, hold: float) -> None:
        """Absorb what has been foreground for `hold` seconds, and ghosts that touch an object."""
        if _age(
            cells.luma, cells.previous, noise, protected, f32(elapsed), f32(hold), self._tuning,
            self.covered, self._still, cells.foreground, cells.absorbed, self._part,
        ):  # fmt: skip
            self._judge(cells, whole=False)

    def _judge(self, cells: Cells, whole: bool) -> None:
        runs = connected_runs(self._part_picture, True)
        sums = _measure(
            runs,
            self._part,
            cells.foreground,
            cells.score,
            cells.luma,
            cells.expected,
            cells.texture,
            cells.relief,
            self._grid.columns,
        )
        _dismiss(runs, sums, whole, self._grid.columns, self._tuning, cells.foreground, cells.absorbed)


@inline
def _span(runs: Runs, run: int, columns: int) -> tuple[u64, u64]:
    return u64(runs[run, ROW] * columns + runs[run, START]), u64(runs[run, ROW] * columns + runs[run, STOP])


@finite_kernel
def _fill_holes(gaps: Runs, score: Energies, columns: int, limit: float, foreground: Flags) -> None:
    """Region 0 of the background is the outside, since the margin is never foreground."""
    balance = np.zeros(len(gaps))
    for run in range(len(gaps)):
        if gaps[run, REGION]:
            start, stop = _span(gaps, run, columns)
            balance[gaps[run, REGION]] += score[start:stop].sum() + limit * UNIT * (stop - start)
    for run in range(len(gaps)):
        if balance[gaps[run, REGION]] > 0:
            start, stop = _span(gaps, run, columns)
            foreground[start:stop] = 1


@inline
def _step_across(plane: Floats, q: int, outward: int) -> f32:
    """The edge between cell q and the next one outward, wherever within a cell of there it lies."""
    beyond = min(max(q + 2 * outward, 0), len(plane) - 1)
    return f32(max(abs(plane[u64(q - outward)] - plane[u64(q + outward)]), abs(plane[u64(q)] - plane[u64(beyond)])))


@finite_kernel
def _measure(
    runs: Runs, part: Flags, foreground: Flags, score: Energies, luma: Floats, expected: Floats, texture: Floats,
    relief: Floats, columns: int,
) -> Floats:  # fmt: skip
    """Sums per region, in the row of its first run."""
    sums = np.zeros((len(runs), 8), f32)
    rows, one, row = len(part) // columns, u64(1), u64(columns)
    for run in range(len(runs)):
        region, y = runs[run, REGION], runs[run, ROW]
        start, stop = _span(runs, run, columns)
        total, inner_texture, inner_relief = 0, f32(0), f32(0)
        for q in range(start, stop):
            total += score[q]
            if part[q - one] & part[q + one] & part[q - row] & part[q + row]:
                inner_texture += texture[q]
                inner_relief += relief[q]
                continue
            x = int(q) - y * columns
            for outward, in_view in ((-1, x > 1), (1, x < columns - 2), (-columns, y > 1), (columns, y < rows - 2)):
                neighbour = u64(int(q) + outward)
                if part[neighbour] or not in_view:
                    continue
                if foreground[neighbour]:
                    sums[region, _BOUND] += 1
                    continue
                in_frame, in_scene = _step_across(luma, int(q), outward), _step_across(expected, int(q), outward)
                share = f32(1) / (in_frame + in_scene + f32(4))
                sums[region, _IN_FRAME] += in_frame * share
                sums[region, _IN_SCENE] += in_scene * share
                sums[region, _FREE] += 1
        sums[region, _AREA] += stop - start
        sums[region, _SCORE] += total / UNIT
        sums[region, _TEXTURE] += inner_texture
        sums[region, _RELIEF] += inner_relief
    return sums


@finite_kernel
def _dismiss(
    runs: Runs, sums: Floats, whole: bool, columns: int, k: RegionTuning, foreground: Flags, absorbed: Flags
) -> None:
    for run in range(len(runs)):
        region = runs[run, REGION]
        in_frame, in_scene, free = sums[region, _IN_FRAME], sums[region, _IN_SCENE], sums[region, _FREE]
        if whole:
            ghost = in_frame < k.ghost * in_scene
            speck = sums[region, _AREA] < k.least_cells or sums[region, _SCORE] < k.least_score
            light = sums[region, _TEXTURE] + 200 < k.transparent * sums[region, _RELIEF]
        else:
            ghost = in_frame + 1 < k.still_ghost * in_scene and free > k.still_free * (free + sums[region, _BOUND])
            speck = light = False
        if ghost or speck or light:
            start, stop = _span(runs, run, columns)
            for q in range(start, stop):
                foreground[q], absorbed[q] = 0, ghost or light


@finite_kernel
def _age(
    luma: Floats, previous: Floats, noise: Floats, protected: Flags, elapsed: f32, hold: f32, k: RegionTuning,
    covered: Floats, still: Floats, foreground: Flags, absorbed: Flags, settled: Flags,
) -> bool:  # fmt: skip
    any_settled = np.uint8(0)
    # A cell that blinks off loses little of its time, and one that stays off loses it within a second.
    kept = f32(1) / (f32(1) + f32(5) * elapsed)
    for q in range(len(luma)):
        present = foreground[q] != 0
        seconds = covered[q] + elapsed if present else max(covered[q] * kept - elapsed, f32(0))
        unchanged = present & (abs(luma[q] - previous[q]) < f32(k.still_levels) + noise[q])
        still_seconds = still[q] + elapsed if unchanged else f32(0)
        expired = present & (seconds > hold) & (protected[q] == 0)
        is_settled = np.uint8((still_seconds > f32(k.still_seconds)) & ~expired)
        covered[q], still[q], settled[q] = seconds, still_seconds, is_settled
        absorbed[q] |= np.uint8(expired)
        foreground[q] = present & ~expired
        any_settled |= is_settled
    return bool(any_settled)
