"""What each band shows beyond luma. Every band is judged alone, so an object that differs in one is found."""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.bands import CLIPPED, MID_GREY
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid, Indices
from algorithms.background.adaptive.survey import Survey
from algorithms.jit import finite_kernel, inline

_FIRST_NOISE = 0.75


class ColourTuning(NamedTuple):
    """A band's tolerance is a floor in levels, plus these multiples of what they are named after."""

    floor: float = 6.7
    noise: float = 6.8
    tint: float = 0.18
    slack: float = 0.18
    light: float = 0.045
    gust: float = 1.4
    clipping: float = 0.5
    """Of the levels by which the cell is close to saturation."""


class Colour:
    """A cell's tint in a band is (band - luma) / (luma + DARK), which shade and exposure leave alone.

    A thermal band follows no light, so it is measured against mid grey instead of luma.
    """

    def __init__(self, grid: Grid, bands: int, tuning: ColourTuning) -> None:
        self._tuning = tuning
        planes = bands if bands > 1 else 0
        self.tint, self._noise = grid.planes(planes), grid.planes(planes)
        self._shared_tolerance = grid.plane()
        self._balance = np.zeros((planes, 2), f32)

    def learned(self) -> dict[str, Array]:
        return {"tint": self.tint, "tint_noise": self._noise, "balance": self._balance}

    def scene_planes(self) -> list[Floats]:
        return [*self.tint, *self._noise]

    def start(self, cells: Cells, thermal: Array) -> None:
        self._noise[:] = _FIRST_NOISE
        self.tint[:] = 0
        self.absorb(cells, thermal, 1.0)
        self.forget_frame()

    def forget_frame(self) -> None:
        self._balance[:] = 0, 1

    def compare(
        self, cells: Cells, mean: Floats, liveliness: Floats, thermal: Array, ceiling: float, survey: Survey
    ) -> float:
        """Fill `cells.colour`, and return the share of the visible scene that the worst band contradicts."""
        return _compare(
            cells.bands, cells.luma, cells.expected, mean, cells.relief, liveliness, cells.held, cells.grid.samples,
            thermal, ceiling, self.tint, self._noise, survey, self._tuning, self._balance, self._shared_tolerance,
            cells.colour,
        )  # fmt: skip

    def learn(self, cells: Cells, thermal: Array, rate: float, noise_rates: tuple[float, float, float]) -> None:
        _learn(
            cells.bands,
            cells.luma,
            cells.held,
            cells.restless,
            thermal,
            self._balance,
            f32(rate),
            noise_rates,
            self.tint,
            self._noise,
        )

    def absorb(self, cells: Cells, thermal: Array, rate: float) -> None:
        _absorb(cells.bands, cells.luma, thermal, cells.absorbed, f32(rate), self.tint)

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
    level: Floats, tint: Floats, seen: Floats, noise: Floats, visible: Floats, grain: f32
) -> tuple[f32, f32, f32, f32]:
    """Robustly fit seen = level (cast + saturation * tint): white balance, and colour fading into infrared.

    Also returns by how much the residual exceeds the learned noise, and the share of samples far outside it.
    """
    cast, saturation = f32(0), f32(1)
    for reach in (f32(12), f32(3)):
        # The starting values are a prior of no cast and full saturation.
        aa, ab, bb, ay, by = f32(1e3), f32(0), f32(3e3), f32(0), f32(3e3)
        for s in range(len(level)):
            a, b = level[s], level[s] * tint[s]
            weight = visible[s] / (f32(1) + ((seen[s] - cast * a - saturation * b) / reach) ** 2)
            aa, ab, bb = aa + weight * a * a, ab + weight * a * b, bb + weight * b * b
            ay, by = ay + weight * a * seen[s], by + weight * b * seen[s]
        bb, by = bb * f32(1.001), by + f32(0.001) * bb
        determinant = aa * bb - ab * ab
        cast, saturation = (ay * bb - by * ab) / determinant, (by * aa - ay * ab) / determinant
    excess, outliers, colourful, total = f32(0), f32(0), f32(0), f32(4)
    for s in range(len(level)):
        residual = abs(seen[s] - level[s] * (cast + saturation * tint[s]))
        excess += visible[s] * min(residual / (noise[s] + f32(0.5)), f32(4))
        outliers += visible[s] * f32(residual > f32(3) * max(noise[s], grain) + f32(3))
        colourful += visible[s] * abs(level[s] * tint[s])
        total += visible[s]
    # Colour that appears in a scene that had none is the end of infrared, even if much of the scene is grey.
    contradicted = outliers / total * (f32(2.5) if colourful < f32(0.5) * total else f32(1))
    if colourful > f32(1.5) * total and saturation < f32(0.2):
        contradicted = f32(1)  # Colour that vanishes is its beginning.
    return cast, saturation, max(excess / total, f32(1)), contradicted


