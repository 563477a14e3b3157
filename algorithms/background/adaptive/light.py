"""The low-rank model: the empty scene's luma under the current light.

    expected = μ + (μ + DARK) (gain + Lᵀc + tiles) + offset + shift·∇μ

μ is the mean scene and L a basis of the ways in which its light has varied, learned online as in OSTD.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.bands import CLIPPED
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid, Indices
from algorithms.background.wide_products import dot
from algorithms.jit import finite_kernel, inline

RANK = 4
_GAIN, _OFFSET, _ACROSS, _DOWN, _BASIS = range(5)
_TERMS = _BASIS + RANK
# These scales bring the design's columns to about unit size, so that one ridge suits them all.
_OFFSET_LEVELS, _SHIFT_CELLS = f32(100), f32(4)
_TILES_ACROSS = 20
_BASIS_PRIOR = 0.005


class LightTuning(NamedTuple):
    ridge: float = 0.0032
    """Pulls every coefficient but the gain towards zero."""
    tile_reach: float = 0.1
    """A cell whose ratio is this far from its tile's counts a quarter: beyond it lie objects."""
    tile_tie: float = 0.12
    """The weight of a tile's neighbours, beside 1 for its own cells."""
    tile_pull: float = 0.02
    """The weight of no local change at all."""
    basis_seconds: float = 8.0
    basis_gain: float = 0.8


