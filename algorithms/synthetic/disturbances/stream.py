"""Faults of a bad connection: in the picture, and in the timing."""

import math
from collections.abc import Callable

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.disturbances.stage import Effect, Episodes, Stage
from algorithms.synthetic.footage import Shot

type Delivery = Callable[[float, Shot], Shot | None]
"""From the time since the start and a shot, to what arrives in its place."""


def grey_frames(stage: Stage) -> Effect:
    """A decoder without its key frame shows mid-grey, and on it only what has changed since."""
    faults = Episodes(stage, every=2, length=stage.scale(0.15, 0.5))
    references: list[Floats] = []

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        if not faults.active(t):
            references.clear()
            return light, truth
        if not references:
            references.append(light)
        return 128 + light - references[0], truth

    return effect


def torn_frames(stage: Stage) -> Effect:
    """From some block on, the last good row is smeared downwards, or the rest is grey."""
    faults = Episodes(stage, every=1.5, length=stage.scale(0.15, 0.5))
    tears, (width, height) = stage.rng.random((64, 3)), stage.sensor.size

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        if faults.active(t):
            down, across, kind = tears[faults.number % len(tears)]
            block = math.ceil(height / 30)
            row = int(height * (1 - stage.scale(0.55, 0.95) * (0.5 + down / 2))) // block * block
            column = int(width * across) // block * block
            for top, part in ((min(row + block, height - 1), light[:, :column]), (row, light[:, column:])):
                part[top:] = part[top] if kind < 0.65 else 128
        return light, truth

    return effect


def dropped_frames(stage: Stage) -> Delivery:
    gaps = Episodes(stage, every=1, length=stage.scale(0.5, 2))
    return lambda t, shot: None if gaps.active(t) else shot


def repeated_frames(stage: Stage) -> Delivery:
    """The picture and its truth freeze while the clock runs on."""
    freezes = Episodes(stage, every=1, length=stage.scale(0.5, 2))
    held: Shot | None = None

    def deliver(t: float, shot: Shot) -> Shot:
        nonlocal held
        if not freezes.active(t) or held is None:
            held = shot
        return shot[0], held[1], held[2]

    return deliver


def uneven_timing(stage: Stage) -> Delivery:
    """Frames are held up, then arrive in a burst. They keep their order, and the delay is gone by the end."""
    stalls, longest = Episodes(stage, every=0.6, length=0), stage.scale(0.25, 1)
    latest, delays = -math.inf, stage.rng.uniform(0.4, 1, 64)

    def deliver(t: float, shot: Shot) -> Shot:
        nonlocal latest
        delay = longest * (delays[stalls.number % len(delays)] if stalls.active(t) else 0.1 * stage.rng.random())
        # Closing in on the end, and never reaching it, keeps the burst ahead of the undisturbed frames.
        left = stage.duration - t
        latest = max(shot[0] + min(delay, left / 2), latest + min(0.001, left / 100))
        return float(latest), shot[1], shot[2]

    return deliver
