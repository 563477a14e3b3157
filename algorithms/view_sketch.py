"""A few thousand numbers that tell one view from another, whatever the light."""

import math

import numpy as np

from algorithms.arrays import Floats, Image
from algorithms.jit import finite_kernel, kernel

ROWS, COLUMNS, TILE = 24, 32, 4
TILES = (ROWS // TILE) * (COLUMNS // TILE)
SKETCH_SHAPE = (4, TILES, TILE * TILE)
"""For each cell of each tile: the steps to the next cells across and down, the detail within it, and its level."""

_MARGIN = 0.08  # Left out at the top and bottom, where a camera's caption stays the same under any cover.
_SAME_LEVEL = 0.06
_FLAT = 0.1  # Mean square step, in 8-bit levels, below which a tile shows only rounding.
_CLEAR = 4.0
_AGREES, _AGREES_WELL = 0.55, 0.7


@kernel
def draw_sketch(image: Image, scale: float, across: float, down: float, sketch: Floats) -> tuple[float, float]:
    """Fills `sketch` from 3x3 samples a cell of (H, W, bands), shifted by picture heights. Gives mean and peak level.

    Cells that touch pure black give no steps, or the outline of a privacy region would agree with itself for ever.
    """
    height, width, bands = image.shape
    pixels = image.reshape(-1)
    columns = np.empty(3 * (COLUMNS + 1), np.uint64)
    for i in range(len(columns)):
        x = int((i + 0.5) * width / len(columns) + across * height)
        columns[i] = min(max(x, 0), width - 1) * bands
    cells = np.empty((ROWS + 1, COLUMNS + 1), np.float32)
    detail = np.empty_like(cells)
    lines = np.empty((3, len(columns)), np.float32)
    total, peak = 0.0, 0.0
    for row in range(ROWS + 1):
        for k in range(3):
            depth = _MARGIN + (1 - 2 * _MARGIN) * (3 * row + k + 0.5) / (3 * (ROWS + 1))
            y = min(max(int((depth + down) * height), 0), height - 1)
            line = pixels[y * width * bands + bands // 2 :]
            for i in range(len(columns)):
                lines[k, i] = line[columns[i]]
        for column in range(COLUMNS + 1):
            level, lit = np.float32(0), True
            for k in range(3):
                for i in range(3):
                    value = lines[k, np.uint64(3 * column + i)]
                    level += value
                    lit &= value != 0
            mean = float(level) * (scale / 9)
            finite = abs(mean) < 1e15
            cells[row, column] = mean if lit and finite else np.nan
            detail[row, column] = lines[1, 3 * column + 1] * scale - mean
            if finite:
                total += mean
                peak = max(peak, mean)
    for row in range(ROWS):
        for column in range(COLUMNS):
            tile, place = row // TILE * (COLUMNS // TILE) + column // TILE, row % TILE * TILE + column % TILE
            here = cells[row, column]
            right, below = cells[row, column + 1] - here, cells[row + 1, column] - here
            known = not math.isnan(right + below)
            sketch[0, tile, place] = right if known else 0
            sketch[1, tile, place] = below if known else 0
            sketch[2, tile, place] = detail[row, column] if known else 0
            sketch[3, tile, place] = here if known else 0
    return total / cells.size, peak


@finite_kernel
def compare(sketch: Floats, reference: Floats, weights: Floats, clear: Floats) -> float:
    """The weighted share of tiles whose steps correlate. `clear` becomes 1 for those that do so with a margin.

    The sign is dropped, since infrared can reverse a contrast, and so is each tile's mean step, which is shading.
    In a dim and noisy view no tile may agree alone, so the mean signed correlation is given where that is larger.
    """
    agreeing, signed, total, cells = 0.0, 0.0, 1e-6, TILE * TILE
    for tile in range(TILES):
        both = own = other = np.float32(0)
        for plane in range(2):
            sum_a = sum_b = np.float32(0)
            for place in range(cells):
                a, b = sketch[plane, tile, place], reference[plane, tile, place]
                sum_a += a
                sum_b += b
                both += a * b
                own += a * a
                other += b * b
            both -= sum_a * sum_b / np.float32(cells)
            own -= sum_a * sum_a / np.float32(cells)
            other -= sum_b * sum_b / np.float32(cells)
        textured = min(float(own), float(other)) > 2 * cells * _FLAT
        correlation = float(both) / math.sqrt(float(own) * other) if textured else 0.0
        agreeing += weights[tile] * (abs(correlation) > _AGREES)
        signed += weights[tile] * correlation
        total += weights[tile]
        clear[tile] = abs(correlation) > _AGREES_WELL and own > 2 * cells * _CLEAR
    return max(agreeing, signed) / total


@finite_kernel
def unchanged(sketch: Floats, reference: Floats) -> float:
    """The share of the reference's cells that have kept their level, plain ones included."""
    levels, usual = sketch[3].reshape(-1), reference[3].reshape(-1)
    same = known = 0
    for i in range(len(levels)):
        known += usual[i] > 1
        same += usual[i] > 1 and abs(levels[i] - usual[i]) < _SAME_LEVEL * usual[i]
    return same / max(known, 1)


@finite_kernel
def contrasts(sketch: Floats) -> tuple[float, float]:
    """The mean size of the steps between cells, and the sharpness: detail over steps, in root mean squares."""
    values, count = sketch.reshape(4, -1), TILES * TILE * TILE
    size = coarse = fine = np.float32(0)
    for i in range(count):
        across, down, detail = values[0, i], values[1, i], values[2, i]
        size += abs(across) + abs(down)
        coarse += across * across + down * down
        fine += detail * detail
    return float(size) / (2 * count), math.sqrt(float(fine) / (float(coarse) + 1e-6))


@finite_kernel
def blend(average: Floats, sample: Floats, rate: float) -> float:
    """Moves `average` towards `sample` in place, and gives its new mean."""
    old, new, total = average.reshape(-1), sample.reshape(-1), np.float32(0)
    for i in range(len(old)):
        # The offset keeps a long night from decaying into denormal numbers, which are slow.
        old[i] += np.float32(rate) * (new[i] + np.float32(1e-12) - old[i])
        total += old[i]
    return float(total) / len(old)
