"""The model as users see it: parameters, bad frames, recovery and saved state."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace

import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.adaptive.idle import LONGEST_SKIP, DifferenceGate
from algorithms.background.adaptive.network import shipped_weights
from algorithms.background.adaptive.recovery import Recovery, Verdict
from algorithms.background.adaptive.scene import WARM_UP, LearnedScene
from algorithms.background.adaptive.upgrade import from_version_1
from algorithms.background.base import MAX_BANDS, OnlineModel
from algorithms.background.protocol import Diagnostics
from algorithms.errors import ModelError
from algorithms.parameters import number, whole_number

_LONGEST_STEP = 3.0  # Seconds. A longer gap in the frames says nothing about what stood still during it.
_LARGEST_VALUE = 1e30  # Beyond this, sums overflow. Some sensors mark a bad pixel with the largest float.
_THRESHOLD = 100  # The probability, out of 255, over which a pixel is foreground.


@dataclass(slots=True)
class _Idleness:
    idle_seconds: float = 0.0
    """For which nothing has been found, and the gate has seen no change."""
    skipped_seconds: float = 0.0


class Adaptive(OnlineModel):
    """An online low-rank model of the scene's light, and a small network that decides on its residuals.

    Args:
        hold: Seconds for which something that has stopped stays foreground. Then it becomes background.
        sensitivity: From 0 to 1. Each 0.5 more finds objects of half the contrast, and more of what is no object.
        thermal: The bands that measure heat, counted from 0: a number, several (`"3+4"` or a sequence), or true
            for all. They get no tolerance for shadows. Raw 16-bit and float thermal bands are recognised unasked.
    """

    name = "adaptive"
    state_version = 2

    def __init__(
        self, hold: float = 60.0, sensitivity: float = 0.5, thermal: bool | int | str | Sequence[int] = False
    ) -> None:
        super().__init__()
        self.hold = hold
        self.sensitivity = sensitivity
        self._thermal = None if thermal is True else _band_numbers(thermal)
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
        self._protected: Array | None = None if region is None else region != 0

    def _start(self, cube: Image) -> None:
        bands = cube.shape[2]
        thermal = tuple(range(bands)) if self._thermal is None else self._thermal
        if thermal and max(thermal) >= bands:
            raise ModelError(f"thermal names band {max(thermal)}, but the frames have bands 0 to {bands - 1}")
        self._scene = LearnedScene(cube.shape, thermal, shipped_weights())
        self._gate = DifferenceGate(self._scene)
        self._recovery, self._idleness = Recovery(), _Idleness()
        self._started = False
        self._protected = None
        self._filler: tuple[int, Floats] | None = None

    def _step(self, cube: Image, elapsed: float) -> Mask:
        scene, elapsed = self._scene, min(elapsed, _LONGEST_STEP)
        uncalibrated = self._started and scene.bands.came_alive(cube)
        if cube.dtype.kind == "f" and not -_LARGEST_VALUE < cube.min() <= cube.max() < _LARGEST_VALUE:
            cube = self._repaired(cube)
        if not self._started:
            scene.start(cube)
            self._started = True
        if uncalibrated:
            self._diagnostics = Diagnostics()
            return self._relearn(cube)
        gain = 4 ** (self._sensitivity - 0.5)
        if self._can_skip(cube, elapsed, gain):
            return np.zeros(cube.shape[:2], np.uint8)
        idle_seconds, elapsed = self._idleness.idle_seconds, elapsed + self._idleness.skipped_seconds
        self._idleness = _Idleness()
        statistics = scene.compare(cube)
        scene.segment(statistics, gain, thorough=scene.is_update_due(elapsed))
        verdict = self._recovery.judge(
            statistics, scene.onset(statistics), scene.shift, scene.progress.updates, elapsed
        )
        self._diagnostics = Diagnostics(
            scene.light.gain, scene.shift, relit=statistics.relit, evidence=scene.evidence()
        )
        if verdict is Verdict.SKIP:
            scene.reject()
            self._diagnostics = replace(self._diagnostics, unusable=True)
            return np.zeros(cube.shape[:2], np.uint8)
        if verdict is Verdict.RELEARN:
            return self._relearn(cube)
        scene.decision.drop_unsupported(statistics.sensor_noise, gain)
        scene.decision.fill_holes(statistics.sensor_noise)
        mask = scene.mask(_THRESHOLD)
        if scene.progress.updates >= WARM_UP and not np.count_nonzero(scene.cells.excluded):
            self._idleness.idle_seconds = idle_seconds + elapsed
        if verdict is not Verdict.USE:
            scene.expire_arrivals(max(self._recovery.unsettled, self._recovery.shifted), self._hold)
            self._recovery.unsettled = 0.0
        if verdict is Verdict.REALIGN:
            scene.realign(cube)
            self._recovery = Recovery()
        else:
            scene.learn(cube, statistics, elapsed, self._hold, self._protected)
        return mask

    def _can_skip(self, cube: Image, elapsed: float, gain: float) -> bool:
        """Whether the scene is idle and this frame is like the last. If so, its time is kept for the next."""
        idleness = self._idleness
        if idleness.idle_seconds < LONGEST_SKIP or idleness.skipped_seconds + elapsed > LONGEST_SKIP:
            return False
        if self._gate.sees_change(cube, gain):
            idleness.idle_seconds = 0.0
            return False
        idleness.skipped_seconds += elapsed
        return True

    def _trust_first_frame(self) -> None:
        self._scene.trust()

    def _relearn(self, cube: Image) -> Mask:
        self._scene.start(cube)
        self._recovery, self._idleness, self._filler = Recovery(), _Idleness(), None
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
        period = int(self._scene.progress.updates) // (WARM_UP // 4)
        if self._filler is None or self._filler[0] != period:
            self._filler = period, self._scene.picture()
        return np.where(usable, cube, self._filler[1])

    def _background(self) -> Array:
        return self._scene.picture()

    def _learned(self) -> dict[str, Array]:
        groups = self._scene.progress, self._recovery, self._idleness
        self._counters = {name: np.array(value, float) for group in groups for name, value in asdict(group).items()}
        return self._scene.learned() | self._counters

    def _upgraded(self, state: Mapping[str, Array], version: int) -> Mapping[str, Array]:
        if version != 1:
            return super()._upgraded(state, version)
        return from_version_1(state, self._scene.grid, self._learned())

    def _restored(self) -> None:
        for group in (self._scene.progress, self._recovery, self._idleness):
            for name in asdict(group):
                value = float(self._counters[name])
                setattr(group, name, value if name.startswith("shift_") else abs(value))
        if not self._scene.learned()["landmarks"].any():
            self._scene.choose_landmarks()
        self._started = True


def _band_numbers(value: object) -> tuple[int, ...]:
    if value is False:
        return ()
    if isinstance(value, str) and re.fullmatch(r"\d{1,2}(\+\d{1,2})*", value):
        value = [int(part) for part in value.split("+")]
    numbers = value if isinstance(value, (list, tuple)) else [value]
    return tuple(whole_number("each band in thermal", band, 0, MAX_BANDS - 1) for band in numbers)
