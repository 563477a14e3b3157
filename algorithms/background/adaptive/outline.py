"""The mask at full size: along an outline, each pixel is placed by its own residual."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.adaptive.bands import MID_GREY, MOST_LEVELS, Bands
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid, fill_margin
from algorithms.jit import finite_kernel, inline

TURNS = 8
"""The detail of one row of cells in so many is learned at a time."""


class OutlineTuning(NamedTuple):
    coverage: float = 0.3
    """A pixel is inside when its residual is this share of the object's next to it."""
    sharpness: float = 1.6
    """The weight of that test, beside 1 for the cells' labels."""
    threshold: float = 0.42


class Outline:
    def __init__(self, grid: Grid, shape: tuple[int, ...], tuning: OutlineTuning) -> None:
        height, width, bands = shape
        self._grid, self._tuning = grid, tuning
        self.detail = np.zeros((height, width), f32)
        """The scene's luma at each pixel, less the mean of its cell."""
        self._labels: Flags = grid.plane(np.uint8)
        self._draw, self._blend_rows = _drawing_kernel(bands, grid.cell), _blending_kernel(bands, grid.cell)

    def learned(self) -> dict[str, Array]:
        return {"detail": self.detail}

    def learn(self, cube: Image, shift: tuple[int, int], bands: Bands, cells: Cells, rate: float, turn: int) -> None:
        self._blend(cube, shift, bands, cells, cells.held, 0, rate, turn % TURNS, TURNS)

    def absorb(self, cube: Image, shift: tuple[int, int], bands: Bands, cells: Cells, rate: float) -> None:
        self._blend(cube, shift, bands, cells, cells.absorbed, 1, rate, 0, 1)

    def _blend(
        self, cube: Image, shift: tuple[int, int], bands: Bands, cells: Cells, flags: Flags, wanted: int, rate: float,
        first: int, step: int,
    ) -> None:  # fmt: skip
        self._blend_rows(
            cube.reshape(len(cube), -1), *shift, *bands.luma_terms, cells.luma, flags, wanted, self._grid.columns,
            f32(rate), first, step, self.detail,
        )  # fmt: skip

    def draw(
        self, cube: Image, shift: tuple[int, int], bands: Bands, cells: Cells, mean: Floats, tint: Floats, noise: Floats
    ) -> Mask:
        mask = np.zeros(self.detail.shape, np.uint8)
        self._draw(
            cube, *shift, bands.gain, bands.offset, bands.thermal, cells.foreground, cells.score, cells.bands,
            cells.expected, mean, tint, noise, self.detail, self._grid.columns, self._tuning, self._labels, mask,
        )  # fmt: skip
        return mask


