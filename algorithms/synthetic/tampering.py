"""Seeded attacks on a camera, and harmless losses of the view that resemble them, to lay over any footage."""

import math
from collections.abc import Callable, Iterator

import cv2
import numpy as np

from algorithms.arrays import Floats
from algorithms.synthetic.disturbances.stage import Grain, Stage, floats
from algorithms.synthetic.footage import Footage, Sensor, Shot

type _Change = Callable[[Floats, float], Floats]
"""From (H, W, bands) levels and the progress, from 0 to 1, to new levels."""


def _cover(stage: Stage, surface: Floats, reach: float = 2.0) -> _Change:
    """Something out of focus slides in from the left, up to `reach` picture widths."""
    edge = stage.grid()[0] / stage.aspect + 0.03 * stage.field(4)

    def change(light: Floats, progress: float) -> Floats:
        cover = stage.spread(((min(reach, 1.2) * progress - edge) * 12).clip(0, 1))
        return light + cover * (surface - light)

    return change


def _hand(stage: Stage) -> _Change:
    fingers = 1 + 0.3 * np.sin(18 * stage.grid()[1] + stage.field(3))
    return _cover(stage, floats(45 * fingers[:, :, None] * stage.colour((0.4, 0.6, 1.4, 1.6))), reach=1.05)


def _tape(stage: Stage) -> _Change:
    return _cover(stage, stage.spread(6 + stage.field(3)))


def _cloth(stage: Stage) -> _Change:
    return _cover(stage, stage.spread(90 + 14 * stage.field(4) + 2 * stage.field(40)))


def _spray(stage: Stage) -> _Change:
    thickness, paint = np.exp(0.3 * stage.field(14)), stage.spread(70 + 6 * stage.field(8))

    def change(light: Floats, progress: float) -> Floats:
        return paint + stage.spread(floats(np.exp(-6 * progress * thickness))) * (light - paint)

    return change


def _torch(stage: Stage) -> _Change:
    (x, y), (across, down) = stage.grid(), stage.place(0.35)
    glare = stage.spread(floats(150 + 900 * np.exp(-((x - across) ** 2 + (y - down) ** 2) / 0.3)))
    return lambda light, progress: light * (1 - 0.8 * progress) + progress * glare


def _turned(stage: Stage) -> _Change:
    across, down = stage.rng.uniform(0.25, 0.45, 2) * stage.rng.choice([-1, 1], 2) * stage.sensor.size
    return lambda light, progress: np.roll(light, (round(down * progress), round(across * progress)), (0, 1))


def _defocus(stage: Stage) -> _Change:
    return lambda light, progress: stage.blur(light, 0.025 * progress).reshape(light.shape)


def _fog(stage: Stage) -> _Change:
    depth = 6 - 3 * stage.grid()[1]
    return lambda light, progress: stage.veil(light, floats(1 - np.exp(-progress * depth)), 170)


def _dimming(remaining: float) -> Callable[[Stage], _Change]:
    return lambda _: lambda light, progress: light * (1 - progress * (1 - remaining))


def _close_person(stage: Stage) -> _Change:
    x, y = stage.grid()
    body = stage.spread(floats(((x / stage.aspect - 0.5) / 0.38) ** 2 + (y - 0.9) ** 2 < 1))
    coat = stage.spread(70 + 15 * stage.field(9))

    def change(light: Floats, progress: float) -> Floats:
        step = np.array([[1, 0, (progress - 1) * stage.sensor.width], [0, 1, 0]], np.float64)
        return light + floats(cv2.warpAffine(body, step, stage.sensor.size)).reshape(light.shape) * (coat - light)

    return change


# With the seconds that each takes to set in.
_CASES: dict[str, tuple[Callable[[Stage], _Change], float]] = {
    "hand": (_hand, 0.3),
    "tape": (_tape, 1),
    "cloth": (_cloth, 0.5),
    "spray": (_spray, 2),
    "torch": (_torch, 0.2),
    "turned": (_turned, 0.5),
    "defocus": (_defocus, 1),
    "nightfall": (_dimming(0), 30),
    "lights_out": (_dimming(0.08), 0.01),
    "fog": (_fog, 30),
    "close_person": (_close_person, 1),
}
HARMLESS = ("nightfall", "lights_out", "fog", "close_person")
ATTACKS = tuple(name for name in _CASES if name not in HARMLESS)


def obscure(frames: Footage, name: str, seed: int = 0, start: float = 0.0, end: float = math.inf) -> Iterator[Shot]:
    """One of `ATTACKS` or `HARMLESS` sets in from `start`, and is gone at `end`. The truth is left as it is."""
    if name not in _CASES:
        raise ValueError(f"unknown case {name!r}: choose from {', '.join(_CASES)}")
    build, onset = _CASES[name]
    stage = None
    for t, frame, truth in frames:
        if not start <= t < end:
            yield t, frame, truth
            continue
        if stage is None:
            stage = Stage(Sensor(frame), 1, onset, np.random.default_rng(seed))
            change, grain = build(stage), Grain(stage, stage.sensor.bands)
        light = change(stage.sensor.levels(frame), min((t - start) / onset, 1))
        yield t, stage.sensor.digitise(floats(light + 1.5 * grain.draw())), truth
