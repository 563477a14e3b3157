"""Lamps, sun and cloud. Light adds up linearly, and the picture holds its power of 1 / `GAMMA`."""

import cv2
import numpy as np

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.disturbances.stage import GAMMA, SUBPIXEL_BITS, Effect, Stage, floats

_BULBS = ((0.3, 0.75, 1.4, 1.8), (0.55, 0.9, 1.25, 0.3), (1.25, 1.0, 0.8, 0.1))  # Tungsten, warm and cold LED.
_SUN = (0.6, 0.98, 1.25, 1.3)


def lamp_on(stage: Stage) -> Effect:
    gain = _lamp_gain(stage)
    return lambda _, light, truth: (light * gain, truth)


def lamp_off(stage: Stage) -> Effect:
    gain = np.reciprocal(_lamp_gain(stage))
    return lambda _, light, truth: (light * gain, truth)


def sun_patch(stage: Stage) -> Effect:
    """Four panes of a window, slanted, and creeping as the sun moves."""
    rng, panes = stage.rng, stage.blank()
    centre, drift = stage.place(0.3), rng.normal(0, 0.0006, 2) * stage.sensor.height
    sides = (0.12 + 0.16 * stage.strength) * np.array([[1.2, rng.uniform(-0.3, 0.3)], [rng.uniform(-0.8, 0.8), 0.9]])
    for corner in ((-1, -1), (-1, 0), (0, -1), (0, 0)):
        outline = (0.92 * np.array([(0, 0), (1, 0), (1, 1), (0, 1)]) + corner) @ sides + centre
        cv2.fillConvexPoly(panes, stage.points(outline), [255], cv2.LINE_AA, SUBPIXEL_BITS)
    beam = stage.blur(panes, 0.003) / 255
    sunlight = stage.scale(2.5, 7) * (beam * (1 + 0.08 * stage.field(5)) + 0.05 * stage.blur(beam, 0.12))
    extra = floats((1 + sunlight[:, :, None] * stage.colour(_SUN)) ** (1 / GAMMA) - 1)
    fade = 4 - 3 * stage.strength

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        shift = np.column_stack([np.eye(2), drift * t])
        gain = floats(cv2.warpAffine(extra, shift, stage.sensor.size, borderMode=cv2.BORDER_REPLICATE))
        gain *= stage.envelope(t, fade)
        gain += 1
        light *= gain.reshape(light.shape)
        return light, truth

    return effect


def cloud(stage: Stage) -> Effect:
    """A ragged shadow crosses the picture. What remains in it is skylight, which is blue."""
    x, y = stage.grid()
    heading = stage.rng.uniform(0, 2 * np.pi)
    along = floats(x * np.cos(heading) + y * np.sin(heading) + 0.1 * stage.field(4) + 0.03 * stage.field(12))
    along -= along.min()
    softness, length = 0.4 - 0.28 * stage.strength, 1.6
    journey = float(along.max()) + length
    # Surfaces that face the sun lose the most.
    loss = stage.scale(0.3, 0.52) * (1 + 0.12 * stage.field(7)[:, :, None]) * stage.colour((0.82, 1.0, 1.1, 1.15))

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        inside = ((length / 2 - np.abs(journey * t / stage.duration - length / 2 - along)) / softness).clip(0, 1)
        shade = stage.spread(inside * inside * (3 - 2 * inside))
        shade *= loss
        shade *= light
        light -= shade
        return light, truth

    return effect


def _lamp_gain(stage: Stage) -> Floats:
    """Direct light that falls off with distance and is blocked by furniture, and some that the walls return."""
    x, y = stage.grid()
    across, down = stage.place(0.1)
    direct = (1 + ((x - across) ** 2 + (y - down) ** 2) / stage.rng.uniform(0.35, 0.6) ** 2) ** -1.5
    unblocked = (6 * stage.field(5) + 5).clip(0.25, 1)
    lamp = stage.scale(3.5, 12) * (direct * unblocked * np.exp(0.15 * stage.field(10)) + 0.1)
    return floats((1 + lamp[:, :, None] * stage.colour(_BULBS[stage.rng.integers(len(_BULBS))])) ** (1 / GAMMA))
