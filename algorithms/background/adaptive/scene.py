"""The learned scene: every stage, in the order in which a frame meets them."""

from dataclasses import dataclass

import cv2
import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.adaptive.bands import Bands
from algorithms.background.adaptive.colour import Colour
from algorithms.background.adaptive.decision import Decision
from algorithms.background.adaptive.detail import Detail
from algorithms.background.adaptive.features import NOISE_FLOOR, SIGNIFICANT
from algorithms.background.adaptive.grid import DARK, Cells, Grid
from algorithms.background.adaptive.light import Light
from algorithms.background.adaptive.network import Weights
from algorithms.background.adaptive.registration import Registration, translate
from algorithms.background.adaptive.statistics import FrameStatistics, Onset, find_onset, measure
from algorithms.background.adaptive.update import EXCLUDED, MEMORY, UPDATE_SECONDS, is_still, update_cells
from algorithms.diagnostics import Evidence

NO_SHIFT = (0, 0)
WARM_UP = MEMORY // 2
"""The first so many frames are all updates."""

_NEIGHBOURS = np.ones((3, 3), np.uint8)
_ABRUPT = 0.02  # The share of the scene that is replaced in one update, or the step in its light, that ends a state.


@dataclass(slots=True)
class Progress:
    updates: float = 0.0
    seconds_since_update: float = 0.0
    steady_updates: float = 0.0
    """Since the last abrupt change."""
    relit: float = 0.0
    """The correction for light at the last update."""


