"""The low-rank model: the empty scene's luma under the current light.

    expected = μ + (μ + DARK) (gain + Lᵀc + tiles) + (S - μ)ᵀa + offset + shift·∇μ

μ is the mean scene. The basis has two parts: L, the ways in which the light has varied lately, learned online as in
OSTD; and S, the scene as it was before each of its last abrupt changes, such as a lamp that was switched.
"""

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.bands import CLIPPED, MOST_LEVELS
from algorithms.background.adaptive.grid import DARK, TILE, TINY, Cells, Flags, Grid, Indices
from algorithms.background.wide_products import dot
from algorithms.jit import finite_kernel, inline

RANK, STATES = 4, 3
_GAIN, _OFFSET, _ACROSS, _DOWN, _BASIS = range(5)
_STATE = _BASIS + RANK
_TERMS = _STATE + STATES
# These units bring the design's columns to about one size, so that one ridge suits them all.
_OFFSET_UNIT, _SHIFT_UNIT, _STATE_UNIT = f32(100), f32(4), f32(4)
_RIDGE = 0.004  # Pulls every coefficient but the gain towards zero. It is also the prior of the basis's Gram matrix.
_LIGHT_SCALE = f32(0.1)  # A cell whose ratio is this far from its tile's counts a quarter: beyond it lie objects.
_TILE_TIE = f32(0.15)  # The weight of a tile's neighbours, beside 1 for its own cells. Its square pulls it to zero.
_SAME_STATE = 0.04  # Two looks that differ in no more than this share of the cells are one state.
_NOISY = f32(0.04)  # A cell whose noise is this share of its brightness counts half.


