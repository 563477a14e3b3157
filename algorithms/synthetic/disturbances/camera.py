"""What a camera does to its own picture."""

import math

import numpy as np

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.disturbances.stage import Effect, Grain, Stage, floats
from algorithms.synthetic.spectra import band_responses

_CONTROL_STEP = 0.2  # Seconds between a control loop's corrections.


def exposure(stage: Stage) -> Effect:
    return _hunting(stage, stage.colour((1, 1, 1, 1)) * stage.scale(0.25, 0.6))


def white_balance(stage: Stage) -> Effect:
    return _hunting(stage, stage.colour((-1, stage.rng.uniform(-0.3, 0.3), 1, 0.5)) * stage.scale(0.12, 0.3))


def night_noise(stage: Stage) -> Effect:
    """A dim picture with shot noise, read noise and flickering rows."""
    grain, sigma, dim = Grain(stage, stage.sensor.bands), stage.scale(9, 20), stage.scale(0.35, 0.6)

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        night = stage.envelope(t, 2)
        light *= 1 - dim * night
        noise = light * (0.75 / 80)
        noise += 0.25
        np.sqrt(noise, out=noise)
        noise *= grain.draw()
        noise += 0.15 * stage.rng.standard_normal((len(light), 1, 1), np.float32)
        noise *= sigma * night
        light += noise
        return light, truth

    return effect


def infrared(stage: Stage, *, before: bool) -> Effect:
    """The night view, `before` the start or from it on. The exposure overshoots at the switch, then settles."""
    rng, bands = stage.rng, stage.sensor.bands
    x, y = stage.grid()
    across, down = stage.place(0.4)
    hot_spot = np.exp(-((x - across) ** 2 + (y - down) ** 2) / 0.12)
    corners = ((x - stage.aspect / 2) ** 2 + (y - 0.5) ** 2) / (stage.aspect**2 + 1) * 4
    beam = floats((1 + stage.scale(0.4, 0.9) * hot_spot) * (1 - stage.scale(0.5, 0.75) * corners))
    # Colour stands in for material: brightness, greenness, and a seeded direction of hue for the dyes.
    hue = rng.uniform(0, 2 * math.pi)
    probes = [
        (0.15, 0.3, 0.35, 0.2),
        (-0.4, 1, -0.6, 0),
        (math.cos(hue), -math.cos(hue) - math.sin(hue), math.sin(hue), 0),
    ]
    mix = floats(floats(probes) @ np.linalg.pinv(band_responses(bands)).T)
    mix[0] /= mix[0].sum()
    mix[1:] -= mix[1:].mean(axis=1, keepdims=True)
    phase, change, overshoot = rng.uniform(0, 2 * math.pi), stage.scale(0.7, 1), stage.scale(0.5, 0.9)
    grain, sigma = Grain(stage, 1), stage.scale(3, 6)

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        if (t < 0) == before:
            grey, green, dye = (mix @ light.reshape(-1, bands).T).reshape(3, *beam.shape)
            per_level = 1 / (grey + 30)
            foliage = (7 * green * per_level - 0.3).clip(0, 1)
            fabric = np.square(np.sin(3 * dye * per_level))
            tone = 22 * np.sin(grey / 36 + phase) + 0.25 * (110 - grey)
            grey += change * (tone + np.maximum(foliage, 0.7 * fabric) * (25 + grey * (1.3 - grey / 180)))
            light = stage.spread(grey * beam + sigma * grain.draw()[:, :, 0])
        if 0 <= t < stage.duration:
            light *= math.exp((-1 if before else 1) * overshoot * (1 - t / stage.duration) ** 3)
        return light, truth

    return effect


def _hunting(stage: Stage, swing: Floats) -> Effect:
    """A control loop that overshoots in steps. `swing` is the logarithm of each band's largest gain."""
    rate = 2 * math.pi * stage.rng.uniform(0.3, 0.7) * stage.rng.choice([-1, 1])
    unrest = stage.wobble(0.1, 0.4)

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        step = (math.floor(t / _CONTROL_STEP + 1e-6) + 1) * _CONTROL_STEP
        error = math.sin(rate * step) * (0.8 + 0.2 * unrest(step)) * stage.envelope(step, 0.4)
        light *= np.tile(np.exp(swing * error), (stage.sensor.width, 1))
        return light, truth

    return effect
