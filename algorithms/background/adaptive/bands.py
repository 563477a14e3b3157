"""From a sensor's numbers to levels per cell, whatever its depth, gains and kind of bands."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats, Image
from algorithms.background.adaptive.grid import Cells, Grid, fill_margin
from algorithms.jit import finite_kernel

MID_GREY = f32(128)
MOST_LEVELS = f32(4096)
CLIPPED = f32(0.92)
"""The share of the ceiling from which part of a cell may be saturated."""

_WHITE = 230.0  # Where the brightest parts of a scene are put, when the sensor's range is unknown.
_WEAKEST_BAND = 0.5  # A band dimmer than this share of the brightest is amplified up to it,
_MOST_NOISE = 3.0  # unless its noise would pass so many levels.
_THERMAL_SPREAD, _THERMAL_NOISE = 128.0, 2.0
_PEDESTAL = 4.0  # A band whose darkest parts are this many times its contrast does not measure reflected light.
_CALIBRATION_PIXELS = 4000
_USUAL_LEVELS = (40.0, 220.0)
_RANGING_RATE = 0.02  # Per second: slow enough for the light model to take it as daylight.


class Bands:
    """levels = value * gain + offset, band by band. Luma is the mean of the bands that follow the light."""

    def __init__(self, bands: int, thermal: tuple[int, ...]) -> None:
        self.gain, self.offset, self.weight = np.zeros((3, bands), f32)
        self.thermal = np.zeros(bands, np.bool_)
        self.featureless = np.zeros(bands, np.bool_)
        """Bands of unknown range that showed one value when calibrated, so that their gain is a guess."""
        self.ceiling = np.array(MOST_LEVELS)
        """The luma at which the sensor saturates, where that is known."""
        self._declared = list(thermal)

    def learned(self) -> dict[str, Array]:
        return {name: getattr(self, name) for name in ("gain", "offset", "weight", "thermal", "featureless", "ceiling")}

    def calibrate(self, cube: Image) -> None:
        """Choose gains and offsets from one frame."""
        step = _sampling_step(cube)
        sample = cube[::step, ::step].reshape(-1, cube.shape[2]).astype(np.float64)
        low, middle, high = _quantiles(sample, 0.005, 0.5, 0.995)
        spread, noise, eight_bit = high - low, _noise(cube[::step]), cube.dtype == np.uint8
        self.featureless[:] = (not eight_bit) & (spread == 0)
        self.thermal[:] = (not eight_bit) & (spread > 0) & ((low > _PEDESTAL * spread) | (middle < 0))
        self.thermal[self._declared] = True
        lit = ~self.thermal
        brightest = float(high[lit].max(initial=0))
        common = 1.0 if eight_bit else _WHITE / (brightest or (1.0 if cube.dtype.kind == "f" else 4095.0))
        with np.errstate(divide="ignore", invalid="ignore"):
            boost = np.where(spread > 0, np.clip(_WEAKEST_BAND * brightest / np.abs(high), 1, 1000), 1)
            # The quietest band sets the bar, so that a scene that is noisy throughout keeps its contrast.
            bearable = max(_MOST_NOISE, 1.5 * common * noise[lit & (spread > 0)].min(initial=np.inf))
            reflected = np.fmin(common * boost, bearable / noise)
            emitted = np.fmin(_THERMAL_SPREAD / spread, _THERMAL_NOISE / noise)
        emitted = np.where(np.isfinite(emitted), np.maximum(emitted, float(eight_bit)), 1)
        self.gain[:] = np.clip(np.where(lit, reflected, emitted), 1e-30, 1e30)
        self.offset[:] = np.where(lit | (eight_bit & (self.gain == 1)), 0, MID_GREY - middle * self.gain)
        in_luma = next(band for band in (lit & (spread > 0), spread > 0, lit, ~lit) if band.any())
        self.weight[:] = in_luma / in_luma.sum()
        self.ceiling[...] = (self.weight * (255 * self.gain + self.offset)).sum() if eight_bit else MOST_LEVELS

    def came_alive(self, cube: Image) -> bool:
        """Whether a featureless band now shows a picture, and more than a plain object. NaN counts as no picture."""
        if not np.count_nonzero(self.featureless):
            return False
        step = _sampling_step(cube)
        sample = cube[::step, ::step, self.featureless]
        left, right = sample[:, :-1], sample[:, 1:]
        return bool((2 * ((left < right) | (left > right)).sum((0, 1)) > left[..., 0].size).any())

    def out_of_range(self, cells: Cells) -> bool:
        """Whether the gains and offsets push most of the frame past either end of the levels, which flattens it."""
        if self.ceiling < MOST_LEVELS:
            return False
        luma = cells.luma[cells.grid.samples]
        lost = (luma > CLIPPED * MOST_LEVELS) | ((luma <= 0) & (not self.lit))
        return bool(2 * np.count_nonzero(lost) > len(luma))

    @property
    def lit(self) -> bool:
        """Whether luma is reflected light, in which shadows fall."""
        return not self.weight[self.thermal].any()

    @property
    def luma_terms(self) -> tuple[Floats, float]:
        """A pixel's luma is factors·values + offset."""
        return self.weight * self.gain, float(self.weight @ self.offset)

    def pool(self, cube: Image, shift: tuple[int, int], grid: Grid, levels: Floats, luma: Floats) -> None:
        """Fill the planes `levels` and `luma`, from a frame whose view is `shift` pixels from the model's."""
        rows = cube.reshape(len(cube), -1)
        pool = pooling_kernel(cube.shape[2], grid.cell, cube.itemsize == 1)
        pool(rows, *shift, self.gain, self.offset, self.weight, grid.columns, levels, luma)

    def keep_in_range(self, cells: Cells, elapsed: float) -> None:
        """Follow dawn, dusk and a thermal sensor's drift, where the type does not say what white is."""
        if self.ceiling < MOST_LEVELS:
            return
        step = min(_RANGING_RATE * elapsed, 0.05)
        low, high = _USUAL_LEVELS
        levels = cells.bands[:, cells.grid.samples].mean(1)
        self.offset += self.thermal * MID_GREY * step * ((levels < low).astype(f32) - (levels > high))
        luma = float((levels * self.weight).sum())
        # A black scene is left alone: amplifying it would only blind the model at dawn.
        if self.lit and (luma > high or 1 < luma < low):
            self.gain[~self.thermal] *= 1 - step if luma > high else 1 + step

    def to_values(self, levels: Floats) -> Floats:
        """(..., bands) levels in the sensor's units."""
        return (levels - self.offset) / self.gain