@finite_kernel
def _compare(
    bands: Floats, luma: Floats, expected: Floats, mean: Floats, relief: Floats, liveliness: Floats, held: Flags,
    samples: Indices, thermal: Array, ceiling: float, tint: Floats, noise: Floats, survey: Survey, k: ColourTuning,
    balance: Floats, shared: Floats, surprise: Floats,
) -> float:  # fmt: skip
    gust, grain, clipped = f32(survey.gust), f32(survey.grain), f32(CLIPPED * ceiling)
    if not len(tint):
        return 0.0
    picked = samples[::2]
    sampled = np.empty((5, len(picked)), f32)
    # The most surprising of many bands is more surprising by chance.
    discount = f32(1 / (1 + 0.15 * np.log2(max(len(tint) / 3, 1))))
    for cell in range(len(luma)):
        shared[cell] = (
            f32(k.floor) + f32(k.slack * survey.slack) * relief[cell] + f32(k.light) * abs(expected[cell] - mean[cell])
            + f32(k.gust) * gust * liveliness[cell]
            + f32(k.clipping) * max(max(luma[cell], mean[cell]) - clipped, f32(0))
        )  # fmt: skip
    contradicted = 0.0
    for band in range(len(tint)):
        emits = thermal[band]
        for s, q in enumerate(picked):
            base = _base(luma[q], emits)
            sampled[0, s], sampled[1, s], sampled[2, s] = base + DARK, tint[band, q], bands[band, q] - base
            sampled[3, s], sampled[4, s] = noise[band, q] + f32(0.5) * gust * liveliness[q], not held[q]
        cast, saturation, excess, outliers = _fit_balance(
            sampled[0], sampled[1], sampled[2], sampled[3], sampled[4], grain
        )
        balance[band, 0], balance[band, 1] = cast, saturation
        contradicted = max(contradicted, float(outliers))
        per_noise, earlier = f32(k.noise) * excess, f32(band > 0)
        for cell in range(len(luma)):
            base = _base(luma[cell], emits)
            predicted = (base + DARK) * (cast + saturation * tint[band, cell])
            tolerance = shared[cell] + per_noise * noise[band, cell] + f32(k.tint) * abs(predicted)
            z = discount * (bands[band, cell] - base - predicted) / tolerance
            surprise[cell] = max(earlier * surprise[cell], z * z)
    return contradicted


@finite_kernel
def _learn(
    bands: Floats, luma: Floats, held: Flags, restless: Floats, thermal: Array, balance: Floats, rate: f32,
    noise_rates: tuple[float, float, float], tint: Floats, noise: Floats,
) -> None:  # fmt: skip
    seen_rate, held_rate, most_growth = f32(noise_rates[0]), f32(noise_rates[1]), f32(noise_rates[2])
    for band in range(len(tint)):
        emits, cast, saturation = thermal[band], balance[band, 0], balance[band, 1]
        for q in range(len(luma)):
            base = _base(luma[q], emits)
            predicted, seen = cast + saturation * tint[band, q], (bands[band, q] - base) / (base + DARK)
            residual = min(abs(seen - predicted) * (base + DARK), most_growth * (noise[band, q] + f32(1)))
            # The small constants keep a noiseless scene out of denormal numbers, which are many times slower.
            tint[band, q] += rate * (seen + f32(held[q] != 0) * (predicted - seen) + f32(1e-6) - tint[band, q])
            noise_rate = seen_rate + f32(held[q] != 0) * (held_rate * restless[q] - seen_rate)
            noise[band, q] += noise_rate * (residual + f32(1e-3) - noise[band, q])


@finite_kernel
def _absorb(bands: Floats, luma: Floats, thermal: Array, absorbed: Flags, rate: f32, tint: Floats) -> None:
    for band in range(len(tint)):
        emits = thermal[band]
        for q in range(len(luma)):
            base = _base(luma[q], emits)
            tint[band, q] += min(rate * f32(absorbed[q]), f32(1)) * (
                (bands[band, q] - base) / (base + DARK) - tint[band, q]
            )
