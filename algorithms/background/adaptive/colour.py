"""What each band shows beyond luma. Every band is judged alone, so an object that differs in one is found."""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.bands import MID_GREY
from algorithms.background.adaptive.features import NOISE_FLOOR
from algorithms.background.adaptive.grid import DARK, TINY, Cells, Flags, Grid, Indices
from algorithms.background.adaptive.statistics import PRIOR_SAMPLES, outlier_limit
from algorithms.background.adaptive.update import clipped
from algorithms.jit import finite_kernel, inline

_BALANCE_SCALES = (f32(12), f32(3))  # Levels: the scale of Cauchy's loss in each round of the fit.
_BALANCE_PRIOR = f32(2e3)  # The weight of no cast and full saturation, in squared levels.
_COLOURLESS = f32(0.5)  # Levels of mean colour. A scene is clearly coloured from three times this.


class Colour:
    """A cell's tint in a band is (band - luma) / (luma + DARK), which shade and exposure leave alone.

    A thermal band follows no light, so it is measured against mid grey instead of luma.
    """

    def __init__(self, grid: Grid, bands: int) -> None:
        planes = bands if bands > 1 else 0
        self.tint, self.noise = grid.planes(planes), grid.planes(planes)
        self._balance = np.zeros((planes, 2), f32)

    def learned(self) -> dict[str, Array]:
        return {"tint": self.tint, "tint_noise": self.noise, "balance": self._balance}

    def start(self, cells: Cells, thermal: Array) -> None:
        if len(self.tint):
            base = np.where(thermal[:, None], MID_GREY, cells.luma)
            self.tint[:], self.noise[:] = (cells.bands - base) / (base + DARK), NOISE_FLOOR
        self.forget_frame()

    def forget_frame(self) -> None:
        self._balance[:] = 0, 1

    def compare(self, cells: Cells, thermal: Array, sensor_noise: float) -> float:
        """Fill `cells.colour` and `cells.colour_z`, and return the visible share that the worst band contradicts."""
        return _compare(
            cells.bands, cells.luma, cells.excluded, cells.grid.samples, thermal, self.tint, self.noise,
            f32(sensor_noise), self._balance, cells.colour, cells.colour_z,
        )  # fmt: skip

    def learn(self, cells: Cells, thermal: Array, rate: float) -> None:
        _learn(
            cells.bands, cells.luma, thermal, self._balance, f32(rate), cells.rate, cells.noise_rate, self.tint,
            self.noise,
        )  # fmt: skip

    def bands_of(self, luma: Floats, thermal: Array) -> Floats:
        """(bands, cells): the learned scene at the given luma."""
        if not len(self.tint):
            return luma[None]
        base = np.where(thermal[:, None], MID_GREY, luma)
        return np.asarray(base + (base + DARK) * (self._balance[:, :1] + self._balance[:, 1:] * self.tint), f32)


@inline
def _base(luma: f32, thermal: bool) -> f32:
    return f32(MID_GREY * f32(thermal) + luma * f32(not thermal))


