"""The learned scene: every stage, in the order in which a frame meets them."""

import math
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.adaptive.bands import Bands
from algorithms.background.adaptive.colour import Colour, ColourTuning
from algorithms.background.adaptive.evidence import Evidence, EvidenceTuning, Leanings
from algorithms.background.adaptive.glance import Glance
from algorithms.background.adaptive.grid import DARK, Cells, Flags, Grid
from algorithms.background.adaptive.history import History, HistoryTuning
from algorithms.background.adaptive.light import Light, LightTuning
from algorithms.background.adaptive.mrf import UNIT, Mrf, MrfTuning
from algorithms.background.adaptive.outline import TURNS, Outline, OutlineTuning
from algorithms.background.adaptive.regions import Regions, RegionTuning
from algorithms.background.adaptive.registration import Registration, translate
from algorithms.background.adaptive.shadows import Shadows, ShadowTuning
from algorithms.background.adaptive.survey import Onset, Survey, find_onset

_NO_SHIFT = (0, 0)
_OUT_OF_VIEW_SCORE = -UNIT // 8
_LESSON_SECONDS = 0.15  # The scene changes slowly, so learning from every frame would only cost time.
_FIRST_LESSONS = 25  # Except at the start, when every frame counts.
_IDLE_SECONDS = 0.3  # Glances begin after so long without a find, so that a restless scene pays for few.
_LONGEST_SKIP = 0.45
_FASTEST_RATE = 0.1
_LESSONS_PER_LANDMARKS, _LESSONS_PER_LIVELINESS = 16, 4
_RELIT_SECONDS = 4.0
_SHAKE_AS_RELIT = 0.05  # A shaken camera shifts edges as a change of light does, and ends the belief in stirring.
_SHADOWS_RELIT = 0.08  # Light that changes by more than this teaches nothing about the shadows of objects.


class Pace(NamedTuple):
    mean_seconds: float = 6.1
    noise_seconds: float = 3.7
    held_noise: float = 0.5
    """Under an object noise is learned at this share of the rate, so that water taken for one is let go."""
    wary_lessons: float = 15.0
    """At the start, when water cannot be told from objects, the share falls from 1 over so many lessons."""
    noise_growth: float = 3.4
    absorb_seconds: float = 0.065
    youth_seconds: float = 6.0
    steady_light: float = 0.018
    """Stirring is believed only while the light changes by less than this."""


@dataclass(frozen=True)
class Tuning:
    """Every constant that was tuned. They are open to experiments and ablations, and are no settings."""

    pace: Pace = field(default_factory=Pace)
    light: LightTuning = field(default_factory=LightTuning)
    colour: ColourTuning = field(default_factory=ColourTuning)
    shadows: ShadowTuning = field(default_factory=ShadowTuning)
    evidence: EvidenceTuning = field(default_factory=EvidenceTuning)
    mrf: MrfTuning = field(default_factory=MrfTuning)
    history: HistoryTuning = field(default_factory=HistoryTuning)
    regions: RegionTuning = field(default_factory=RegionTuning)
    outline: OutlineTuning = field(default_factory=OutlineTuning)


@dataclass(slots=True)
class Progress:
    seconds: float = 0.0
    lessons: float = 0.0
    unlearned_seconds: float = 0.0
    relit: float = 0.0
    """The largest recent correction for light."""
    idle_seconds: float = 0.0
    """For which nothing has been found, and no glance has seen a change."""
    skipped_seconds: float = 0.0