@cache
def _blending_kernel(bands: int, cell: int) -> Callable[..., None]:
    """Compiled per layout, so that the loop along a row of pixels vectorises."""

    @finite_kernel
    def blend(
        frame: Image, dx: int, dy: int, factors: Floats, offset: float, luma: Floats, flags: Flags, wanted: int,
        columns: int, rate: f32, first: int, step: int, detail: Floats,
    ) -> None:  # fmt: skip
        """detail += share (pixel's luma - cell's luma - detail), in the cells whose flag is as wanted."""
        height, width = detail.shape
        shares, means = np.empty((columns - 2) * cell, f32), np.empty((columns - 2) * cell, f32)
        left = max(-dx, 0)
        count = u64(max(min(width, width - dx) - left, 0))
        for row in range(first, len(luma) // columns - 2, step):
            start, flagged = u64((row + 1) * columns + 1), np.uint8(0)
            for column in range(u64(columns - 2)):
                flagged = np.uint8(flagged | flags[start + column])
            if wanted and not flagged:
                continue
            for column in range(u64(columns - 2)):
                flag = flags[start + column]
                share = min(rate * max(f32(flag), f32(1)), f32(1)) if (flag != 0) == wanted else f32(0)
                for across in range(cell):
                    x = column * u64(cell) + u64(across)
                    shares[x], means[x] = share, luma[start + column]
            for y in range(max(row * cell, -dy), min((row + 1) * cell, height, height - dy)):
                for index in range(count):
                    x, level = u64(left) + index, f32(offset)
                    for band in range(bands):
                        value = frame[u64(y + dy), (u64(left + dx) + index) * u64(bands) + u64(band)]
                        level += factors[band] * f32(value)
                    # The small constant keeps a flat scene out of denormal numbers.
                    seen = min(max(level, f32(0)), MOST_LEVELS) - means[x] + f32(1e-3)
                    detail[u64(y), x] += shares[x] * (seen - detail[u64(y), x])

    return blend


@inline
def _count_neighbours(labels: Flags, start: u64, row: u64, counts: Flags) -> bool:
    """How many of the nine cells around each cell of a row are foreground, and whether any is."""
    busiest, one = np.uint8(0), u64(1)
    for column in range(u64(len(counts))):
        count = np.uint8(0)
        for line in range(3):
            middle = start + column + u64(line) * row - row
            count = np.uint8(count + labels[middle - one] + labels[middle] + labels[middle + one])
        counts[column], busiest = count, busiest | count
    return bool(busiest)


@inline
def _surest_neighbour(labels: Flags, score: Array, q: u64, row: u64) -> u64:
    """The foreground cell around q with the highest score, which stands for the object's colour."""
    best = 0
    for line in range(3):
        for column in range(3):
            near = q + u64(line) * row + u64(column) - row - u64(1)
            # Rank and index in one number make the search a chain of maxima, with no branch to mispredict.
            rank = np.int64(labels[near]) * (np.int64(score[near]) + (1 << 15))
            best = max(best, int(rank << 32 | np.int64(near)))
    return u64(best & 0xFFFFFFFF)


@cache
def _drawing_kernel(bands: int, cell: int) -> Callable[..., None]:
    """Compiled per layout, so that the loops over a cell's pixels and bands unroll."""
    noise_share = f32(min(3 / bands, 1) ** 0.5)

    @finite_kernel
    def draw(
        frame: Image, dx: int, dy: int, gain: Floats, offset: Floats, thermal: Array, foreground: Flags, score: Array,
        levels: Floats, expected: Floats, mean: Floats, tint: Floats, noise: Floats, detail: Floats, columns: int,
        k: OutlineTuning, labels: Flags, mask: Mask,
    ) -> None:  # fmt: skip
        """A pixel's residual is its difference from the scene, projected on the direction of the object's colour."""
        height, width = mask.shape
        one, row = u64(1), u64(columns)
        for index in range(u64(len(labels))):
            labels[index] = foreground[index]
        fill_margin(labels, columns)
        counts, factors = np.empty(columns - 2, np.uint8), np.empty(bands, f32)
        for i in range(len(mean) // columns - 2):
            start = u64((i + 1) * columns + 1)
            if not _count_neighbours(labels, start, row, counts):
                continue
            for j in range(columns - 2):
                count = counts[j]
                if count < 2:
                    continue
                q = start + u64(j)
                inside = count + labels[q] > 8
                constant = sharp = edge = weight = least = lean = f32(0)
                if not inside:
                    near, length = _surest_neighbour(labels, score, q, row), f32(1e-3)
                    for band in range(bands):
                        emits = bands > 1 and thermal[band]
                        base = MID_GREY if emits else expected[q]
                        level = base + (base + DARK) * tint[band, q] if bands > 1 else base
                        direction = levels[band, near] - level
                        length += direction * direction
                        factors[band] = direction * gain[band]
                        constant += direction * (offset[band] - level)
                        sharp += direction * f32(not emits)
                    sharp *= (expected[q] + DARK) / (mean[q] + DARK)
                    # Residuals come out times `bands * contrast`, so the limits are put in that unit too.
                    contrast = np.sqrt(length / f32(bands))
                    edge = f32(k.coverage) * length
                    weight = (
                        f32(k.sharpness)
                        * contrast
                        / (length * (contrast + noise_share * (f32(10) + f32(4) * noise[q])))
                    )
                    least = edge + noise[q] * f32(bands) * contrast
                    lean = f32(0.3) * f32(labels[q]) + f32(0.4 / 9) * f32(count) - f32(k.threshold)
                for down in range(cell):
                    for across in range(cell):
                        y, x = u64(i * cell + down), u64(j * cell + across)
                        seen_y, seen_x = u64(i * cell + down + dy), u64(j * cell + across + dx)
                        if max(y, seen_y) >= u64(height) or max(x, seen_x) >= u64(width):
                            continue
                        if inside:
                            mask[seen_y, seen_x] = 255
                            continue
                        vertical = q - row if down == 0 else q + row if down == cell - 1 else q
                        sideways = q - one if across == 0 else q + one if across == cell - 1 else q
                        residual = constant - sharp * detail[y, x]
                        for band in range(bands):
                            residual += factors[band] * f32(frame[seen_y, seen_x, band])
                        case = lean + f32(0.15) * f32(labels[vertical] + labels[sideways])
                        mask[seen_y, seen_x] = 255 * (case + weight * min(abs(residual) - least, edge) > 0)
        if dx or dy:
            _extend_into_unknown(dx, dy, mask)

    return draw


@inline
def _extend_into_unknown(dx: int, dy: int, mask: Mask) -> None:
    """A shifted camera sees a strip that the model does not know. Objects that touch it are taken to go on."""
    height, width = mask.shape
    for y in range(height):
        for x in range(dx):
            mask[y, x] = mask[y, dx]
        for x in range(width + dx, width):
            mask[y, x] = mask[y, width + dx - 1]
    for y in range(height):
        known = min(max(y, dy), height + dy - 1)
        if known != y:
            for x in range(width):
                mask[y, x] = mask[known, x]