@finite_kernel
def _fit_balance(
    level: Floats, tint: Floats, seen: Floats, noise: Floats, visible: Floats, sensor_noise: f32
) -> tuple[f32, f32, f32, f32]:
    """Robustly fit seen = level (cast + saturation * tint) to (samples,): white balance, and colour that fades.

    Also returns by how many times the residual exceeds the learned noise, and the share of samples far outside it.
    """
    cast, saturation = f32(0), f32(1)
    for scale in _BALANCE_SCALES:
        aa, ab, bb, ay, by = _BALANCE_PRIOR, f32(0), _BALANCE_PRIOR, f32(0), _BALANCE_PRIOR
        for s in range(len(level)):
            a, b = level[s], level[s] * tint[s]
            weight = visible[s] / (f32(1) + ((seen[s] - cast * a - saturation * b) / scale) ** 2)
            aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
            ay, by = ay + weight * a * seen[s], by + weight * b * seen[s]
        bb, by = bb + TINY * bb, by + TINY * bb
        determinant = aa * bb - ab * ab
        cast, saturation = (ay * bb - by * ab) / determinant, (by * aa - ay * ab) / determinant
    excess, outliers, colourful, total = f32(0), f32(0), f32(0), PRIOR_SAMPLES
    for s in range(len(level)):
        residual = abs(seen[s] - level[s] * (cast + saturation * tint[s]))
        excess += visible[s] * min(residual / (noise[s] + NOISE_FLOOR), f32(4))
        outliers += visible[s] * f32(residual > outlier_limit(max(noise[s], sensor_noise), f32(0)))
        colourful += visible[s] * abs(level[s] * tint[s])
        total += visible[s]
    # Colour that appears in a scene that had none is the end of infrared, even if much of the scene is grey.
    contradicted = outliers / total * (f32(2.5) if colourful < _COLOURLESS * total else f32(1))
    if colourful > f32(3) * _COLOURLESS * total and saturation < f32(0.2):
        contradicted = f32(1)  # Colour that vanishes is its beginning.
    return cast, saturation, max(excess / total, f32(1)), contradicted


@finite_kernel
def _compare(
    bands: Floats, luma: Floats, excluded: Flags, samples: Indices, thermal: Array, tint: Floats, noise: Floats,
    sensor_noise: f32, balance: Floats, largest: Floats, largest_z: Floats,
) -> float:  # fmt: skip
    """Fit `balance`, (bands, 2), and write each cell's largest residual over the (bands, cells) planes."""
    picked = samples[::2]
    sampled = np.empty((5, len(picked)), f32)
    # The largest of many bands is larger by chance.
    chance = f32(np.sqrt(np.log(max(len(tint), 3)) / np.log(3)))
    contradicted = 0.0
    for band in range(len(tint)):
        emits = thermal[band]
        for s, q in enumerate(picked):
            base = _base(luma[q], emits)
            sampled[0, s], sampled[1, s], sampled[2, s] = base + DARK, tint[band, q], bands[band, q] - base
            sampled[3, s], sampled[4, s] = noise[band, q], not excluded[q]
        cast, saturation, excess, outliers = _fit_balance(
            sampled[0], sampled[1], sampled[2], sampled[3], sampled[4], sensor_noise
        )
        balance[band, 0], balance[band, 1], excess = cast, saturation, excess * chance
        contradicted, earlier = max(contradicted, float(outliers)), f32(band > 0)
        for cell in range(len(luma)):
            base = _base(luma[cell], emits)
            residual = abs(bands[band, cell] - base - (base + DARK) * (cast + saturation * tint[band, cell]))
            largest[cell] = max(earlier * largest[cell], residual)
            z = residual / (excess * noise[band, cell] + f32(2) * NOISE_FLOOR)
            largest_z[cell] = max(earlier * largest_z[cell], z)
    return contradicted


@finite_kernel
def _learn(
    bands: Floats, luma: Floats, thermal: Array, balance: Floats, rate: f32, rates: Floats, noise_rates: Floats,
    tint: Floats, noise: Floats,
) -> None:  # fmt: skip
    """Move `tint`, (bands, cells), towards this frame's balance by `rate`, and along its residual by `rates`."""
    for band in range(len(tint)):
        emits, cast, saturation = thermal[band], balance[band, 0], balance[band, 1]
        for q in range(len(luma)):
            base = _base(luma[q], emits)
            predicted = cast + saturation * tint[band, q]
            residual = (bands[band, q] - base) / (base + DARK) - predicted
            tint[band, q] += rate * (predicted + TINY * TINY - tint[band, q]) + rates[q] * residual
            sample = clipped(abs(residual) * (base + DARK), noise[band, q])
            noise[band, q] += noise_rates[q] * (sample + TINY - noise[band, q])
