"""The disturbances by name, and how one is laid over footage."""

import math
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

import numpy as np

from algorithms.synthetic.disturbances import airborne, camera, light, movement, stream, swaying
from algorithms.synthetic.disturbances.stage import Effect, Stage
from algorithms.synthetic.footage import Footage, Sensor, Shot


class _Picture(NamedTuple):
    build: Callable[[Stage], Effect]
    duration: float
    shows_before: bool = False
    shows_after: bool = False


class _Timing(NamedTuple):
    build: Callable[[Stage], stream.Delivery]
    duration: float


_SUITE: dict[str, _Picture | _Timing] = {
    "lamp_on": _Picture(light.lamp_on, 6),
    "lamp_off": _Picture(light.lamp_off, 6),
    "exposure": _Picture(camera.exposure, 8),
    "white_balance": _Picture(camera.white_balance, 8),
    "cloud": _Picture(light.cloud, 8),
    "sun_patch": _Picture(light.sun_patch, 12),
    "infrared_on": _Picture(partial(camera.infrared, before=False), 1, shows_after=True),
    "infrared_off": _Picture(partial(camera.infrared, before=True), 1, shows_before=True),
    "night_noise": _Picture(camera.night_noise, 10),
    "insect": _Picture(airborne.insect, 6),
    "rain": _Picture(airborne.rain, 10),
    "snow": _Picture(airborne.snow, 10),
    "web": _Picture(swaying.web, 10, shows_before=True, shows_after=True),
    "water": _Picture(swaying.water, 10, shows_before=True, shows_after=True),
    "foliage": _Picture(swaying.foliage, 10, shows_before=True, shows_after=True),
    "shake": _Picture(movement.shake, 8),
    "knock": _Picture(movement.knock, 0.6, shows_after=True),
    "grey_frames": _Picture(stream.grey_frames, 6),
    "torn_frames": _Picture(stream.torn_frames, 6),
    "dropped_frames": _Timing(stream.dropped_frames, 8),
    "repeated_frames": _Timing(stream.repeated_frames, 8),
    "uneven_timing": _Timing(stream.uneven_timing, 8),
}
DISTURBANCES = tuple(_SUITE)


def disturb(
    frames: Footage,
    name: str,
    strength: float = 0.5,
    seed: int = 0,
    start: float = 0.0,
    duration: float | None = None,
    *,
    bits: int | None = None,
) -> Iterator[Shot]:
    """Lays one of `DISTURBANCES` over (t, frame, truth), lazily. Its arrays may be passed on, but never change.

    Args:
        strength: 0 changes nothing, 0.5 is typical, and 1 is severe but real.
        start: In seconds, on the footage's clock.
        duration: In seconds. Each disturbance has its own default.
        bits: Depth of a uint16 sensor, which says where highlights clip. By default the first frame shows it.
    """
    if name not in _SUITE:
        raise ValueError(f"unknown disturbance {name!r}: choose from {', '.join(DISTURBANCES)}")
    kind = _SUITE[name]
    seconds = kind.duration if duration is None else duration
    for valid, rule in (
        (0 <= strength <= 1, f"strength must be from 0 to 1, not {strength}"),
        (math.isfinite(start), f"start must be finite, not {start}"),
        (0 < seconds < math.inf, f"duration must be positive and finite, not {seconds}"),
    ):
        if not valid:
            raise ValueError(f"a disturbance's {rule}")

    def shots() -> Iterator[Shot]:
        deliver = None
        for shot in frames:
            if deliver is None:
                rng = np.random.default_rng([seed, zlib.crc32(name.encode())])
                deliver = _delivery(kind, Stage(Sensor(shot[1], bits), strength, seconds, rng))
            if arrived := deliver(round(shot[0] - start, 9), shot):
                yield arrived

    return shots() if strength else iter(frames)


def _delivery(kind: _Picture | _Timing, stage: Stage) -> stream.Delivery:
    if isinstance(kind, _Timing):
        fault = kind.build(stage)
        return lambda t, shot: fault(t, shot) if 0 <= t < stage.duration else shot
    effect = kind.build(stage)
    first = -math.inf if kind.shows_before else 0
    last = math.inf if kind.shows_after else stage.duration

    def deliver(t: float, shot: Shot) -> Shot:
        if not first <= t < last:
            return shot
        levels, truth = effect(t, stage.sensor.levels(shot[1]), shot[2])
        return shot[0], stage.sensor.digitise(levels), truth

    return deliver
