"""Things that fly through the view. Those near the lens are larger, faster and out of focus."""

import math

import cv2
import numpy as np

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.disturbances.stage import SUBPIXEL_BITS, Effect, Episodes, Stage, floats

_SHUTTER = 1 / 50
_RAIN = ((500, 1.8, 0.003, 0.22), (90, 3.2, 0.005, 0.35), (8, 6.0, 0.012, 0.35))
_SNOW = ((350, 0.12, 0.005, 0.6), (70, 0.3, 0.011, 0.85), (6, 0.8, 0.035, 0.55))


def rain(stage: Stage) -> Effect:
    return _precipitation(stage, _RAIN, flutter=0.0)


def snow(stage: Stage) -> Effect:
    return _precipitation(stage, _SNOW, flutter=0.08)


def insect(stage: Stage) -> Effect:
    """A blurred, overexposed body with fainter wings, in a frame or two at a time."""
    visits, (x, y) = Episodes(stage, every=1.5, length=0.08), stage.grid()
    seed, radius = int(stage.rng.integers(2**32)), stage.scale(0.07, 0.17)
    arrivals: dict[int, float] = {}

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        if not visits.active(t):
            return light, truth
        across, down, turn, size = np.random.default_rng([seed, visits.number]).random(4).tolist()
        cos, sin = math.cos(2 * math.pi * turn), math.sin(2 * math.pi * turn)
        right, below = x - stage.aspect * (0.2 + 0.6 * across), y - (0.2 + 0.6 * down)
        flown, unit = 4 * (t - arrivals.setdefault(visits.number, t)), radius * (0.7 + 0.6 * size)
        ahead, aside = (right * cos + below * sin - flown) / unit, (below * cos - right * sin) / unit
        body = 1.5 * np.exp(-np.minimum(np.square(ahead / 1.8) + np.square(aside / 0.7), 30))
        wings = np.exp(-np.minimum(np.square(ahead / 1.5) + np.square(aside / 1.4), 30)) * np.square(
            np.cos(2.5 * ahead)
        )
        return stage.veil(light, floats(np.minimum(body + 0.5 * wings, 1)), 260), truth

    return effect


def _precipitation(stage: Stage, layers: tuple[tuple[int, float, float, float], ...], flutter: float) -> Effect:
    """`layers` run from far to near: the typical number in view, speed, width and opacity."""
    slant, gust, haze = stage.rng.uniform(-0.35, 0.35), stage.wobble(0.05, 0.3), stage.scale(0.05, 0.15)
    swarms = [stage.rng.random((5, math.ceil(count * stage.scale(1, 3)))) for count, *_ in layers]
    height = stage.sensor.height

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        amount, canvas = stage.envelope(t, 1.5), stage.blank()
        for (_, speed, width, opacity), swarm in zip(layers, swarms, strict=True):
            left, top, pace, phase, stride = swarm[:, : math.ceil(swarm.shape[1] * amount)]
            fall = speed * (0.7 + 0.6 * pace)
            laps, down = np.divmod(top * 1.3 + fall * t, 1.3)
            sway = 0.15 * speed * gust(t) * flutter * 10 + flutter * speed * np.sin((2 + 3 * pace) * t + 7 * phase)
            # Each lap starts somewhere new, so that no track repeats for a model to learn.
            across = (left + laps * stride + (slant * down + sway) / stage.aspect) % 1 * (stage.aspect + 0.1) - 0.05
            head = np.column_stack([across, down - 0.15])
            streaks = stage.points(np.stack([head, head + np.outer(fall * _SHUTTER, (slant, 1))], axis=1))
            thickness = max(round(width * height), 1)
            level = 255 * min(opacity * width * height / thickness, 1)
            cv2.polylines(canvas, list(streaks), False, [level], thickness, cv2.LINE_8, SUBPIXEL_BITS)
        return stage.veil(light, stage.blur(canvas, 0.003) * ((1 - haze) / 255) + haze * amount, 235), truth

    return effect
