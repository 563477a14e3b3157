"""From the residuals to a mask, through the network."""

import cv2
import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats, Mask
from algorithms.background.adaptive.features import (
    NOISE_FLOOR,
    RATIO_BINS,
    SIGNIFICANT,
    fill_features,
    find_active_tiles,
    ratio_bin,
    significance,
)
from algorithms.background.adaptive.grid import TILE, Cells, Flags
from algorithms.background.adaptive.network import Network, Weights
from algorithms.jit import finite_kernel, inline
from algorithms.objects.runs import REGION, ROW, START, STOP, Runs, connected_runs

_LEAST_SUPPORT = f32(0.2)  # The share of an object whose residuals are significant.
_SHADOW_MEMORY = 0.99  # What is left of the histogram of darkening after an update.


class Decision:
    def __init__(self, cells: Cells, weights: Weights) -> None:
        self._cells, grid = cells, cells.grid
        rows, columns = (2 * -(-(count - 2) // (2 * TILE)) for count in (grid.rows, grid.columns))
        self.network = Network((rows, columns), weights)
        self.active: Flags = np.zeros((rows, columns), np.uint8)
        self.histogram = np.zeros(RATIO_BINS, f32)
        """By how much changed cells were darkened. All shadows of one sun take the same share, and make a peak."""
        self._common = np.zeros(RATIO_BINS, f32)

    def learned(self) -> dict[str, Array]:
        return {"darkening": self.histogram}

    def decide(self, mean: Floats, sensor_noise: float, gain: float, *, lit: bool, thorough: bool) -> None:
        """Fill `cells.foreground` and `cells.stale`.

        `lit` says that luma is reflected light, in which shadows fall. Unless `thorough`, a faint residual away from
        the last mask is left for a later frame.
        """
        cells, network, columns = self._cells, self.network, self._cells.grid.columns
        if find_active_tiles(
            cells.luma, cells.expected, cells.noise, cells.colour_z, cells.foreground, columns, sensor_noise,
            gain if thorough else gain / float(SIGNIFICANT), self.active,
        ):  # fmt: skip
            _share_by_ratio(self.histogram, lit, self._common)
            fill_features(
                cells.luma, cells.previous, cells.recent, cells.expected, mean, cells.colour, cells.colour_z,
                cells.noise, cells.flicker, cells.age, cells.foreground, self._common, columns, sensor_noise, gain,
                self.active, network.features,
            )  # fmt: skip
            network.run(self.active)
        _read_logits(network.logits, self.active, columns, cells.foreground, cells.stale)

    def drop_unsupported(self, sensor_noise: float, gain: float) -> None:
        """A region with hardly a significant residual is no object, however much it looks like one."""
        cells = self._cells
        runs = connected_runs(cells.grid.picture(cells.excluded), True)
        _drop_unsupported(
            runs, cells.grid.columns, cells.luma, cells.expected, cells.noise, cells.colour_z, f32(sensor_noise),
            f32(gain), cells.foreground, cells.excluded,
        )  # fmt: skip

    def fill_holes(self, sensor_noise: float) -> None:
        """What differs from the scene inside an object belongs to it. The network cannot see across a large one."""
        cells, picture = self._cells, self._cells.grid.picture
        if np.count_nonzero(cells.excluded) < (4 * TILE) ** 2:
            return
        enclosed = np.zeros_like(cells.excluded)
        outlines, _ = cv2.findContours(picture(cells.excluded), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE)
        cv2.drawContours(picture(enclosed), outlines, -1, [255], cv2.FILLED)
        if np.count_nonzero(enclosed) > np.count_nonzero(cells.excluded):
            rimmed = cv2.dilate(picture(enclosed & ~cells.excluded), np.ones((5, 5), np.uint8))
            holes = np.asarray(rimmed, np.uint8).ravel() & enclosed
            spread = np.maximum(cells.noise, f32(sensor_noise)) + NOISE_FLOOR
            filled = holes * (np.abs(cells.luma - cells.expected) > 2 * SIGNIFICANT * spread)
            cells.foreground |= filled
            cells.excluded |= filled

    def learn(self) -> None:
        cells = self._cells
        _count_ratios(cells.luma, cells.expected, cells.noise, cells.covered, self.histogram)

    def mask(self, shape: tuple[int, ...], shift: tuple[int, int], threshold: int) -> Mask:
        """The pixels whose interpolated probability is over `threshold`, in the view of a frame with that shift."""
        grid, mask = self._cells.grid, np.zeros(shape[:2], np.uint8)
        # The excluded cells are the foreground with a rim, which is all that interpolation needs.
        left, top, width, height = cv2.boundingRect(grid.inner(self._cells.excluded))
        if not width:
            return mask
        window = grid.inner(self._cells.foreground)[top : top + height, left : left + width]
        target = mask[top * grid.cell :, left * grid.cell :]
        fine = cv2.resize(window, None, fx=grid.cell, fy=grid.cell)[: target.shape[0], : target.shape[1]]
        target[: fine.shape[0], : fine.shape[1]] = cv2.threshold(fine, threshold, 255, cv2.THRESH_BINARY)[1]
        if shift == (0, 0):
            return mask
        # A shifted camera sees a strip that the model does not know. Objects that touch it are taken to go on.
        (x, y), (height, width) = shift, mask.shape
        known = mask[max(-y, 0) : height - max(y, 0), max(-x, 0) : width - max(x, 0)]
        borders = max(y, 0), max(-y, 0), max(x, 0), max(-x, 0)
        return np.asarray(cv2.copyMakeBorder(known, *borders, cv2.BORDER_REPLICATE), np.uint8)


@inline
def _probability(logit: f32) -> np.uint8:
    """255 / (1 + exp(-logit)), with exp(x) as (1 + x/32 + x²/2048)**32, which needs no library call."""
    x = min(max(-logit, f32(-8)), f32(8)) / f32(32)
    return np.uint8(np.int32(f32(255.5) / (f32(1) + (f32(1) + x + x * x / f32(2)) ** 32)))


@finite_kernel
def _read_logits(logits: Floats, active: Flags, columns: int, foreground: Flags, stale: Flags) -> None:
    """Turn the network's two outputs into (cells,) probabilities, which are 0 outside the active tiles."""
    rows, pair = len(foreground) // columns - 2, np.empty(2 * TILE * TILE, f32)
    probabilities = np.empty(len(pair), np.uint8)
    foreground[:] = 0
    stale[:] = 0
    for i in range(active.shape[0]):
        for j in range(active.shape[1]):
            if active[i, j]:
                for down in range(TILE):
                    for across in range(TILE):
                        y, x, k = u64(i * TILE + down + 1), u64(j * TILE + across + 1), 2 * (down * TILE + across)
                        pair[k], pair[k + 1] = logits[y, x, 0], logits[y, x, 1]
                for k in range(len(pair)):
                    probabilities[k] = _probability(pair[k])
                for down in range(min(TILE, rows - i * TILE)):
                    for across in range(min(TILE, columns - 2 - j * TILE)):
                        q, at = u64((i * TILE + down + 1) * columns + j * TILE + across + 1), 2 * (down * TILE + across)
                        foreground[q], stale[q] = probabilities[u64(at)], probabilities[u64(at + 1)]


@finite_kernel
def _drop_unsupported(
    runs: Runs, columns: int, luma: Floats, expected: Floats, noise: Floats, colour_z: Floats, sensor_noise: f32,
    gain: f32, foreground: Flags, excluded: Flags,
) -> None:  # fmt: skip
    """Clear the regions of `runs` in which too little of the foreground is significant. All planes are (cells,)."""
    support = np.zeros(len(runs), f32)
    for run in runs:
        total = f32(0)
        for q in range(u64(run[ROW] * columns + run[START]), u64(run[ROW] * columns + run[STOP])):
            z = gain * significance(luma[q], expected[q], max(noise[q], sensor_noise), colour_z[q])
            total += f32(foreground[q]) * (f32(z > SIGNIFICANT) - _LEAST_SUPPORT)
        support[run[REGION]] += total
    for run in runs:
        if support[run[REGION]] < 0:
            for q in range(u64(run[ROW] * columns + run[START]), u64(run[ROW] * columns + run[STOP])):
                foreground[q] = excluded[q] = 0


@finite_kernel
def _count_ratios(luma: Floats, expected: Floats, noise: Floats, covered: Floats, histogram: Floats) -> None:
    """Add a sample of the clearly changed cells, from (cells,) planes. What stays counts less and less."""
    for index in range(RATIO_BINS):
        histogram[index] = histogram[index] * f32(_SHADOW_MEMORY) + f32(1e-3)
    for q in range(0, len(luma), 7):
        if abs(luma[q] - expected[q]) > f32(4) * noise[q] + expected[q] / f32(8):
            histogram[ratio_bin(luma[q], expected[q])] += f32(1) / (f32(1) + covered[q])


@finite_kernel
def _share_by_ratio(histogram: Floats, lit: bool, common: Floats) -> None:
    """For each of the (`RATIO_BINS`,), the root of the share of all changes near it; or -1 where no shadow falls."""
    total = f32(4 * RATIO_BINS)  # A few samples prove nothing.
    for count in histogram:
        total += abs(count)
    common[:] = 0 if lit else -1
    for index in range(1, RATIO_BINS - 2 if lit else 0):
        common[index] = np.sqrt(abs(histogram[index - 1] + histogram[index] + histogram[index + 1]) / total)
