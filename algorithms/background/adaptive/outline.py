"""The mask at full size: along an outline, each pixel is placed by its own residual."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.adaptive.bands import MOST_LEVELS, Bands
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid
from algorithms.jit import finite_kernel, inline

TURNS = 8
"""The detail of one row of cells in so many is learned at a time."""


class OutlineTuning(NamedTuple):
    coverage: float = 0.4
    """A pixel is inside when its residual is this share of the object's next to it."""
    sharpness: float = 1.5
    """The weight of that test, beside 1 for the cells' labels."""
    threshold: float = 0.5


class Outline:
    def __init__(self, grid: Grid, height: int, width: int, tuning: OutlineTuning) -> None:
        self._grid, self._tuning = grid, tuning
        self.detail = np.zeros((height, width), f32)
        """The scene's luma at each pixel, less the mean of its cell."""
        self._rim: Flags = grid.plane(np.uint8)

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
        grid = self._grid
        _blend(
            cube,
            *shift,
            *bands.luma_terms,
            cells.luma,
            flags,
            wanted,
            grid.columns,
            grid.cell,
            f32(rate),
            first,
            step,
            self.detail,
        )

    def draw(
        self, cube: Image, shift: tuple[int, int], bands: Bands, cells: Cells, mean: Floats, noise: Floats
    ) -> Mask:
        mask = np.zeros(self.detail.shape, np.uint8)
        _draw(
            cube, *shift, *bands.luma_terms, cells.foreground, cells.luma, cells.expected, mean, noise, self.detail,
            self._grid.columns, self._grid.cell, self._tuning, self._rim, mask,
        )  # fmt: skip
        return mask


@inline
def _pixel_luma(frame: Image, y: int, x: int, factors: Floats, offset: float) -> f32:
    level = f32(offset)
    for band in range(frame.shape[2]):
        level += factors[band] * f32(frame[u64(y), u64(x), band])
    return min(max(level, f32(0)), MOST_LEVELS)


@finite_kernel
def _blend(
    frame: Image, dx: int, dy: int, factors: Floats, offset: float, luma: Floats, flags: Flags, wanted: int,
    columns: int, cell: int, rate: f32, first: int, step: int, detail: Floats,
) -> None:  # fmt: skip
    height, width = detail.shape
    for row in range(first, len(luma) // columns - 2, step):
        start = (row + 1) * columns + 1
        if wanted and not flags[start : start + columns - 2].max():
            continue
        for column in range(columns - 2):
            q = u64(start + column)
            if flags[q] == wanted:
                for y in range(max(row * cell, -dy), min((row + 1) * cell, height, height - dy)):
                    for x in range(max(column * cell, -dx), min((column + 1) * cell, width, width - dx)):
                        # The small constant keeps a flat scene out of denormal numbers.
                        seen = _pixel_luma(frame, y + dy, x + dx, factors, offset) - luma[q] + f32(1e-3)
                        detail[u64(y), u64(x)] += rate * (seen - detail[u64(y), u64(x)])


@finite_kernel
def _draw(
    frame: Image, dx: int, dy: int, factors: Floats, offset: float, foreground: Flags, luma: Floats, expected: Floats,
    mean: Floats, noise: Floats, detail: Floats, columns: int, cell: int, k: OutlineTuning, labels: Flags, mask: Mask,
) -> None:  # fmt: skip
    height, width = mask.shape
    rows, one, row = len(luma) // columns, u64(1), u64(columns)
    _extend_into_margin(foreground, columns, labels)
    counts = np.empty(columns - 2, np.uint8)
    for i in range(rows - 2):
        start, busiest = u64((i + 1) * columns + 1), np.uint8(0)
        for column in range(u64(columns - 2)):
            count = np.uint8(0)
            for middle in (start + column - row, start + column, start + column + row):
                count = np.uint8(count + labels[middle - one] + labels[middle] + labels[middle + one])
            counts[column], busiest = count, max(busiest, count)
        if not busiest:
            continue
        top, bottom = max(i * cell, -dy), min((i + 1) * cell, height, height - dy)
        for j in range(columns - 2):
            count = counts[j]
            if not count:
                continue
            left, right = max(j * cell, -dx), min((j + 1) * cell, width, width - dx)
            if count == 9:
                for y in range(top, bottom):
                    for x in range(left, right):
                        mask[u64(y + dy), u64(x + dx)] = 255
                continue
            q = start + u64(j)
            contrast = f32(0)
            for middle in (q - row, q, q + row):
                for near in (middle - one, middle, middle + one):
                    contrast += f32(labels[near]) * abs(luma[near] - expected[near])
            contrast /= f32(count)
            edge = f32(k.coverage) * contrast
            weight = f32(k.sharpness) / (contrast + f32(10) + f32(4) * noise[q])
            light = (expected[q] + DARK) / (mean[q] + DARK)
            nearby = f32(0.3) * f32(labels[q]) + f32(0.4 / 9) * f32(count) - f32(k.threshold)
            for y in range(top, bottom):
                vertical = q - row if y == i * cell else q + row if y == (i + 1) * cell - 1 else q
                for x in range(left, right):
                    sideways = q - one if x == j * cell else q + one if x == (j + 1) * cell - 1 else q
                    lean = nearby + f32(0.15) * f32(labels[vertical] + labels[sideways])
                    residual = abs(
                        _pixel_luma(frame, y + dy, x + dx, factors, offset)
                        - expected[q]
                        - light * detail[u64(y), u64(x)]
                    )
                    mask[u64(y + dy), u64(x + dx)] = 255 * (lean + weight * min(residual - edge - noise[q], edge) > 0)
    if dx or dy:
        _extend_into_unknown(dx, dy, mask)


@inline
def _extend_into_margin(foreground: Flags, columns: int, labels: Flags) -> None:
    for q in range(len(labels)):
        labels[q] = foreground[q]
    for edge in range(0, len(labels), columns):
        labels[edge], labels[edge + columns - 1] = labels[edge + 1], labels[edge + columns - 2]
    bottom = len(labels) - columns
    for x in range(columns):
        labels[x], labels[bottom + x] = labels[columns + x], labels[bottom - columns + x]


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