class LearnedScene:
    """After `start`, each frame that it cannot skip gets `compare`, and then `reject`, or `segment` and `learn`."""

    def __init__(self, shape: tuple[int, ...], thermal: tuple[int, ...], tuning: Tuning) -> None:
        height, width, bands = shape
        self._grid = grid = Grid(height, width)
        self._pace = tuning.pace
        self.progress = Progress()
        self.shift = _NO_SHIFT
        self.cells = Cells(grid, bands)
        self.light = Light(grid, tuning.light)
        self._protected: Flags = grid.plane(np.uint8)
        self._bands = Bands(bands, thermal)
        self._registration = Registration(grid)
        self._colour = Colour(grid, bands, tuning.colour)
        self._shadows = Shadows(tuning.shadows)
        self._evidence = Evidence(grid, tuning.evidence)
        self._glance = Glance(self.cells)
        self._mrf = Mrf(grid, tuning.mrf)
        self._history = History(grid, tuning.history)
        self._regions = Regions(grid, self._history, self._colour.tint, self._bands.thermal, tuning.regions)
        self._outline = Outline(grid, shape, tuning.outline)

    def learned(self) -> dict[str, Array]:
        stages = (
            self.cells, self._bands, self._registration, self.light, self._colour, self._shadows, self._evidence,
            self._history, self._outline,
        )  # fmt: skip
        return {name: array for stage in stages for name, array in stage.learned().items()}

    def start(self, cube: Image) -> None:
        """Forget everything, and take this frame for the empty scene."""
        cells = self.cells
        self.progress, self.shift = Progress(), _NO_SHIFT
        self._bands.calibrate(cube)
        self._pool(cube, _NO_SHIFT)
        cells.foreground[:] = cells.held[:] = 0
        cells.absorbed[:] = 1
        cells.expected[:] = cells.luma
        self.light.start(cells)
        self._colour.start(cells, self._bands.thermal)
        self._outline.absorb(cube, _NO_SHIFT, self._bands, cells, 1.0)
        self._registration.choose_landmarks(self.light.mean)
        for stage in (self._shadows, self._evidence):
            stage.start()
        self._history.start(cells)

    def trust(self) -> None:
        """Skip the youth in which the first frame is suspected of holding objects."""
        self.progress.seconds = 2 * self._pace.youth_seconds
        self._history.prove_all()

    def protect(self, region: Mask | None) -> None:
        self._protected[:] = 0
        if region is not None:
            self._grid.cover(region, self._protected)

    def needs_calibration(self, cube: Image) -> bool:
        """Whether this frame shows what the first could not, such as the view behind a thermal camera's shutter."""
        return self._bands.came_alive(cube)

    def can_skip(self, cube: Image, elapsed: float, gain: float) -> bool:
        """Whether the scene is idle and this frame is like the last. If so, its time is kept for the next."""
        progress = self.progress
        if progress.idle_seconds < _IDLE_SECONDS or progress.skipped_seconds + elapsed > _LONGEST_SKIP:
            return False
        if self._glance.sees_change(cube, self._bands, self.cells, self._evidence.flicker, gain):
            progress.idle_seconds = 0.0
            return False
        progress.skipped_seconds += elapsed
        return True

    def compare(self, cube: Image, elapsed: float, gain: float) -> tuple[Survey, Onset]:
        """Align the frame, fit the light to it, and measure what is left."""
        cells, mean = self.cells, self.light.mean
        cells.luma, cells.previous = cells.previous, cells.luma
        self._pool(cube, _NO_SHIFT)
        self.shift = self._registration.shift(cells, mean)
        if self.shift != _NO_SHIFT:
            self._pool(cube, self.shift)
            self._grid.fill_out_of_view(cells.held, self.shift, 1)
        self.light.predict(cells, self._evidence.noise, float(self._bands.ceiling))
        survey = self._evidence.survey(cells, mean)
        if self._bands.out_of_range(cells):
            survey = survey._replace(contrast=0.0)
        contradicted = self._colour.compare(
            cells, mean, self._evidence.liveliness, self._bands.thermal, float(self._bands.ceiling), survey
        )
        self._evidence.weigh(cells, mean, survey, self._leanings(survey, elapsed, gain), self._shadows.estimate)
        self._grid.fill_out_of_view(cells.score, self.shift, _OUT_OF_VIEW_SCORE)
        if contradicted > survey.contradicted:
            survey = survey._replace(contradicted=contradicted)
        return survey, find_onset(cells)

    def reject(self) -> None:
        """Leave no trace of a frame that made no sense."""
        self.light.forget_frame()
        self._colour.forget_frame()
        self.cells.expected[:] = self.light.mean
        self.shift, self.progress.idle_seconds = _NO_SHIFT, 0.0

    def segment(self, cube: Image, elapsed: float, hold: float, upheaval: bool) -> Mask:
        cells, grid, noise = self.cells, self._grid, self._evidence.noise
        if upheaval:
            self._history.doubt_onset(cells)
        cells.absorbed.fill(0)
        self._history.watch(cells, elapsed)
        found = self._mrf.label(cells)
        busy = found or self.shift != _NO_SHIFT or self._youth
        self.progress.idle_seconds = 0.0 if busy else self.progress.idle_seconds + elapsed
        if found:
            self._regions.clean(cells, self.progress.relit * (self.shift == _NO_SHIFT))
        if (
            self._history.age(cells, noise, self._protected, elapsed, hold)
            and self._youth
            and self._lesson_due(elapsed)
        ):
            self._regions.part_ghosts(cells)
        grid.fill_out_of_view(cells.absorbed, self.shift, 0)
        cells.hold(self._protected)
        grid.fill_out_of_view(cells.held, self.shift, 1)
        return self._outline.draw(cube, self.shift, self._bands, cells, self.light.mean, self._colour.tint, noise)

    def learn(self, cube: Image, survey: Survey, elapsed: float) -> None:
        cells, bands, progress, pace = self.cells, self._bands, self.progress, self._pace
        if np.count_nonzero(cells.absorbed):
            self._absorb(cube, 1 - math.exp(-elapsed / pace.absorb_seconds))
        progress.seconds += elapsed
        if not self._lesson_due(elapsed):
            progress.unlearned_seconds += elapsed
            return
        seconds, progress.unlearned_seconds = progress.unlearned_seconds + elapsed, 0.0
        progress.lessons += 1
        # A scene that fits worse than usual everywhere is changing, and is followed faster.
        urgent_seconds = seconds * survey.excess**2
        mean_rate = max(1 / (progress.lessons + 1), min(urgent_seconds / pace.mean_seconds, _FASTEST_RATE))
        noise_rate = max(1 / (progress.lessons + 3), min(urgent_seconds / pace.noise_seconds, _FASTEST_RATE))
        noise_rates = (
            noise_rate,
            noise_rate * max(pace.held_noise, 1 - progress.lessons / pace.wary_lessons),
            pace.noise_growth,
        )
        self._evidence.learn(cells, noise_rates)
        if progress.lessons % _LESSONS_PER_LIVELINESS == 0:
            self._evidence.find_lively_cells(survey.grain)
        self._colour.learn(cells, bands.thermal, mean_rate, noise_rates)
        self.light.learn(cells, mean_rate, seconds)
        self._shadows.learn(cells, self._history.covered, seconds / (1 + (progress.relit / _SHADOWS_RELIT) ** 4))
        self._outline.learn(cube, self.shift, bands, cells, min(mean_rate * TURNS, 0.5), int(progress.lessons))
        if progress.lessons % _LESSONS_PER_LANDMARKS == 0:
            self._registration.choose_landmarks(self.light.mean)
        bands.keep_in_range(cells, seconds)

    def realign(self, cube: Image, seconds: float) -> None:
        """Make the last frame's view the model's own, keeping what is known behind the objects in it.

        What came with the shift, `seconds` ago, is the part of the movement that was no shift.
        """
        cells, grid = self.cells, self._grid
        planes: list[Array] = [cells.foreground, cells.held]
        for stage in (self.light, self._colour, self._evidence, self._history):
            planes += stage.scene_planes()
        for plane in planes:
            translate(grid.picture(plane), self.shift[0] / grid.cell, self.shift[1] / grid.cell)
        translate(self._outline.detail, *self.shift)
        cells.absorbed[:] = (cells.held == 0) | self._history.arrived_and_stayed(seconds)
        grid.fill_out_of_view(cells.absorbed, (-self.shift[0], -self.shift[1]), 1)
        self.shift = _NO_SHIFT
        self._pool(cube, _NO_SHIFT)
        self.light.predict(cells, self._evidence.noise, float(self._bands.ceiling))
        self._absorb(cube, 1.0)
        self._registration.choose_landmarks(self.light.mean)

    def picture(self) -> Floats:
        """(H, W, bands): the empty scene in the last frame's light and view, in the sensor's units."""
        grid, detail, expected = self._grid, self._outline.detail, self.cells.expected
        fine = detail * grid.enlarge((expected + DARK) / (self.light.mean + DARK), detail.shape)
        in_luma = (self._bands.weight > 0) | ~self._bands.thermal
        levels = self._colour.bands_of(expected, self._bands.thermal)
        bands = [grid.enlarge(band, detail.shape) + fine * sharp for band, sharp in zip(levels, in_luma, strict=True)]
        if self.shift != _NO_SHIFT:
            for band in bands:
                translate(band, *self.shift)
        return self._bands.to_values(np.stack(bands, axis=-1))

    @property
    def _youth(self) -> float:
        """1 until the scene is `youth_seconds` old, and 0 from twice that."""
        return min(max(2 - self.progress.seconds / self._pace.youth_seconds, 0.0), 1.0)

    def _lesson_due(self, elapsed: float) -> bool:
        return self.progress.unlearned_seconds + elapsed >= _LESSON_SECONDS or self.progress.lessons < _FIRST_LESSONS

    def _pool(self, cube: Image, shift: tuple[int, int]) -> None:
        self._bands.pool(cube, shift, self._grid, self.cells.bands, self.cells.luma)

    def _absorb(self, cube: Image, rate: float) -> None:
        self.light.absorb(self.cells, rate)
        self._colour.absorb(self.cells, self._bands.thermal, rate)
        self._outline.absorb(cube, self.shift, self._bands, self.cells, rate)

    def _leanings(self, survey: Survey, elapsed: float, gain: float) -> Leanings:
        progress, pace = self.progress, self._pace
        shaken = _SHAKE_AS_RELIT * (max(map(abs, self.shift)) > 1)
        progress.relit = max(progress.relit * math.exp(-elapsed / _RELIT_SECONDS), survey.relit, shaken)
        age = progress.seconds / pace.youth_seconds
        flicker_known = progress.lessons > 3
        stir = self._youth * flicker_known / (1 + (progress.relit / pace.steady_light) ** 2)
        return Leanings(gain, float(self._bands.lit), math.exp(-min(age, 20)), float(stir))
