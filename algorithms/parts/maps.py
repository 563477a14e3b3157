"""Part appearance: stages of forests, each of which also reads the maps of the one before (Ramakrishna et al. 2014).

A sheet is (rows, columns, channels + 2 · parts) bytes: the cells' channels, then the last maps at two blurs. It has a
margin of REACH cells. Forests hold offsets into sheets that are TILE cells wide, so wider ones are read in strips.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.parts.features import CHANNELS
from algorithms.parts.forest import Bytes, Forest

REACH = 12
"""A test reads at most this many cells from its site."""
INNER = 44
TILE = INNER + 2 * REACH

_PHASES = ((0, 0), (1, 1), (0, 1), (1, 0))
_MAP_BLUR, _CONTEXT_BLUR = 0.9, 2.0
_NEAR_SPREAD, _FAR_SPREAD, _PAIR_SPREAD = 4.0, 7.0, 3.0
_CONTEXT_SHARE, _PAIR_SHARE, _CROSS_SHARE = 0.3, 0.5, 0.2


def sheet_depth(parts: int) -> int:
    return CHANNELS + 2 * parts


def window_span(parts: int) -> int:
    """Bytes from a window's first to just past its last."""
    return (2 * REACH * TILE + 2 * REACH + 1) * sheet_depth(parts)


def new_sheet(channels: Bytes, parts: int) -> Bytes:
    """From channels that include the margin."""
    sheet = np.zeros((*channels.shape[:2], sheet_depth(parts)), np.uint8)
    sheet[:, :, :CHANNELS] = channels
    return sheet


def stage_maps(forest: Forest, sheet: Bytes, trees: slice = slice(None)) -> Floats:
    """(rows, columns, parts) scores inside the margin.

    Each tree visits one cell of every 2×2, and the blur pools them: four times the trees for the same work.
    """
    chosen = range(len(forest.roots))[trees]
    rows, columns, depth = sheet.shape[0] - 2 * REACH, sheet.shape[1] - 2 * REACH, sheet.shape[2]
    maps = np.empty((rows, columns, forest.leaves.shape[1]), np.float32)
    strip = np.empty((len(sheet), TILE, depth), np.uint8)
    for left in range(0, columns, INNER):
        width = min(INNER, columns - left)
        strip[:, : width + 2 * REACH] = sheet[:, left : left + TILE]
        for phase, (y, x) in enumerate(_PHASES):
            own = chosen[phase % len(chosen) :: len(_PHASES)]
            sites = np.add.outer(np.arange(y, rows, 2) * TILE, np.arange(x, width, 2)) * depth
            shares = forest.shares(strip, sites.ravel(), slice(own.start, own.stop, own.step))
            maps[y::2, left + x : left + width : 2] = shares.reshape(*sites.shape, maps.shape[2])
    return np.asarray(cv2.GaussianBlur(maps, (0, 0), _MAP_BLUR), np.float32)


def write_context(sheet: Bytes, maps: Floats) -> None:
    """The square root keeps faint scores apart in a byte."""
    both = np.concatenate([maps, cv2.GaussianBlur(maps, (0, 0), _CONTEXT_BLUR)], axis=2)
    sheet[REACH:-REACH, REACH:-REACH, CHANNELS:] = 255 * np.sqrt(both)


def part_maps(stages: Sequence[Forest], sheet: Bytes) -> Floats:
    """The last stage's maps. Each stage's are left in the sheet."""
    for forest in stages:
        maps = stage_maps(forest, sheet)
        write_context(sheet, maps)
    return maps


def random_tests(count: int, parts: int, has_context: bool, rng: np.random.Generator) -> Array:
    """(count, 2) offsets: one cell's channel, the same channel in two cells, or two channels in one cell."""
    is_context = rng.random(count) < _CONTEXT_SHARE * has_context

    def channels() -> Array:
        return np.where(is_context, rng.integers(CHANNELS, sheet_depth(parts), count), rng.integers(0, CHANNELS, count))

    def offsets(cells: Array, channel: Array) -> Array:
        row, column = np.clip(np.rint(cells), -REACH, REACH).astype(int) + REACH
        return np.asarray((row * TILE + column) * sheet_depth(parts) + channel)

    cells = rng.normal(size=(2, count)) * np.where(is_context, _FAR_SPREAD, _NEAR_SPREAD) * rng.uniform(0.3, 1.5, count)
    channel, kind = channels(), rng.random(count)
    elsewhere = offsets(cells + rng.normal(0, _PAIR_SPREAD, (2, count)), channel)
    first = offsets(cells, channel)
    second = np.select([kind < _PAIR_SHARE, kind > 1 - _CROSS_SHARE], [elsewhere, offsets(cells, channels())], first)
    return np.column_stack([first, second])
