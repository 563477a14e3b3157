"""The model as users see it: parameters, bad frames, recovery and saved state."""

import re
from collections.abc import Sequence
from dataclasses import astuple, replace

import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.adaptive.continuity import Continuity, Verdict
from algorithms.background.adaptive.scene import LearnedScene, Progress, Tuning
from algorithms.background.base import MAX_BANDS, OnlineModel
from algorithms.background.protocol import Diagnostics
from algorithms.errors import ModelError
from algorithms.parameters import number, whole_number

_LONGEST_STEP = 1.0  # Seconds. A gap in the frames says nothing about what stood still during it.
_LARGEST_VALUE = 1e30  # Beyond this, sums overflow. Some sensors mark a bad pixel with the largest float.
_DEFAULT_TUNING = Tuning()


class Adaptive(OnlineModel):
    """An online low-rank model of the scene's light, with an edge-aware MRF over its residuals.

    Args:
        hold: Seconds for which something that has stopped stays foreground. Then it becomes background.
        sensitivity: From 0 to 1. Each 0.5 more finds objects of half the contrast, and more of what is no object.
        thermal: The bands that measure heat, counted from 0: a number, several (`"3+4"` or a sequence), or true
            for all. They get no tolerance for shadows. Raw 16-bit and float thermal bands are recognised unasked.
        tuning: The constants of the stages, for experiments.
    """

    name = "adaptive"

    def __init__(
        self,
        hold: float = 60.0,
        sensitivity: float = 0.5,
        thermal: bool | int | str | Sequence[int] = False,
        tuning: Tuning = _DEFAULT_TUNING,
    ) -> None:
        super().__init__()
        if not isinstance(tuning, Tuning):
            raise ModelError(f"tuning can be set from Python only, as a Tuning, not {tuning!r}")
        self.hold = hold
        self.sensitivity = sensitivity
        self._thermal = None if thermal is True else _band_numbers(thermal)
        self._tuning = tuning
        self._diagnostics = Diagnostics()

    @property
    def hold(self) -> float:
        """May be changed between frames."""
        return self._hold

    @hold.setter
    def hold(self, value: float) -> None:
        self._hold = number("hold", value, 0, 1e6)

    @property
    def sensitivity(self) -> float:
        """May be changed between frames."""
        return self._sensitivity

    @sensitivity.setter
    def sensitivity(self, value: float) -> None:
        self._sensitivity = number("sensitivity", value, 0, 1)

    @property
    def diagnostics(self) -> Diagnostics:
        return self._diagnostics

    def protect(self, region: Mask | None) -> None:
        """Keep the non-zero pixels out of learning, and foreground beyond `hold`, until the next call."""
        self._require_frame()
        if region is not None and region.shape != self._shape[:2]:
            raise ModelError(f"a protected region must be {self._shape[:2]} like the frames, not {region.shape}")
        self._scene.protect(region)

    def _start(self, cube: Image) -> None:
        bands = cube.shape[2]
        thermal = tuple(range(bands)) if self._thermal is None else self._thermal
        if thermal and max(thermal) >= bands:
            raise ModelError(f"thermal names band {max(thermal)}, but the frames have bands 0 to {bands - 1}")
        self._scene = LearnedScene(cube.shape, thermal, self._tuning)
        self._continuity = Continuity()
        self._started = False
        self._filler: tuple[int, Floats] | None = None

    def _step(self, cube: Image, elapsed: float) -> Mask:
        scene, elapsed = self._scene, min(elapsed, _LONGEST_STEP)
        uncalibrated = self._started and scene.needs_calibration(cube)
        if cube.dtype.kind == "f" and not -_LARGEST_VALUE < cube.min() <= cube.max() < _LARGEST_VALUE:
            cube = self._repaired(cube)
        if not self._started:
            scene.start(cube)
            self._started = True
        if uncalibrated:
            self._diagnostics = Diagnostics()
            return self._relearn(cube)
        gain = 4 ** (self._sensitivity - 0.5)
        if scene.can_skip(cube, elapsed, gain):
            return np.zeros(cube.shape[:2], np.uint8)
        elapsed, scene.progress.skipped_seconds = elapsed + scene.progress.skipped_seconds, 0.0
        survey, onset = scene.compare(cube, elapsed, gain)
        verdict = self._continuity.judge(survey, onset, scene.shift, scene.progress.lessons, elapsed)
        self._diagnostics = Diagnostics(scene.light.gain, scene.shift, relit=survey.relit)
        if verdict is Verdict.SKIP:
            scene.reject()
            self._diagnostics = replace(self._diagnostics, unusable=True)
            return np.zeros(cube.shape[:2], np.uint8)
        if verdict is Verdict.RELEARN:
            return self._relearn(cube)
        mask = scene.segment(cube, elapsed, self._hold, verdict is Verdict.DOUBT)
        if verdict is Verdict.REALIGN:
            scene.realign(cube, self._continuity.shifted)
            self._continuity = Continuity()
        else:
            scene.learn(cube, survey, elapsed)
        return mask

    def _trust_first_frame(self) -> None:
        self._scene.trust()

    def _relearn(self, cube: Image) -> Mask:
        self._scene.start(cube)
        self._continuity, self._filler = Continuity(), None
        self._diagnostics = replace(self._diagnostics, relearning=True)
        return np.zeros(cube.shape[:2], np.uint8)

    def _repaired(self, cube: Floats) -> Floats:
        """The frame with the learned scene in place of every value that is not a usable number."""
        usable = np.abs(cube) < _LARGEST_VALUE
        if not self._started:
            typical = [
                np.median(cube[..., b][good]) if good.any() else 0 for b, good in enumerate(usable.transpose(2, 0, 1))
            ]
            return np.where(usable, cube, np.array(typical, np.float32))
        # A dead pixel is in every frame, and drawing the whole scene for each would cost more than the frame.
        second = int(self._scene.progress.seconds)
        if self._filler is None or self._filler[0] != second:
            self._filler = second, self._scene.picture()
        return np.where(usable, cube, self._filler[1])

    def _background(self) -> Array:
        return self._scene.picture()

    def _learned(self) -> dict[str, Array]:
        scene = self._scene
        self._counters = {
            "progress": np.array(astuple(scene.progress), float),
            "continuity": np.array(astuple(self._continuity), float),
        }
        return scene.learned() | self._counters

    def _restored(self) -> None:
        self._scene.progress = Progress(*np.abs(self._counters["progress"]).tolist())
        self._continuity = Continuity(*self._counters["continuity"].tolist())
        self._started = True


def _band_numbers(value: object) -> tuple[int, ...]:
    if value is False:
        return ()
    if isinstance(value, str) and re.fullmatch(r"\d{1,2}(\+\d{1,2})*", value):
        value = [int(part) for part in value.split("+")]
    numbers = value if isinstance(value, (list, tuple)) else [value]
    return tuple(whole_number("each band in thermal", band, 0, MAX_BANDS - 1) for band in numbers)