class Light:
    def __init__(self, grid: Grid, tuning: LightTuning) -> None:
        self._grid, self._tuning = grid, tuning
        self.mean = grid.plane()
        self._basis = grid.planes(RANK)
        self._gram = np.zeros((RANK, RANK))
        self._coefficients = np.zeros(_TERMS)
        self._tile = max(round((grid.size * 4 / 3) ** 0.5 / _TILES_ACROSS), 4)
        self._tiles = np.zeros((-(-grid.rows // self._tile), -(-grid.columns // self._tile)), f32)
        self._local = grid.plane()

    def learned(self) -> dict[str, Array]:
        return {
            "mean": self.mean,
            "basis": self._basis,
            "gram": self._gram,
            "coefficients": self._coefficients,
            "tiles": self._tiles,
            "local": self._local,
        }

    def scene_planes(self) -> list[Floats]:
        return [self.mean, *self._basis]

    def start(self, cells: Cells) -> None:
        """Begin from this frame, and from the ways in which any scene can be lit unevenly."""
        self.mean[:] = cells.luma
        x, y = np.meshgrid(*(np.linspace(-1, 1, n, dtype=f32) for n in (self._grid.columns, self._grid.rows)))
        self._basis[:] = np.reshape([x, y, x * x + y * y - 2 / 3, x * y], (RANK, -1))
        self._gram[:] = _BASIS_PRIOR * np.eye(RANK)
        self.forget_frame()

    def forget_frame(self) -> None:
        """Drop the fit to a frame that made no sense, which would be the starting point for the next."""
        self._coefficients[:] = 0
        self._tiles[:] = 0
        self._local[:] = 0

    @property
    def gain(self) -> float:
        return 1 + float(self._coefficients[_GAIN])

    def predict(self, cells: Cells, noise: Floats, ceiling: float) -> None:
        """Fit the light to the cells that are not held, and fill `cells.expected`."""
        _predict(
            cells.luma, cells.held, noise, self.mean, self._basis, self._grid.samples, self._grid.columns,
            self._tile, ceiling, self._tuning, self._coefficients, self._tiles, self._local, cells.expected,
        )  # fmt: skip

    def learn(self, cells: Cells, rate: float, elapsed: float) -> None:
        kept = math.exp(-elapsed / self._tuning.basis_seconds)
        step = _basis_step(self._gram, self._coefficients[_BASIS:], kept, self._tuning.basis_gain)
        _learn(cells.luma, cells.expected, self._local, cells.held, step, f32(rate), self.mean, self._basis)

    def absorb(self, cells: Cells, rate: float) -> None:
        _absorb(cells.luma, cells.expected, cells.absorbed, f32(rate), self.mean)


@finite_kernel
def _predict(
    luma: Floats, held: Flags, noise: Floats, mean: Floats, basis: Floats, samples: Indices, columns: int,
    tile: int, ceiling: float, tuning: LightTuning, coefficients: Array, tiles: Floats, local: Floats, expected: Floats,
) -> None:  # fmt: skip
    _fit_coefficients(luma, held, noise, mean, basis, samples, u64(columns), tuning.ridge, coefficients)
    _light_whole_scene(mean, basis, coefficients, u64(columns), expected)
    sums = _tile_sums(luma, held, noise, mean, expected, local, columns, tile, f32(tuning.tile_reach), tiles)
    _smooth_tiles(sums, f32(tuning.tile_tie), f32(tuning.tile_pull), tiles)
    _light_tiles(luma, mean, tiles, columns, tile, f32(ceiling), local, expected)


@inline
def _trust(noise: f32, inverse_level: f32) -> f32:
    """Less weight for restless cells: half where the noise is 4% of the brightness."""
    restlessness = f32(25) * noise * inverse_level
    return f32(1) / (f32(1) + restlessness * restlessness)


@inline
def _solve(matrix: Array, vector: Array) -> None:
    """Gauss-Jordan elimination in place, for a small positive definite system. LAPACK would cost 30 MB."""
    for pivot in range(len(vector)):
        for row in range(len(vector)):
            if row != pivot:
                factor = matrix[row, pivot] / matrix[pivot, pivot]
                for column in range(pivot, len(vector)):
                    matrix[row, column] -= factor * matrix[pivot, column]
                vector[row] -= factor * vector[pivot]
    for row in range(len(vector)):
        vector[row] /= matrix[row, row]


@inline
def _misfit(design: Floats, target: Floats, coefficients: Array, error: Floats) -> None:
    """|target - designᵀ coefficients|."""
    factors = coefficients.astype(f32)
    for sample in range(len(target)):
        rest = target[sample]
        for term in range(_TERMS):
            rest -= factors[term] * design[term, sample]
        error[sample] = abs(rest)


@finite_kernel
def _fit_coefficients(
    luma: Floats, held: Flags, noise: Floats, mean: Floats, basis: Floats, samples: Indices, row: u64,
    ridge: float, coefficients: Array,
) -> None:  # fmt: skip
    """OSTD's projection (6.10), with Cauchy weights in place of its sparse term, starting from the last answer."""
    count, one = len(samples), u64(1)
    design = np.empty((_TERMS, count), f32)
    target, prior, error, weighted = (
        np.empty(count, f32),
        np.empty(count, f32),
        np.empty(count, f32),
        np.empty(count, f32),
    )
    for sample, q in enumerate(samples):
        inverse = f32(1) / (mean[q] + DARK)
        design[_GAIN, sample], design[_OFFSET, sample] = 1, _OFFSET_LEVELS * inverse - f32(1)
        design[_ACROSS, sample] = (mean[q + one] - mean[q - one]) * inverse * _SHIFT_CELLS
        design[_DOWN, sample] = (mean[q + row] - mean[q - row]) * inverse * _SHIFT_CELLS
        for k in range(RANK):
            design[_BASIS + k, sample] = basis[k, q]
        target[sample] = (luma[q] - mean[q]) * inverse
        prior[sample] = _trust(noise[q], inverse) * (f32(0.002) if held[q] else f32(1))
    _misfit(design, target, coefficients, error)
    weight, normal = prior.copy(), np.empty((_TERMS, _TERMS))
    scale = f32(1e6)
    for _ in range(4):
        previous_scale = scale
        scale = max(f32(1.3) * f32(dot(weight, error)) / f32(dot(weight, design[_GAIN])), f32(0.015))
        if scale > f32(0.9) * previous_scale:
            break
        for sample in range(count):
            weight[sample] = prior[sample] / (f32(1) + (error[sample] / scale) ** 2)
        for term in range(_TERMS):
            for sample in range(count):
                weighted[sample] = weight[sample] * design[term, sample]
            for other in range(term + 1):
                normal[term, other] = normal[other, term] = dot(weighted, design[other])
            normal[term, term] += (ridge * normal[0, 0] + 1e-4 * normal[term, term]) * (term != _GAIN)
            coefficients[term] = dot(weighted, target)
        _solve(normal, coefficients)
        _misfit(design, target, coefficients, error)


@finite_kernel
def _light_whole_scene(mean: Floats, basis: Floats, coefficients: Array, row: u64, expected: Floats) -> None:
    c = coefficients.astype(f32)
    gain, offset = c[_GAIN] - c[_OFFSET], c[_OFFSET] * _OFFSET_LEVELS
    across, down = c[_ACROSS] * _SHIFT_CELLS, c[_DOWN] * _SHIFT_CELLS
    one, end = u64(1), u64(len(mean)) - row
    for q in range(row, end):
        light = gain
        for k in range(RANK):
            light += c[_BASIS + k] * basis[k, q]
        shifted = across * (mean[q + one] - mean[q - one]) + down * (mean[q + row] - mean[q - row])
        expected[q] = mean[q] + (mean[q] + DARK) * light + offset + shifted
    for q in range(row):
        expected[q], expected[end + q] = expected[row + q], expected[end - row + q]


@finite_kernel
def _tile_sums(
    luma: Floats, held: Flags, noise: Floats, mean: Floats, expected: Floats, local: Floats, columns: int,
    tile: int, reach: f32, tiles: Floats,
) -> Floats:  # fmt: skip
    """(2, *tiles.shape): the weighted sum of the ratio that is left in each tile, and the sum of the weights."""
    sums = np.zeros((2, *tiles.shape), f32)
    ratios, weights = np.empty(columns, f32), np.empty(columns, f32)
    rows, step = len(luma) // columns, max(tile // 3, 1)
    for tile_row in range(tiles.shape[0]):
        ratios[:] = 0
        weights[:] = 0
        for row in range(tile_row * tile + step // 2, min((tile_row + 1) * tile, rows), step):
            start = u64(row * columns)
            for x in range(u64(columns)):
                q = start + x
                inverse = f32(1) / (mean[q] + DARK)
                ratio = (luma[q] - expected[q]) * inverse
                weight = (
                    f32(not held[q]) * _trust(noise[q], inverse) / (f32(1) + ((ratio - local[q]) / reach) ** 2) ** 2
                )
                ratios[x] += weight * ratio
                weights[x] += weight
        share = f32(step / tile**2)
        for tile_column in range(tiles.shape[1]):
            ratio, weight = f32(0), f32(0)
            for x in range(u64(tile_column * tile), u64(min((tile_column + 1) * tile, columns))):
                ratio += ratios[x]
                weight += weights[x]
            sums[0, tile_row, tile_column], sums[1, tile_row, tile_column] = share * ratio, share * weight
    return sums


@finite_kernel
def _smooth_tiles(sums: Floats, tie: f32, pull: f32, tiles: Floats) -> None:
    """Red-black Gauss-Seidel sweeps on Σ weight (ratio - tile)² + tie |∇tiles|² + pull tile²."""
    rows, columns = tiles.shape
    for sweep in range(6):
        for i in range(u64(rows)):
            above, below = u64(max(int(i) - 1, 0)), u64(min(int(i) + 1, rows - 1))
            for j in range((int(i) + sweep) & 1, columns, 2):
                here, left, right = u64(j), u64(max(j - 1, 0)), u64(min(j + 1, columns - 1))
                around = f32(0.25) * (tiles[above, here] + tiles[below, here] + tiles[i, left] + tiles[i, right])
                tiles[i, here] = (sums[0, i, here] + tie * around) / (sums[1, i, here] + tie + pull)


@inline
def _between_tiles(index: int, tile: int, count: int) -> tuple[int, int, f32]:
    position = min(max((index + 0.5) / tile - 0.5, 0.0), count - 1.0)
    return int(position), min(int(position) + 1, count - 1), f32(position - int(position))


@finite_kernel
def _light_tiles(
    luma: Floats, mean: Floats, tiles: Floats, columns: int, tile: int, ceiling: f32, local: Floats, expected: Floats
) -> None:
    wide = np.empty((len(tiles), columns), f32)
    for x in range(columns):
        left, right, share = _between_tiles(x, tile, tiles.shape[1])
        for i in range(len(tiles)):
            wide[i, x] = tiles[i, u64(left)] + share * (tiles[i, u64(right)] - tiles[i, u64(left)])
    for row in range(len(mean) // columns):
        above, below, share = _between_tiles(row, tile, len(tiles))
        start = u64(row * columns)
        for column in range(u64(columns)):
            q = start + column
            light = wide[above, column] + share * (wide[below, column] - wide[above, column])
            local[q] = light
            lit = expected[q] + (mean[q] + DARK) * light
            # A cell that was learned clipped may be brighter than it looked by any amount.
            expected[q] = min(max(lit, min(luma[q], mean[q]) * f32(mean[q] > CLIPPED * ceiling)), ceiling)


@finite_kernel
def _basis_step(gram: Array, coefficients: Array, kept: float, gain: float) -> Floats:
    """A ← kept A + c cᵀ (6.11, with forgetting), and A⁻¹c."""
    for i in range(RANK):
        for j in range(RANK):
            gram[i, j] = kept * gram[i, j] + coefficients[i] * coefficients[j]
        gram[i, i] += (1 - kept) * _BASIS_PRIOR
    step = gain * coefficients
    _solve(gram.copy(), step)
    return step.astype(f32)


@finite_kernel
def _learn(
    luma: Floats, expected: Floats, local: Floats, held: Flags, step: Floats, rate: f32, mean: Floats, basis: Floats
) -> None:
    """L += residual (A⁻¹c)ᵀ, the exact minimiser of (6.13). A held cell is completed by its expected value."""
    for q in range(len(mean)):
        seen = expected[q] if held[q] else luma[q]
        residual = local[q] + min(max((seen - expected[q]) / (mean[q] + DARK), f32(-0.3)), f32(0.3))
        for k in range(RANK):
            # The bound keeps months of learning from growing the basis while its coefficients shrink.
            basis[k, q] = min(max(basis[k, q] + step[k] * residual, f32(-4)), f32(4))
        mean[q] += rate * (seen - mean[q])


@finite_kernel
def _absorb(luma: Floats, expected: Floats, absorbed: Flags, rate: f32, mean: Floats) -> None:
    for q in range(len(mean)):
        unlit = min(
            max((luma[q] + DARK) * (mean[q] + DARK) / (expected[q] + DARK) - DARK, f32(0)), f32(2) * luma[q] + DARK
        )
        mean[q] += min(rate * f32(absorbed[q]), f32(1)) * (unlit - mean[q])
