"""What each cell learns from a frame, given the network's decision."""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Floats
from algorithms.background.adaptive.grid import TINY, Cells, Flags
from algorithms.background.adaptive.statistics import outlier_limit
from algorithms.jit import finite_kernel

MEMORY = 40
"""The scene and its noise are means over about this many updates."""

EXCLUDED = 85
"""The probability of an object, out of 255, from which a cell and its neighbours are left out of the update."""

_RECENT_RATE = f32(0.3)


def update_cells(cells: Cells, updates: float, seconds: float, hold: float) -> float:
    """Fill `cells.rate` and `cells.noise_rate`, learn the noise, and return the share of the scene that is replaced."""
    replaced = _choose_rates(
        cells.excluded, f32(seconds), f32(hold), cells.foreground, cells.stale, cells.covered, cells.age, cells.rate
    )
    _learn_noise(
        cells.luma, cells.previous, cells.expected, cells.excluded, cells.stale, f32(1 / min(updates + 2, MEMORY)),
        cells.noise, cells.flicker, cells.recent, cells.noise_rate,
    )  # fmt: skip
    return replaced / cells.grid.size


@finite_kernel
def _choose_rates(
    excluded: Flags, seconds: f32, hold: f32, foreground: Flags, stale: Flags, covered: Floats, age: Floats, rate: Floats
) -> float:
    """A cell learns as a mean of its `age` samples, unless it is stale or its object has outstayed `hold`.

    All planes are (cells,). Returns the number of cells that are replaced for those two reasons.
    """
    # A cell that blinks off for a moment loses little of its time, and one that stays off soon loses all.
    kept, replaced = f32(1) / (f32(1) + f32(5) * seconds), f32(0)
    for q in range(len(rate)):
        present, before, wrong = foreground[q] > EXCLUDED, covered[q], stale[q]
        covered[q] = before + seconds if present else max(before * kept - seconds, f32(0))
        expired = present & (before > hold)
        stale[q] = 255 if expired else 0 if present else wrong
        foreground[q] *= np.uint8(not expired)
    for q in range(len(rate)):
        share, seen = max(f32(stale[q]) * f32(1.5 / 255) - f32(0.5), f32(0)), f32(not excluded[q])
        age[q] = max(min(age[q] * (f32(1) - share) + seen, f32(MEMORY)), f32(1))
        rate[q] = max(share, seen / age[q])
        replaced += share
    return float(replaced)


@finite_kernel
def _learn_noise(
    luma: Floats, previous: Floats, expected: Floats, excluded: Flags, stale: Flags, rate: f32, noise: Floats,
    flicker: Floats, recent: Floats, noise_rate: Floats,
) -> None:  # fmt: skip
    """Running means over (cells,), clipped so that one missed object does not deafen its cells.

    An excluded cell learns as far as it changes from frame to frame as much as it differs: water does, a person not.
    """
    for q in range(len(luma)):
        residual, change = abs(luma[q] - expected[q]) + TINY, abs(luma[q] - previous[q]) + TINY
        restless, usual = min(change / residual, f32(1)) ** 2 / f32(2), f32(1) - f32(stale[q]) / f32(255)
        noise_rate[q] = rate * (restless if excluded[q] else usual)
        noise[q] += noise_rate[q] * (min(residual, outlier_limit(noise[q], expected[q])) - noise[q])
    for q in range(len(luma)):
        flicker[q] += rate * (min(abs(luma[q] - previous[q]) + TINY, f32(2) * flicker[q] + f32(1)) - flicker[q])
        recent[q] += _RECENT_RATE * (luma[q] + TINY - recent[q])
