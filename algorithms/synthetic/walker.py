"""Who is in a scene, and where they are at each moment."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from algorithms.synthetic.spectra import Material

_STRIDE = 0.8  # Body heights covered by two steps.
_SETTLE_SECONDS = 0.3  # Limbs come to rest over this time.


class Waypoint(NamedTuple):
    """Where the feet are at `t` seconds: (0, 0) is the top left of the picture and (1, 1) the bottom right."""

    t: float
    x: float
    y: float


class Outfit(NamedTuple):
    jacket: Material = (44, 48, 190, 170)
    trousers: Material = (98, 62, 40, 90)
    skin: Material = (122, 152, 204, 190)
    hair: Material = (28, 36, 52, 70)
    shoes: Material = (34, 32, 32, 40)


class Pose(NamedTuple):
    x: float
    y: float
    phase: float
    """Radians through the cycle of two steps."""
    swing: float
    """0 when standing, 1 in full stride."""
    facing: int
    """1 to the right, -1 to the left."""


@dataclass(frozen=True)
class Walker:
    """A person who is present from the first waypoint to the last. Repeat a place to stand there.

    Attributes:
        path: (t, x, y) waypoints, in order of time. Places outside 0 to 1 are out of view.
        height: As a share of the picture's height.
        spectrum: One level from 0 to 255 per band, in place of the outfit. None hides the walker in that band.
    """

    path: Sequence[tuple[float, float, float]]
    height: float = 0.4
    outfit: Outfit = Outfit()  # noqa: RUF009 - a named tuple is immutable
    spectrum: Sequence[float | None] | None = None

    def __post_init__(self) -> None:
        if len(self.path) < 2 or any(a[0] >= b[0] for a, b in pairwise(self.path)):
            raise ValueError("a walker's path needs two or more waypoints with increasing times")
        if not self.height > 0:
            raise ValueError(f"a walker's height must be positive, not {self.height}")

    @classmethod
    def crossing(cls, start: float, end: float, y: float = 0.85, height: float = 0.4) -> Walker:
        """Someone who steps into view on the left at `start` seconds, and has left on the right at `end`."""
        margin = height / 4
        return cls([(start, -margin, y), (end, 1 + margin, y)], height)

    def pose(self, t: float, aspect: float) -> Pose | None:
        """None while absent. `aspect` is the picture's width over its height."""
        if not self.path[0][0] <= t <= self.path[-1][0]:
            return None
        times, xs, ys = np.array(self.path, float).T
        # The gait follows the distance covered, so that feet do not slide at any speed.
        strides = np.cumsum([0, *np.hypot(np.diff(xs) * aspect, np.diff(ys))]) / (_STRIDE * self.height)
        before, now, after = np.interp([t - _SETTLE_SECONDS / 2, t, t + _SETTLE_SECONDS / 2], times, strides)
        moves = [step for start, step in zip(times, np.diff(xs), strict=False) if start <= t and step]
        return Pose(
            x=float(np.interp(t, times, xs)),
            y=float(np.interp(t, times, ys)),
            phase=2 * math.pi * now,
            swing=min(2 * (after - before) / _SETTLE_SECONDS, 1.0),
            facing=-1 if moves and moves[-1] < 0 else 1,
        )
