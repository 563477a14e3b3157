"""What each cell learns from a frame, given the network's decision."""

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.typing import NDArray

from algorithms.arrays import Floats
from algorithms.background.adaptive.grid import DARK, TINY, Cells, Flags
from algorithms.background.adaptive.statistics import outlier_limit
from algorithms.jit import finite_kernel, inline

UPDATE_SECONDS = 0.15
"""The scene is updated no more often than this. Its memory is counted in updates, so it suits any frame rate."""

MEMORY = 40
"""The scene and its noise are means over about this many updates."""

EXCLUDED = 70
"""The probability of an object, out of 255, from which a cell and its neighbours are left out of the update."""

_EXCLUDED_NOISE_RATE = f32(0.25)  # The most that an excluded cell learns of its noise, beside 1 for the others.
_RECENT_RATE = f32(0.3)


def update_cells(cells: Cells, updates: float, seconds: float, hold: float) -> float:
    """Fill `cells.rate` and `cells.noise_rate`, learn the noise, and return the share of the scene that is stale."""
    replaced, longest = _choose_rates(
        cells.luma, cells.previous, cells.flicker, cells.foreground, cells.excluded, f32(seconds), cells.stale,
        cells.covered, cells.age, cells.rate,
    )  # fmt: skip
    if cells.hidden.any():
        _uncover(cells)
    if longest > hold:
        _absorb(cells, hold)
    _learn_noise(
        cells.luma, cells.last_update, cells.expected, cells.excluded, cells.stale, f32(1 / min(updates + 2, MEMORY)),
        cells.noise, cells.flicker, cells.recent, cells.noise_rate,
    )  # fmt: skip
    cells.last_update[:] = cells.luma
    return replaced / cells.grid.size


def is_still(cells: Cells) -> NDArray[np.bool_]:
    """(cells,): where the frame has not changed for the last few updates."""
    return np.asarray(np.abs(cells.luma - cells.recent) < 2 * (cells.flicker + 1))


def _absorb(cells: Cells, hold: float) -> None:
    """Take what has outstayed `hold` into the scene, with its rim, or an outline would be left behind."""
    outstayed = cells.grid.picture((cells.covered > hold) & (cells.foreground > EXCLUDED)).view(np.uint8)
    where = cv2.dilate(outstayed, np.ones((5, 5), np.uint8)).ravel() > 0
    hidden = np.where(cells.hidden[where] > 0, cells.hidden[where], 1)
    _replace(cells, where)
    cells.hidden[where] = np.clip(hidden * (cells.expected[where] + DARK) / (cells.luma[where] + DARK), TINY, 1 / TINY)


def _uncover(cells: Cells) -> None:
    """When an absorbed object leaves and what it hid shows again, that is the scene and no ghost."""
    residual = np.abs(cells.luma + DARK - cells.hidden * (cells.expected + DARK))
    shows = (cells.foreground > EXCLUDED) & is_still(cells) & (residual < (cells.luma + DARK) / 8)
    _replace(cells, shows)
    cells.hidden[cells.rate > 1 / 2] = 0


def _replace(cells: Cells, where: NDArray[np.bool_]) -> None:
    cells.rate[where], cells.age[where] = 1, MEMORY // 4
    cells.foreground[where] = cells.covered[where] = 0


@inline
def clipped(sample: f32, mean: f32) -> f32:
    """A sample for a running mean of magnitudes. Clipped, the mean is near a median, which traffic leaves alone."""
    return min(sample, f32(2) * (mean + f32(1)))


@finite_kernel
def _choose_rates(
    luma: Floats, previous: Floats, flicker: Floats, foreground: Flags, excluded: Flags, seconds: f32, stale: Flags,
    covered: Floats, age: Floats, rate: Floats,
) -> tuple[float, float]:  # fmt: skip
    """A cell learns as a mean of its `age` samples, unless it is stale. All planes are (cells,).

    Returns the number of stale cells that are replaced, and the longest time for which a cell has been covered.
    """
    # A cell that blinks off for a moment loses little of its time, and one that stays off soon loses all.
    kept, replaced, longest = f32(1) / (f32(1) + f32(5) * seconds), f32(0), f32(0)
    for q in range(len(rate)):
        # Replacing cannot be undone, so it waits while anything moves in a cell or stands beside it.
        moving = abs(luma[q] - previous[q]) > outlier_limit(flicker[q], luma[q])
        stale[q] *= np.uint8((not moving) & (excluded[q] == 0))
    for q in range(len(rate)):
        before = covered[q]
        covered[q] = now = before + seconds if foreground[q] > EXCLUDED else max(before * kept - seconds, f32(0))
        longest = max(longest, now)
    for q in range(len(rate)):
        share, seen = max(f32(stale[q]) * f32(1.5 / 255) - f32(0.5), f32(0)), f32(not excluded[q])
        age[q] = max(min(age[q] * (f32(1) - share) + seen, f32(MEMORY)), f32(1))
        rate[q] = max(share, seen / age[q])
        replaced += share
    return float(replaced), float(longest)


@finite_kernel
def _learn_noise(
    luma: Floats, previous: Floats, expected: Floats, excluded: Flags, stale: Flags, rate: f32, noise: Floats,
    flicker: Floats, recent: Floats, noise_rate: Floats,
) -> None:  # fmt: skip
    """Update the running means `noise`, `flicker` and `recent`, and write `noise_rate`. All planes are (cells,).

    An excluded cell learns as far as it changes from update to update as much as it differs: water does, a person not.
    """
    for q in range(len(luma)):
        residual, change = abs(luma[q] - expected[q]) + TINY, abs(luma[q] - previous[q]) + TINY
        restless, usual = min(change / residual, f32(1)) ** 2 * _EXCLUDED_NOISE_RATE, f32(1) - f32(stale[q]) / f32(255)
        noise_rate[q] = rate * max(restless * f32(excluded[q] != 0), usual * f32(excluded[q] == 0))
    for q in range(len(luma)):
        noise[q] += noise_rate[q] * (clipped(abs(luma[q] - expected[q]) + TINY, noise[q]) - noise[q])
    for q in range(len(luma)):
        flicker[q] += rate * (clipped(abs(luma[q] - previous[q]) + TINY, flicker[q]) - flicker[q])
        recent[q] += _RECENT_RATE * (luma[q] + TINY - recent[q])
