"""Judgements on whole regions of the mask: holes, specks, ghosts and light."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int64 as i64
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import AT_ONCE, DARK, GRADUALLY, Cells, Flags, Grid
from algorithms.background.adaptive.history import History
from algorithms.background.adaptive.mrf import UNIT, Energies
from algorithms.jit import finite_kernel, inline
from algorithms.objects.runs import REGION, ROW, START, STOP, Runs, connected_runs

# Sums over a region's cells and over its outline, each in the row of the region's first run.
_AREA, _SCORE, _FAMILIAR, _RESIDUAL, _SIGNED, _JOLT = range(6)
_IN_FRAME, _IN_SCENE, _FREE, _BOUND, _STEP = range(5)

_LEAST_CELLS = 3
_CHANGING_LIGHT = 0.06
_USUAL_NEWCOMERS = 4
_CLEARLY_AN_OBJECT = 5  # How many times stronger in the frame than in the scene an outline is that leaves no doubt.
_ONE_WAY = 0.8  # Light only brightens or only darkens: this share of the residual has one sign.


class RegionTuning(NamedTuple):
    hole: float = 0.7
    """A hole is filled unless its mean score speaks this much for background."""
    least_score: float = 7.3
    flurry: float = 10.0
    """In snow and rain, each region too many that appears from nowhere adds this to the score that they all need,"""
    most_flurry: float = 60.0
    """up to this."""
    ghost: float = 0.64
    """A ghost's outline is less than this share as strong in the frame as in the scene."""
    settled_ghost: float = 0.64
    """The same for the settled part of a region, which is how a ghost is parted from whoever left it,"""
    settled_free: float = 0.45
    """provided that this share of the part's outline borders on background."""
    faded: float = 0.55
    """A region whose jolt is less than this share of its residual has faded in, as a patch of sun does."""
    soft: float = 0.23
    """A region is a soft shadow if the residual steps by less than this share of its mean across the outline,"""
    soft_relit: float = 0.25
    """or this much more while the light is changing. A blurred car has to pass in steady light."""
    absorb_change: float = 15.0
    """A dismissed cell is not absorbed while it changes by this many levels a frame."""


class Regions:
    def __init__(self, grid: Grid, history: History, tint: Floats, thermal: Array, tuning: RegionTuning) -> None:
        self._grid, self._history, self._tuning = grid, history, tuning
        self._tint, self._thermal = tint, thermal

    def clean(self, cells: Cells, relit: float) -> None:
        """Fill holes, drop specks, and move ghosts and light from `cells.foreground` to `cells.absorbed`."""
        grid, history = self._grid, self._history
        gaps = connected_runs(grid.picture(cells.foreground ^ 1), False)
        _fill_holes(gaps, cells.score, grid.columns, self._tuning.hole, cells.foreground)
        runs = connected_runs(grid.picture(cells.foreground), True)
        insides = _sum_insides(
            runs, grid.columns, cells.score, cells.luma, cells.expected, history.jolt, history.covered
        )
        soft = self._tuning.soft + self._tuning.soft_relit * min(max(relit / _CHANGING_LIGHT - 1, 0), 1)
        _dismiss(
            runs, grid.columns, insides, self._outlines(runs, cells.foreground, cells), cells.luma, cells.previous,
            self._tuning, soft, history.proven, cells.foreground, cells.absorbed,
        )  # fmt: skip

    def part_ghosts(self, cells: Cells) -> None:
        """Absorb ghosts that touch an object. This errs now and then, so it is for scenes too young to trust."""
        grid, settled = self._grid, self._history.settled
        runs = connected_runs(grid.picture(settled), True)
        outlines = self._outlines(runs, settled, cells)
        _dismiss_settled(runs, grid.columns, outlines, self._tuning, cells.foreground, cells.absorbed)

    def _outlines(self, runs: Runs, part: Flags, cells: Cells) -> Floats:
        return _sum_outlines(
            runs, self._grid.columns, part, cells.foreground, cells.luma, cells.expected, cells.colour, cells.bands,
            self._tint, self._thermal,
        )  # fmt: skip