def _sampling_step(cube: Image) -> int:
    return max(int((cube.shape[0] * cube.shape[1] / _CALIBRATION_PIXELS) ** 0.5), 1)


def _quantiles(sample: Array, *shares: float) -> Array:
    return np.sort(sample, axis=0)[[round(share * (len(sample) - 1)) for share in shares]]


def _noise(rows: Image) -> Array:
    """Each band's standard deviation, from the flatter second differences along some rows."""
    if rows.shape[1] < 3:
        return np.zeros(rows.shape[2])
    curvature = np.abs(np.diff(rows[::4].astype(np.float64), 2, axis=1)).reshape(-1, rows.shape[2])
    lower_third_of_unit_noise = 0.43 * 6**0.5
    return np.asarray(_quantiles(curvature, 1 / 3)[0] / lower_third_of_unit_noise)


@cache
def pooling_kernel(bands: int, cell: int, eight_bit: bool) -> Callable[..., None]:
    """Compiled per layout, since only constant strides let the compiler separate the bands with shuffles."""
    total_type: Any = np.int16 if eight_bit else f32

    @finite_kernel
    def pool(
        frame: Image,
        dx: int,
        dy: int,
        gain: Floats,
        offset: Floats,
        weight: Floats,
        columns: int,
        out: Floats,
        luma: Floats,
    ) -> None:
        height, width, rows = frame.shape[0], frame.shape[1] // bands, len(luma) // columns
        span = (columns - 2) * cell
        first, last = min(max(-dx, 0), span - 1), max(min(width - dx, span), 1)
        # The sums down each cell, band by band. Two steps of a short stride suit NEON, which has no stride of six.
        lines = np.zeros((bands, span), total_type)
        for row in range(1, rows - 1):
            top = (row - 1) * cell + dy
            for x in range(u64(last - first)):
                for band in range(bands):
                    total = total_type(0)
                    for down in range(cell):
                        y = u64(min(max(top + down, 0), height - 1))
                        total = total_type(total + total_type(frame[y, (u64(first + dx) + x) * u64(bands) + u64(band)]))
                    lines[band, u64(first) + x] = total
            for band in range(bands):
                for x in range(first):
                    lines[band, x] = lines[band, first]
                for x in range(last, span):
                    lines[band, x] = lines[band, last - 1]
            start = u64(row * columns + 1)
            for band in range(bands):
                scale, zero, share, earlier = gain[band] * f32(1 / cell**2), offset[band], weight[band], f32(band > 0)
                for column in range(u64(columns - 2)):
                    total = total_type(0)
                    for across in range(cell):
                        total = total_type(total + lines[band, column * u64(cell) + u64(across)])
                    level = min(max(f32(total) * scale + zero, f32(0)), MOST_LEVELS)
                    out[band, start + column] = level
                    luma[start + column] = earlier * luma[start + column] + share * level
        for band in range(bands + 1):
            fill_margin(out[band] if band < bands else luma, columns)

    return pool
