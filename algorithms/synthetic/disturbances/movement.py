"""A camera that moves, and takes the truth with it."""

import math
from collections.abc import Callable

import cv2
import numpy as np

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.disturbances.stage import Effect, Stage, floats

_SHUTTER = 1 / 50
_DEGREES_PER_HEIGHT = 25  # Of roll, for each picture height of shift.


def shake(stage: Stage) -> Effect:
    axes = [stage.wobble(0.8, 6) for _ in range(3)]
    gust, reach = stage.wobble(0.1, 0.4), stage.scale(0.008, 0.028)
    return _view(stage, lambda t: floats([a(t) * reach * stage.envelope(t, 0.3) * (1 + 0.4 * gust(t)) for a in axes]))


def knock(stage: Stage) -> Effect:
    """The mount rings for the duration, and comes to rest somewhere else."""
    heading, ringing = stage.rng.uniform(0, 2 * math.pi), 2 * math.pi * stage.rng.uniform(4, 7)
    rest = stage.scale(0.03, 0.1) * floats([math.cos(heading), math.sin(heading), stage.rng.uniform(-1, 1)])
    return _view(stage, lambda t: rest * (1 - max(1 - t / stage.duration, 0) ** 3 * math.cos(ringing * t)))


def _view(stage: Stage, pose: Callable[[float], Floats]) -> Effect:
    """`pose` gives the shift across and down, and the roll. What comes into view mirrors the picture's edge."""
    width, height = size = stage.sensor.size

    def effect(t: float, light: Floats, truth: Mask) -> tuple[Floats, Mask]:
        now = pose(t)
        move = cv2.getRotationMatrix2D(((width - 1) / 2, (height - 1) / 2), float(now[2]) * _DEGREES_PER_HEIGHT, 1)
        move[:, 2] = move[:, 2] + now[:2] * height
        moved = cv2.warpAffine(light, move, size, borderMode=cv2.BORDER_REFLECT)
        sweep = (pose(t + _SHUTTER / 2) - pose(t - _SHUTTER / 2))[:2] * height
        if np.abs(sweep).max() > 0.3:
            moved = cv2.filter2D(moved, -1, _streak(sweep))
        labels = cv2.warpAffine(truth, move, size, flags=cv2.INTER_NEAREST, borderMode=cv2.BORDER_REFLECT)
        return floats(moved).reshape(light.shape), np.asarray(labels, np.uint8)

    return effect


def _streak(sweep: Floats) -> Floats:
    """The path of a point while the shutter is open, as a kernel."""
    path = np.linspace(-0.5, 0.5, 32)[:, None]
    across, down = (
        np.maximum(1 - np.abs(np.arange(-(reach := math.ceil(abs(length) / 2)), reach + 1) - path * length), 0)
        for length in sweep
    )
    return floats(down.T @ across / len(path))