@inline
def _cells(runs: Runs, run: int, columns: int) -> range:
    return range(u64(runs[run, ROW] * columns + runs[run, START]), u64(runs[run, ROW] * columns + runs[run, STOP]))


@finite_kernel
def _fill_holes(gaps: Runs, score: Energies, columns: int, limit: float, foreground: Flags) -> None:
    """Region 0 of the background is the outside, since the margin is never foreground."""
    balance = np.zeros(len(gaps), i64)
    for run in range(len(gaps)):
        if gaps[run, REGION]:
            for q in _cells(gaps, run, columns):
                balance[gaps[run, REGION]] += score[q] + int(limit * UNIT)
    for run in range(len(gaps)):
        if balance[gaps[run, REGION]] > 0:
            for q in _cells(gaps, run, columns):
                foreground[q] = 1


@finite_kernel
def _sum_insides(
    runs: Runs, columns: int, score: Energies, luma: Floats, expected: Floats, jolt: Floats, covered: Floats
) -> Floats:
    sums = np.zeros((len(runs), 6), f32)
    for run in range(len(runs)):
        total = familiar = residual = signed = jolted = f32(0)
        for q in _cells(runs, run, columns):
            difference = luma[q] - expected[q]
            total += f32(score[q])
            familiar += f32(covered[q] > 0)
            residual += abs(difference)
            signed += difference
            jolted += min(jolt[q], abs(difference))
        area = f32(runs[run, STOP] - runs[run, START])
        for column, value in enumerate((area, total / f32(UNIT), familiar, residual, signed, jolted)):
            sums[runs[run, REGION], column] += value
    return sums


@inline
def _luma_steps(luma: Floats, expected: Floats, q: int, outward: int) -> tuple[f32, f32]:
    """The steps of frame and scene across the outline at cell q, taken where the residual steps most."""
    inner, outer, beyond = u64(q - outward), u64(q + outward), u64(min(max(q + 2 * outward, 0), len(luma) - 1))
    in_frame, in_scene = luma[u64(q)] - luma[beyond], expected[u64(q)] - expected[beyond]
    frame_step, scene_step = luma[inner] - luma[outer], expected[inner] - expected[outer]
    further_in = abs(frame_step - scene_step) > abs(in_frame - in_scene)
    in_frame, in_scene = frame_step if further_in else in_frame, scene_step if further_in else in_scene
    # What frame and scene have in common is an edge that was there anyway.
    common = min(abs(in_frame), abs(in_scene)) * f32(in_frame * in_scene > 0)
    return abs(in_frame) - common, abs(in_scene) - common


@inline
def _tint_steps(bands: Floats, luma: Floats, tint: Floats, thermal: Array, inner: u64, outer: u64) -> tuple[f32, f32]:
    """The largest step of any band beyond luma's, in the frame in levels and in the scene as a tint."""
    in_frame = in_scene = f32(0)
    for band in range(len(tint)):
        in_luma = f32(0) if thermal[band] else luma[inner] - luma[outer]
        in_frame = max(in_frame, abs(bands[band, inner] - bands[band, outer] - in_luma))
        in_scene = max(in_scene, abs(tint[band, inner] - tint[band, outer]))
    return in_frame, in_scene