class LearnedScene:
    """After `start`, each frame gets `compare` and `segment`, and then either `reject` or `learn`."""

    def __init__(self, shape: tuple[int, ...], thermal: tuple[int, ...], weights: Weights) -> None:
        height, width, bands = self._shape = shape
        self.grid = grid = Grid(height, width)
        self.progress = Progress()
        self.shift = NO_SHIFT
        self.cells = Cells(grid, bands)
        self.bands = Bands(bands, thermal)
        self.light = Light(grid)
        self.decision = Decision(self.cells, weights)
        self._registration = Registration(grid)
        self._colour = Colour(grid, bands)
        self._detail = Detail(grid, shape)
        self._foreground_before, self._excluded_before = grid.plane(np.uint8), grid.plane(np.uint8)

    def learned(self) -> dict[str, Array]:
        stages = self.cells, self.bands, self._registration, self.light, self._colour, self.decision, self._detail
        return {name: array for stage in stages for name, array in stage.learned().items()}

    def start(self, cube: Image) -> None:
        """Take this frame for the empty scene. Only the remembered states of the light are kept."""
        cells = self.cells
        self._end_state()
        self.progress, self.shift = Progress(), NO_SHIFT
        self.bands.calibrate(cube)
        self._pool(cube)
        cells.foreground[:] = cells.excluded[:] = cells.covered[:] = cells.hidden[:] = self.decision.histogram[:] = 0
        cells.expected[:] = cells.recent[:] = cells.last_update[:] = cells.luma
        cells.noise[:] = cells.flicker[:] = 2 * NOISE_FLOOR
        cells.age[:] = 1
        self.light.start(cells)
        self._colour.start(cells, self.bands.thermal)
        self._detail.start(cube, self.bands, cells)
        self.choose_landmarks()

    def trust(self) -> None:
        """Take the scene for proven, as if it had been watched for long."""
        self.cells.age[:] = MEMORY

    def choose_landmarks(self) -> None:
        self._registration.choose_landmarks(self.light.mean)

    def compare(self, cube: Image) -> FrameStatistics:
        """Align the frame, fit the light to it, and measure what is left."""
        cells, picture = self.cells, self.grid.picture
        cells.luma, cells.previous, self.shift = cells.previous, cells.luma, NO_SHIFT
        self._pool(cube)
        self.shift = self._registration.shift(cells, self.light.mean)
        unseen = self.grid.out_of_view(self.shift) if self.shift != NO_SHIFT else []
        if unseen:
            self._pool(cube)
        for strip in unseen:
            picture(cells.excluded)[strip] = 255
        self.light.predict(cells, float(self.bands.ceiling))
        statistics = measure(cells, self.light.mean)
        contradicted = self._colour.compare(cells, self.bands.thermal, statistics.sensor_noise)
        for strip in unseen:
            picture(cells.luma)[strip] = picture(cells.expected)[strip]
            picture(cells.colour)[strip] = picture(cells.colour_z)[strip] = 0
        if self.bands.out_of_range(cells):
            statistics = statistics._replace(contrast=0.0)
        return statistics._replace(contradicted=contradicted) if contradicted > statistics.contradicted else statistics

    def reject(self) -> None:
        """Leave no trace of a frame that made no sense."""
        self.light.forget_frame()
        self._colour.forget_frame()
        self.cells.expected[:] = self.light.mean
        self.cells.foreground[:], self.cells.excluded[:] = self._foreground_before, self._excluded_before
        self.shift = NO_SHIFT

    def segment(self, statistics: FrameStatistics, gain: float, *, thorough: bool = True) -> None:
        """Fill `cells.foreground`, `cells.stale` and `cells.excluded`. `gain` multiplies every residual."""
        cells, picture = self.cells, self.grid.picture
        self._foreground_before[:], self._excluded_before[:] = cells.foreground, cells.excluded
        self.decision.decide(self.light.mean, statistics.sensor_noise, gain, lit=self.bands.lit, thorough=thorough)
        if len(cells.bands) > 3 or 0 < np.count_nonzero(self.bands.thermal) < len(cells.bands):
            # The network has seen colour only, and doubts an object that leaves no trace in the luma.
            alone = (cells.colour_z > 3 * SIGNIFICANT) & (cells.colour > 4 * np.abs(cells.luma - cells.expected))
            cells.foreground[alone] = 255
        excluded = picture(cells.excluded)
        cv2.threshold(picture(cells.foreground), EXCLUDED, 255, cv2.THRESH_BINARY, excluded)
        cv2.dilate(excluded, _NEIGHBOURS, excluded)
        for strip in self.grid.out_of_view(self.shift) if self.shift != NO_SHIFT else ():
            excluded[strip], picture(cells.stale)[strip] = 255, 0

    def _exclude(self, region: Array, hold: float) -> None:
        """Keep the true pixels of (H, W) out of this update, however long they have been foreground."""
        cells, grid = self.cells, self.grid
        inside = np.zeros((grid.rows, grid.columns), np.uint8)
        inside[1:-1, 1:-1] = region[:: grid.cell, :: grid.cell]
        # The mask is cut at a higher probability than the cells that are timed, so they reach further.
        where = np.flatnonzero(cv2.dilate(inside, _NEIGHBOURS, iterations=2).view(np.bool_))
        cells.excluded[where], cells.stale[where] = 255, 0
        # Just short of the hold, so that it ends as soon as the region is released.
        longest = hold - min(hold / 100, UPDATE_SECONDS) - self.progress.seconds_since_update
        cells.covered[where] = np.minimum(cells.covered[where], max(longest, 0))

    def onset(self, statistics: FrameStatistics) -> Onset:
        return find_onset(self.cells, self._excluded_before, statistics.sensor_noise)

    def evidence(self) -> Evidence:
        cells, shape = self.cells, (self.grid.rows, self.grid.columns)
        levels = (plane.reshape(shape) for plane in (cells.luma, cells.recent, cells.expected, cells.noise))
        return Evidence(self.grid.cell, self.shift, cells.foreground.reshape(shape), *levels)

    def mask(self, threshold: int) -> Mask:
        return self.decision.mask(self._shape, self.shift, threshold)

    def is_update_due(self, elapsed: float) -> bool:
        return self.progress.seconds_since_update + elapsed >= UPDATE_SECONDS or self.progress.updates < WARM_UP

    def learn(
        self, cube: Image, statistics: FrameStatistics, elapsed: float, hold: float, protected: Array | None = None
    ) -> None:
        cells, progress = self.cells, self.progress
        progress.seconds_since_update += elapsed
        if not self.is_update_due(0):
            return
        if protected is not None:
            self._exclude(protected, hold)
        seconds, progress.seconds_since_update = progress.seconds_since_update, 0.0
        progress.updates += 1
        self.decision.learn()
        replaced = update_cells(cells, progress.updates, seconds, hold)
        abrupt = max(replaced, abs(statistics.relit - progress.relit)) > _ABRUPT
        if abrupt:
            self._end_state()
        else:
            progress.steady_updates += 1
            if progress.steady_updates % (WARM_UP // 4) == 0:
                self.light.note_steady(cells)
        if abrupt and self.light.in_remembered_state:
            # The state becomes the mean at once, so that its light is no longer reported as a change.
            self._take_up(1.0)
            self.light.forget_frame()
            self.choose_landmarks()
            progress.relit = 0.0
        else:
            self._take_up(1 / min(progress.updates + 1, MEMORY))
            progress.relit = statistics.relit
        if self.shift == NO_SHIFT:
            self._detail.learn(cube, self.bands, cells, int(progress.updates))
        if progress.updates % WARM_UP == 0:
            self.choose_landmarks()
        self.bands.keep_in_range(cells, seconds)

    def expire_arrivals(self, seconds: float, hold: float) -> None:
        """End the hold of whatever came about `seconds` ago and has stood still since."""
        cells = self.cells
        came = (cells.covered > seconds / 2) & (cells.covered < seconds + UPDATE_SECONDS)
        cells.covered[came & is_still(cells)] = 2 * hold + 1

    def realign(self, cube: Image) -> None:
        """Make the last frame's view the model's own, keeping what is known behind the objects in it."""
        cells, grid, (x, y) = self.cells, self.grid, self.shift
        for array in self.learned().values():
            if array.shape[-1:] == (grid.size,):
                for plane in array.reshape(-1, grid.size):
                    translate(grid.picture(plane), x / grid.cell, y / grid.cell)
        translate(self._detail.plane, x, y)
        cells.rate[:] = cells.excluded == 0
        for strip in grid.out_of_view((-x, -y)):
            grid.picture(cells.rate)[strip] = 1
        cells.foreground[cells.rate > 0] = cells.noise_rate[:] = 0
        self.shift = NO_SHIFT
        self._pool(cube)
        self.light.predict(cells, float(self.bands.ceiling))
        self._take_up(0.0)
        self.choose_landmarks()

    def picture(self) -> Floats:
        """(H, W, bands): the empty scene in the last frame's light and view, in the sensor's units."""
        grid, expected = self.grid, self.cells.expected
        fine = self._detail.plane * grid.enlarge(grid.inner((expected + DARK) / (self.light.mean + DARK)), self._shape)
        in_luma = (self.bands.weight > 0) | ~self.bands.thermal
        levels = grid.inner(self._colour.bands_of(expected, self.bands.thermal))
        bands = [grid.enlarge(band, self._shape) + fine * sharp for band, sharp in zip(levels, in_luma, strict=True)]
        if self.shift != NO_SHIFT:
            for band in bands:
                translate(band, *self.shift)
        return self.bands.to_values(np.stack(bands, axis=-1))

    def _pool(self, cube: Image) -> None:
        self.bands.pool(cube, self.shift, self.grid, self.cells.bands, self.cells.luma)

    def _take_up(self, rate: float) -> None:
        """Follow the light by `rate`, and each cell's residual by `cells.rate`."""
        self._colour.learn(self.cells, self.bands.thermal, rate)
        self.light.learn(self.cells, rate)

    def _end_state(self) -> None:
        """Remember how the scene looked before this abrupt change, if it had stayed so for a while."""
        if self.progress.steady_updates >= WARM_UP // 2 and self.progress.updates > WARM_UP:
            self.light.remember()
        self.progress.steady_updates = 0.0