class Light:
    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        self.mean, self._local, self._steady_look = grid.planes(3)
        self.basis, self.states = grid.planes(RANK), grid.planes(STATES)
        self._remembered = np.zeros((), np.int64)
        self._gram = np.zeros((RANK, RANK))
        self._coefficients = np.zeros(_TERMS)
        self._tiles = np.zeros((-(-grid.rows // TILE), -(-grid.columns // TILE)), f32)

    def learned(self) -> dict[str, Array]:
        names = "_local", "_steady_look", "_remembered", "_gram", "_coefficients", "_tiles", "mean", "basis", "states"
        return {name.lstrip("_"): getattr(self, name) for name in names}

    def start(self, cells: Cells) -> None:
        """Begin from this frame, and from the ways in which any scene can be lit unevenly. The states are kept."""
        self.mean[:] = self._steady_look[:] = cells.luma
        x, y = np.meshgrid(*(np.linspace(-1, 1, n, dtype=f32) for n in (self._grid.columns, self._grid.rows)))
        self.basis[:] = np.reshape([x, y, x * x + y * y - 2 / 3, x * y], (RANK, -1))
        self._gram[:] = _RIDGE * np.eye(RANK)
        self.forget_frame()

    def forget_frame(self) -> None:
        """Drop the fit to a frame that made no sense, which would be the starting point for the next."""
        self._coefficients[:] = self._tiles[:] = self._local[:] = 0

    @property
    def gain(self) -> float:
        return 1 + float(self._coefficients[_GAIN])

    @property
    def in_remembered_state(self) -> bool:
        """Whether the last frame was more like one of the states than like the mean."""
        return bool(self._coefficients[_STATE:].max() * _STATE_UNIT > 1 / 2)

    def predict(self, cells: Cells, ceiling: float) -> None:
        """Fit the light to the cells that are not excluded, and fill `cells.expected`."""
        columns, states, c = self._grid.columns, self._known_states, self._coefficients
        luma, excluded, noise, expected = cells.luma, cells.excluded, cells.noise, cells.expected
        _fit_coefficients(luma, excluded, noise, self.mean, self.basis, states, self._grid.samples, u64(columns), c)
        _light_whole_scene(self.mean, self.basis, states, c, u64(columns), expected)
        sums = _tile_sums(luma, excluded, noise, self.mean, expected, self._local, columns, self._tiles)
        _smooth_tiles(sums, self._tiles)
        _light_tiles(luma, self.mean, self._tiles, columns, f32(ceiling), self._local, expected)

    def learn(self, cells: Cells, rate: float) -> None:
        step = _basis_step(self._gram, self._coefficients[_BASIS:_STATE], 1 - rate)
        _learn(
            cells.luma, cells.expected, self._local, cells.excluded, step, f32(rate), cells.rate, self.mean, self.basis
        )

    def note_steady(self, cells: Cells) -> None:
        """This is how the scene looks between abrupt changes."""
        self._steady_look[:] = cells.expected

    def remember(self) -> None:
        """Add the last steady look to the states, in place of the one most like it, or else of the oldest."""
        known, samples = self._known_states, self._grid.samples
        steady = self._steady_look[samples]
        differing = (np.abs(known[:, samples] - steady) > _LIGHT_SCALE * (steady + DARK)).mean(1)
        if len(known) < STATES and differing.min(initial=1) > _SAME_STATE:
            self.states[len(known)], self._remembered[...] = self._steady_look, len(known) + 1
        else:
            slot = differing.argmin() if differing.min() < 1 / 2 else 0
            known[slot:-1] = known[slot + 1 :]
            known[-1] = self._steady_look

    @property
    def _known_states(self) -> Floats:
        return self.states[: max(int(self._remembered), 0)]


@inline
def _trust(noise: f32, inverse_level: f32) -> f32:
    """Less weight for water and leaves."""
    return f32(1) / (f32(1) + (noise * inverse_level / _NOISY) ** 2)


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
    luma: Floats, excluded: Flags, noise: Floats, mean: Floats, basis: Floats, states: Floats, samples: Indices,
    row: u64, coefficients: Array,
) -> None:  # fmt: skip
    """OSTD's projection (6.10), with Cauchy weights in place of its sparse term, starting from the last answer.

    `coefficients` is (terms,), `basis` is (`RANK`, cells), `states` is (up to `STATES`, cells), and the other planes
    are (cells,). Only the cells `samples` are read.
    """
    count, one = len(samples), u64(1)
    design, scratch = np.zeros((_TERMS, count), f32), np.empty((4, count), f32)
    target, prior, error, weighted = scratch[0], scratch[1], scratch[2], scratch[3]
    for sample, q in enumerate(samples):
        inverse = f32(1) / (mean[q] + DARK)
        design[_GAIN, sample], design[_OFFSET, sample] = 1, _OFFSET_UNIT * inverse - f32(1)
        design[_ACROSS, sample] = (mean[q + one] - mean[q - one]) * inverse * _SHIFT_UNIT
        design[_DOWN, sample] = (mean[q + row] - mean[q - row]) * inverse * _SHIFT_UNIT
        for k in range(RANK):
            design[_BASIS + k, sample] = basis[k, q]
        for k in range(len(states)):
            design[_STATE + k, sample] = (states[k, q] - mean[q]) * inverse * _STATE_UNIT
        target[sample] = (luma[q] - mean[q]) * inverse
        prior[sample] = _trust(noise[q], inverse) * (TINY if excluded[q] else f32(1))
    # A robust fit would take a lamp for an outlier, so the mean and each state alone are tried as the start too.
    best, start = f32(count), coefficients.copy()
    for candidate in range(-2, len(states)) if len(states) else range(0):
        if candidate > -2:
            for term in range(_TERMS):
                start[term] = (candidate >= 0 and term == _STATE + candidate) / _STATE_UNIT
        _misfit(design, target, start, error)
        cost = f32(0)
        for sample in range(count):
            cost += prior[sample] * min(error[sample], _LIGHT_SCALE)
        if cost < best:
            best = cost
            for term in range(_TERMS):
                coefficients[term] = start[term]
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
            normal[term, term] += (_RIDGE * normal[0, 0] + 1e-4 * normal[term, term]) * (term != _GAIN)
            coefficients[term] = dot(weighted, target)
        _solve(normal, coefficients)
        _misfit(design, target, coefficients, error)


@finite_kernel
def _light_whole_scene(
    mean: Floats, basis: Floats, states: Floats, coefficients: Array, row: u64, expected: Floats
) -> None:
    """expected, (cells,), from every term but the tiles."""
    c = coefficients.astype(f32)
    gain, offset = c[_GAIN] - c[_OFFSET], c[_OFFSET] * _OFFSET_UNIT
    across, down = c[_ACROSS] * _SHIFT_UNIT, c[_DOWN] * _SHIFT_UNIT
    one, end = u64(1), u64(len(mean)) - row
    for q in range(row, end):
        light = gain
        for k in range(RANK):
            light += c[_BASIS + k] * basis[k, q]
        shifted = across * (mean[q + one] - mean[q - one]) + down * (mean[q + row] - mean[q - row])
        expected[q] = mean[q] + (mean[q] + DARK) * light + offset + shifted
    for k in range(len(states)):
        share = c[_STATE + k] * _STATE_UNIT
        for q in range(row, end):
            expected[q] += share * (states[k, q] - mean[q])
    for q in range(row):
        expected[q], expected[end + q] = expected[row + q], expected[end - row + q]


@finite_kernel
def _tile_sums(
    luma: Floats,
    excluded: Flags,
    noise: Floats,
    mean: Floats,
    expected: Floats,
    local: Floats,
    columns: int,
    tiles: Floats,
) -> Floats:
    """(2, *tiles.shape): the weighted sum of the ratio that is left in each tile, and the sum of the weights."""
    sums = np.zeros((2, *tiles.shape), f32)
    ratios, weights = np.empty(columns, f32), np.empty(columns, f32)
    rows, step = len(luma) // columns, max(TILE // 3, 1)
    for tile_row in range(tiles.shape[0]):
        ratios[:] = 0
        weights[:] = 0
        for row in range(tile_row * TILE + step // 2, min((tile_row + 1) * TILE, rows), step):
            start = u64(row * columns)
            for x in range(u64(columns)):
                q = start + x
                inverse = f32(1) / (mean[q] + DARK)
                ratio = (luma[q] - expected[q]) * inverse
                weight = (
                    f32(not excluded[q])
                    * _trust(noise[q], inverse)
                    / (f32(1) + ((ratio - local[q]) / _LIGHT_SCALE) ** 2) ** 2
                )
                ratios[x] += weight * ratio
                weights[x] += weight
        share = f32(step / TILE**2)
        for tile_column in range(tiles.shape[1]):
            ratio, weight = f32(0), f32(0)
            for x in range(u64(tile_column * TILE), u64(min((tile_column + 1) * TILE, columns))):
                ratio += ratios[x]
                weight += weights[x]
            sums[0, tile_row, tile_column], sums[1, tile_row, tile_column] = share * ratio, share * weight
    return sums


@finite_kernel
def _smooth_tiles(sums: Floats, tiles: Floats) -> None:
    """Red-black Gauss-Seidel sweeps on Σ weight (ratio - tile)² + tie |∇tiles|² + tie² tile²."""
    rows, columns = tiles.shape
    for sweep in range(6):
        for i in range(u64(rows)):
            above, below = u64(max(int(i) - 1, 0)), u64(min(int(i) + 1, rows - 1))
            for j in range((int(i) + sweep) & 1, columns, 2):
                here, left, right = u64(j), u64(max(j - 1, 0)), u64(min(j + 1, columns - 1))
                around = f32(0.25) * (tiles[above, here] + tiles[below, here] + tiles[i, left] + tiles[i, right])
                tiles[i, here] = (sums[0, i, here] + _TILE_TIE * around) / (sums[1, i, here] + _TILE_TIE + _TILE_TIE**2)


@inline
def _between_tiles(index: int, count: int) -> tuple[int, int, f32]:
    position = min(max((index + 0.5) / TILE - 0.5, 0.0), count - 1.0)
    return int(position), min(int(position) + 1, count - 1), f32(position - int(position))


@finite_kernel
def _light_tiles(
    luma: Floats, mean: Floats, tiles: Floats, columns: int, ceiling: f32, local: Floats, expected: Floats
) -> None:
    """Interpolate `tiles` into `local`, (cells,), and light `expected` by it."""
    wide = np.empty((len(tiles), columns), f32)
    for x in range(columns):
        left, right, share = _between_tiles(x, tiles.shape[1])
        for i in range(len(tiles)):
            wide[i, x] = tiles[i, u64(left)] + share * (tiles[i, u64(right)] - tiles[i, u64(left)])
    for row in range(len(mean) // columns):
        above, below, share = _between_tiles(row, len(tiles))
        start = u64(row * columns)
        for column in range(u64(columns)):
            q = start + column
            light = wide[above, column] + share * (wide[below, column] - wide[above, column])
            local[q] = light
            lit = expected[q] + (mean[q] + DARK) * light
            # A cell that was learned clipped may be brighter than it looked by any amount.
            expected[q] = min(max(lit, min(luma[q], mean[q]) * f32(mean[q] > CLIPPED * ceiling)), ceiling)


@finite_kernel
def _basis_step(gram: Array, coefficients: Array, kept: float) -> Floats:
    """A ← kept A + c cᵀ (6.11, with forgetting), and A⁻¹c."""
    for i in range(RANK):
        for j in range(RANK):
            gram[i, j] = kept * gram[i, j] + coefficients[i] * coefficients[j]
        gram[i, i] += (1 - kept) * _RIDGE
    step = kept * coefficients
    _solve(gram.copy(), step)
    return step.astype(f32)


@finite_kernel
def _learn(
    luma: Floats, expected: Floats, local: Floats, excluded: Flags, step: Floats, rate: f32, rates: Floats,
    mean: Floats, basis: Floats,
) -> None:  # fmt: skip
    """L += residual (A⁻¹c)ᵀ, the exact minimiser of (6.13). An excluded cell is completed by its expected value.

    `mean` follows the light by `rate`, and takes up the share `rates`, (cells,), of its own residual.
    """
    for q in range(len(mean)):
        seen = f32(not excluded[q]) * (luma[q] - expected[q]) / (mean[q] + DARK)
        residual = local[q] + min(max(seen, f32(-3) * _LIGHT_SCALE), f32(3) * _LIGHT_SCALE)
        for k in range(RANK):
            # The bound keeps months of learning from growing the basis while its coefficients shrink.
            basis[k, q] = min(max(basis[k, q] + step[k] * residual, f32(-RANK)), f32(RANK))
    for q in range(len(mean)):
        lit = mean[q] + rate * (expected[q] - mean[q])
        unlit = (luma[q] - expected[q]) * min((lit + DARK) / (expected[q] + DARK), f32(2))
        mean[q] = min(max(lit + rates[q] * unlit, TINY), MOST_LEVELS)