@finite_kernel
def _sum_outlines(
    runs: Runs, columns: int, part: Flags, foreground: Flags, luma: Floats, expected: Floats, colour: Floats,
    bands: Floats, tint: Floats, thermal: Array,
) -> Floats:  # fmt: skip
    """Each piece of outline that borders on background has one vote, split between the frame and the scene."""
    sums = np.zeros((len(runs), 5), f32)
    rows = len(part) // columns
    for run in range(len(runs)):
        y, left, right = runs[run, ROW], runs[run, START], runs[run, STOP]
        frame_votes = scene_votes = free = bound = step = f32(0)
        # The picture's edge is no outline, so a side that lies on it is an empty stretch.
        for outward, start, stop in (
            (-1, left, left + (left > 1)),
            (1, right - (right < columns - 1), right),
            (-columns, left, right if y > 1 else left),
            (columns, left, right if y < rows - 2 else left),
        ):
            for q in range(y * columns + start, y * columns + stop):
                outer = u64(q + outward)
                if part[outer]:
                    continue
                if foreground[outer]:
                    bound += f32(1)
                    continue
                in_frame, in_scene = _luma_steps(luma, expected, q, outward)
                inner = u64(q - outward)
                lit = (luma[outer] + DARK) / (expected[outer] + DARK)
                step += max(
                    abs(luma[inner] + DARK - lit * (expected[inner] + DARK)),
                    abs(luma[u64(q)] + DARK - lit * (expected[u64(q)] + DARK)),
                )
                if colour[u64(q)] > 1:
                    frame_tint, scene_tint = _tint_steps(bands, luma, tint, thermal, inner, outer)
                    in_frame, in_scene = in_frame + frame_tint, in_scene + scene_tint * (expected[u64(q)] + DARK)
                share = f32(1) / (in_frame + in_scene + f32(4))
                frame_votes, scene_votes, free = (
                    frame_votes + in_frame * share,
                    scene_votes + in_scene * share,
                    free + f32(1),
                )
        for column, value in enumerate((frame_votes, scene_votes, free, bound, step)):
            sums[runs[run, REGION], column] += value
    return sums


@inline
def _is_newcomer(insides: Floats, region: int) -> bool:
    return bool(2 * insides[region, _FAMILIAR] < insides[region, _AREA])


@finite_kernel
def _dismiss(
    runs: Runs, columns: int, insides: Floats, outlines: Floats, luma: Floats, previous: Floats, k: RegionTuning,
    softest: float, proven: Floats, foreground: Flags, absorbed: Flags,
) -> None:  # fmt: skip
    newcomers = 0
    for region in range(len(runs)):
        newcomers += insides[region, _SCORE] >= k.least_score and _is_newcomer(insides, region)
    flurry = min(k.flurry * max(newcomers - _USUAL_NEWCOMERS, 0), k.most_flurry)
    for run in range(len(runs)):
        region = runs[run, REGION]
        area, residual = insides[region, _AREA], insides[region, _RESIDUAL]
        in_frame, in_scene = outlines[region, _IN_FRAME], outlines[region, _IN_SCENE]
        speck = area < _LEAST_CELLS or insides[region, _SCORE] < k.least_score + flurry * _is_newcomer(insides, region)
        ghost = in_frame < k.ghost * in_scene
        one_way = abs(insides[region, _SIGNED]) > _ONE_WAY * residual
        light = one_way and insides[region, _JOLT] + 2 * area < k.faded * residual
        soft = one_way and outlines[region, _STEP] * area < softest * residual * outlines[region, _FREE]
        if ghost or light or speck or soft:
            for q in _cells(runs, run, columns):
                foreground[q] = 0
                absorbed[q] = GRADUALLY * ((ghost or light) and abs(luma[q] - previous[q]) < k.absorb_change)
        elif in_frame > _CLEARLY_AN_OBJECT * in_scene:
            # What lies behind an undoubted object is background, however briefly it was seen, unless it is in doubt.
            for q in _cells(runs, run, columns):
                proven[q] = 1e6 if proven[q] >= 0 else proven[q]


@finite_kernel
def _dismiss_settled(
    runs: Runs, columns: int, outlines: Floats, k: RegionTuning, foreground: Flags, absorbed: Flags
) -> None:
    for run in range(len(runs)):
        region = runs[run, REGION]
        free, whole = outlines[region, _FREE], outlines[region, _FREE] + outlines[region, _BOUND]
        if (
            outlines[region, _IN_FRAME] + 1 < k.settled_ghost * outlines[region, _IN_SCENE]
            and free > k.settled_free * whole
        ):
            for q in _cells(runs, run, columns):
                foreground[q], absorbed[q] = 0, AT_ONCE
