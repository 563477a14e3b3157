"""Scenery that is in view throughout, stirs a little at all times, and is blown about for the duration."""

import math

import cv2
import numpy as np

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.disturbances.stage import SUBPIXEL_BITS, Effect, Stage, floats

_CALM = 0.1


def web(stage: Stage) -> Effect:
    """Threads across the lens, out of focus, that glint as they turn."""
    rng = stage.rng
    hub, angles = np.array(stage.place(0.15)), np.sort(rng.uniform(0, 2 * math.pi, 7))
    spokes = np.column_stack([np.cos(angles), np.sin(angles)])
    threads = [np.outer(np.linspace(0, 1.6, 9), spoke) for spoke in spokes]
    threads += [spokes * radius * rng.uniform(0.85, 1.15, (7, 1)) for radius in (0.1, 0.2, 0.32)]
    slack = [np.exp(-np.square(thread).sum(axis=1, keepdims=True)) for thread in threads]
    across, down, reach = stage.wobble(0.4, 2), stage.wobble(0.4, 2), stage.scale(0.03, 0.08)
    glints = rng.uniform(0, 2 * math.pi, len(threads))
    thickness, opacity = max(round(stage.sensor.height / 100), 1), stage.scale(150, 255)

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        push, canvas = _wind(stage, t) * np.array([across(t), down(t)]), stage.blank()
        for thread, give, glint in zip(threads, slack, glints, strict=True):
            points = stage.points(hub + thread + reach * give * push)
            level = opacity * (0.65 + 0.35 * math.sin(glint + 2 * push[0]))
            cv2.polylines(canvas, [points], False, [level], thickness, cv2.LINE_8, SUBPIXEL_BITS)
        return stage.veil(light, floats(stage.blur(canvas, 0.006) / 255), 250), truth

    return effect


def foliage(stage: Stage) -> Effect:
    """A bough in an upper corner. It sways as one, while each leaf flutters and turns its paler side."""
    rng, count = stage.rng, 220
    root = np.array([stage.aspect * rng.integers(2), 0.05])
    twigs = rng.uniform((-0.65, -0.05), (0.65, 0.42), (22, 2))
    twigs[:, 0] = np.abs(twigs[:, 0]) * (-1 if root[0] else 1)
    offsets = np.repeat(twigs, 10, axis=0) + rng.normal(0, 0.04, (count, 2))
    lever = np.hypot(*offsets.T)
    rates, phases, headings = rng.uniform((5, 0, 0), (18, 7, 7), (count, 3)).T
    sway, reach = stage.wobble(0.3, 1.2), stage.scale(0.05, 0.13)
    leaf = np.tile(stage.colour((52, 112, 70, 180)) / 128, (stage.sensor.width, 1))
    outline = 0.026 * np.array([-1, -0.4 + 0.5j, 0.4 + 0.45j, 1.1, 0.4 - 0.45j, -0.4 - 0.5j])

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        wind, canvas = _wind(stage, t), stage.blank()
        turn = wind * stage.scale(0.6, 1.2) * np.sin(rates * t + phases)
        bend = wind * reach * lever * (sway(t) * (1 + 0.6j) + 0.35 * np.exp(1j * (3 * t + 9 * offsets[:, 0])))
        shapes = ((root + offsets) @ (1, 1j) + bend)[:, None] + np.exp(1j * (headings + turn))[:, None] * outline
        tones = (135 + 75 * np.sin(phases + 1.5 * turn)).tolist()
        for points, tone in zip(stage.points(np.stack([shapes.real, shapes.imag], axis=2)), tones, strict=True):
            cv2.fillConvexPoly(canvas, points, [tone], cv2.LINE_8, SUBPIXEL_BITS)
        canvas[truth == 255] = 0
        rows = np.s_[: math.ceil(0.7 * len(light))]
        light[rows] *= stage.spread(stage.blur(canvas[rows] == 0, 0.002))
        light[rows] += stage.spread(stage.blur(canvas[rows], 0.002)) * leaf
        return light, truth

    return effect


def water(stage: Stage) -> Effect:
    """The lowest part of the picture mirrors what is above it, through travelling waves that glitter."""
    shore = int(stage.sensor.height * stage.rng.uniform(0.6, 0.7))
    columns, rows = (plane[shore:] * stage.sensor.height - 0.5 for plane in stage.grid())
    x, y = (plane[shore:] for plane in stage.grid())
    depth = 1 / (y - 0.3)
    numbers, headings = stage.rng.uniform(25, 90, 6), stage.rng.normal(0, 0.7, 6)
    bends = 1.5 * stage.field(9)[shore:]
    phases = floats(
        [
            k * depth * ((x - 0.6) * np.sin(a) * 0.5 + np.cos(a) * 0.6) + bends * a * 2
            for k, a in zip(numbers, headings, strict=True)
        ]
    )
    waves = np.concatenate([np.sin(phases), np.cos(phases)]).reshape(12, -1) / math.sqrt(3)
    rates = 0.9 * np.sqrt(numbers)  # In deep water, frequency grows as the root of the wave number.
    murk = np.tile(stage.colour((62, 52, 36, 8)), (stage.sensor.width, 1))

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        swell = _wind(stage, t) * stage.scale(1, 1.8)
        slope = (floats(swell * np.concatenate([np.cos(rates * t), np.sin(rates * t)])) @ waves).reshape(x.shape)
        bent = slope * (0.015 * stage.sensor.height)
        mirrored = cv2.remap(
            light, columns + bent / 2, 2 * shore - rows + bent, cv2.INTER_LINEAR, None, cv2.BORDER_REFLECT
        )
        surface = 0.5 * floats(mirrored).reshape(*x.shape, -1) + murk
        surface += stage.spread(12 * slope + 110 * np.maximum(slope - 1.7, 0))
        in_front = np.nonzero(truth[shore:] == 255)
        surface[in_front] = light[shore:][in_front]
        light[shore:] = surface
        return light, truth

    return effect


def _wind(stage: Stage, t: float) -> float:
    return _CALM + (1 - _CALM) * stage.envelope(t, 1)
