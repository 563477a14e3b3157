"""The network's input: sixteen planes that are the same for any number of bands, and the tiles worth a look."""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Floats
from algorithms.background.adaptive.grid import DARK, TILE, Flags
from algorithms.jit import finite_kernel, inline

PLANES = (
    "brightness", "ratio", "residual", "change", "unsettled", "colour", "colour_z", "noise", "flicker", "age", "relit",
    "frame_gradient", "scene_gradient", "texture", "last_foreground", "common_ratio",
)  # fmt: skip

RATIO_BINS = 32
NOISE_FLOOR = f32(0.5)
"""Levels added to every noise estimate: about what rounding to 8 bits leaves."""

SIGNIFICANT = f32(3.2)  # A residual of so many times the noise is worth a look,
FEWEST_SIGNIFICANT = 4  # if so many cells in a quarter of a tile have one. A residual of twice that counts double.


@inline
def _squash(value: f32, knee: f32 | float) -> f32:
    """Into (-1, 1), with ±0.5 at ±knee. A knee only sets a unit: the weights are trained for it."""
    return f32(value / (abs(value) + f32(knee)))


@inline
def _gradient(plane: Floats, q: u64, row: u64) -> f32:
    """The sum of the absolute differences from the four neighbours."""
    here, one = plane[q], u64(1)
    across = abs(here - plane[q - one]) + abs(here - plane[q + one])
    return f32(across + abs(here - plane[q - row]) + abs(here - plane[q + row]))


@inline
def significance(luma: f32, expected: f32, noise: f32, colour_z: f32) -> f32:
    """A cell's residual over its noise, in luma or in colour."""
    return f32(max(abs(luma - expected) / (noise + NOISE_FLOOR + expected / f32(128)), colour_z))


@inline
def ratio_bin(luma: f32, expected: f32) -> u64:
    """The histogram's bin for a darkening. Everything that is not darker falls in the last."""
    return u64(np.int32(min(f32(RATIO_BINS) * (luma + f32(4)) / (expected + f32(4)), f32(RATIO_BINS - 1))))


@finite_kernel
def find_active_tiles(
    luma: Floats, expected: Floats, noise: Floats, colour_z: Floats, foreground: Flags, columns: int,
    sensor_noise: float, gain: float, active: Flags,
) -> int:  # fmt: skip
    """Set the tiles within half a tile of significant residuals or of the last foreground, and count them.

    The planes are (cells,), and `active` is (rows, columns) of tiles.
    """
    half, rows = TILE // 2, len(luma) // columns - 2
    votes = np.zeros(active.shape[1] * TILE, np.int32)
    active[:] = 0
    for i in range(-(-rows // half)):
        votes[:] = 0
        for y in range(i * half, min((i + 1) * half, rows)):
            for x in range(u64(columns - 2)):
                q = u64((y + 1) * columns + 1) + x
                z = f32(gain) * significance(luma[q], expected[q], max(noise[q], f32(sensor_noise)), colour_z[q])
                votes[x] += np.int32(z > SIGNIFICANT) + np.int32(z > f32(2) * SIGNIFICANT) + (foreground[q] >> 5)
        for j in range(-(-(columns - 2) // half)):
            total = 0
            for across in range(half):
                total += votes[u64(j * half + across)]
            if total >= FEWEST_SIGNIFICANT:
                for tile_row in (max(i - 1, 0) // 2, min((i + 1) // 2, (rows - 1) // TILE)):
                    active[tile_row, max(j - 1, 0) // 2] = active[
                        tile_row, min((j + 1) // 2, (columns - 3) // TILE)
                    ] = 1
    count = 0
    for flag in active.ravel():
        count += int(flag)
    return count


@finite_kernel
def fill_features(
    luma: Floats, previous: Floats, recent: Floats, expected: Floats, mean: Floats, colour: Floats, colour_z: Floats,
    noise: Floats, flicker: Floats, age: Floats, foreground: Flags, common: Floats, columns: int, sensor_noise: float,
    gain: float, active: Flags, out: Floats,
) -> None:  # fmt: skip
    """Write `PLANES` to `out`, (planes, rows, columns) without the margin, wherever a tile may be active.

    The planes that are read are (cells,). `common` is (`RATIO_BINS`,), and `gain` multiplies every residual.
    Each loop writes a few planes only, since the vectoriser gives up on a loop with many arrays.
    """
    row, boost, least, rows = u64(columns), f32(gain), f32(sensor_noise), len(luma) // columns - 2
    ratio = np.empty(len(luma), f32)
    for i in range(-(-rows // TILE)):
        first, last = active.shape[1], 0
        for j in range(active.shape[1]):
            if active[i, j]:
                first, last = min(first, j), j + 1
        top, bottom = i * TILE, min((i + 1) * TILE, rows) if last else 0
        left, right = u64(first * TILE), u64(min(last * TILE, columns - 2))
        for cell in range(u64(top * columns), u64((bottom + 2) * columns * (last > 0))):
            ratio[cell] = boost * (luma[cell] - expected[cell]) / (luma[cell] + expected[cell] + DARK)
        for y in range(u64(top), u64(bottom)):
            start = (y + u64(1)) * row + u64(1)
            for x in range(left, right):
                q = start + x
                out[0, y, x], out[1, y, x] = _squash(luma[q], 100), _squash(ratio[q], 0.4)
                out[10, y, x] = _squash(abs(expected[q] - mean[q]), f32(0.15) * (mean[q] + DARK))
            for x in range(left, right):
                q = start + x
                knee = f32(6) * (max(noise[q], least) + NOISE_FLOOR) / boost
                out[2, y, x] = _squash(luma[q] - expected[q], knee)
                out[3, y, x] = _squash(abs(luma[q] - previous[q]), knee)
                out[4, y, x] = _squash(abs(luma[q] - recent[q]), knee)
            for x in range(left, right):
                q = start + x
                out[5, y, x], out[6, y, x] = _squash(boost * colour[q], 15), _squash(boost * colour_z[q], 6)
                out[7, y, x] = _squash(max(noise[q], least), 5)
            for x in range(left, right):
                q = start + x
                out[8, y, x], out[9, y, x] = _squash(flicker[q], 5), _squash(age[q], 8)
                out[14, y, x] = f32(foreground[q]) / f32(255)
            for x in range(left, right):
                out[11, y, x] = _squash(_gradient(luma, start + x, row), 40)
                out[12, y, x] = _squash(_gradient(expected, start + x, row), 40)
            for x in range(left, right):
                q = start + x
                # The gradient of the ratio is zero under any smooth change of light.
                out[13, y, x] = _squash(_gradient(ratio, q, row) * (luma[q] + expected[q] + DARK), 40)
            for x in range(left, right):
                out[15, y, x] = f32(np.int32(ratio_bin(luma[start + x], expected[start + x])))
            for x in range(left, right):
                out[15, y, x] = common[u64(np.int32(out[15, y, x]))]
