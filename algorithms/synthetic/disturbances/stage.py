"""What disturbances are built from. Lengths are in picture heights, and times in seconds since the start."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import cv2
import numpy as np
from numpy.typing import ArrayLike

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.footage import Sensor
from algorithms.synthetic.spectra import Material, band_responses

type Effect = Callable[[float, Floats, Mask], tuple[Floats, Mask]]
"""From the time, (H, W, bands) levels that it may overwrite and a truth that it may not, to new levels and truth."""

GAMMA = 2.2
SUBPIXEL_BITS = 4


@dataclass(frozen=True)
class Stage:
    """What is drawn from `rng` does not depend on the size, until the first frame."""

    sensor: Sensor
    strength: float
    duration: float
    rng: np.random.Generator

    @property
    def aspect(self) -> float:
        return self.sensor.width / self.sensor.height

    def scale(self, typical: float, severe: float) -> float:
        """0 at no strength, `typical` at a half and `severe` at full strength."""
        return float(np.interp(self.strength, (0, 0.5, 1), (0, typical, severe)))

    def envelope(self, t: float, ramp: float) -> float:
        """Rises smoothly from 0 to 1 over `ramp` seconds, and has fallen again by the end."""
        x = min(max(min(t, self.duration - t) / min(ramp, self.duration / 2), 0), 1)
        return x * x * (3 - 2 * x)

    def grid(self) -> tuple[Floats, Floats]:
        """x and y of every pixel."""
        y, x = (np.indices((self.sensor.height, self.sensor.width), np.float32) + 0.5) / self.sensor.height
        return x, y

    def place(self, margin: float = 0.2) -> tuple[float, float]:
        return self.aspect * self.rng.uniform(margin, 1 - margin), self.rng.uniform(margin, 1 - margin)

    def points(self, places: ArrayLike) -> np.ndarray[tuple[int, ...], np.dtype[np.int32]]:
        """For OpenCV's drawing, with `SUBPIXEL_BITS`."""
        return np.asarray(np.asarray(places) * (self.sensor.height << SUBPIXEL_BITS), np.int32)

    def blank(self) -> Mask:
        return np.zeros((self.sensor.height, self.sensor.width), np.uint8)

    def field(self, cells: int) -> Floats:
        """Smooth (H, W) noise of about unit deviation, with `cells` bumps from top to bottom."""
        return self.enlarge(self.rng.standard_normal((cells, cells * 4 // 3), np.float32), cv2.INTER_CUBIC)

    def enlarge(self, coarse: Floats, interpolation: int = cv2.INTER_LINEAR) -> Floats:
        return floats(cv2.resize(coarse, self.sensor.size, interpolation=interpolation))

    def blur(self, plane: ArrayLike, sigma: float) -> Floats:
        return floats(cv2.GaussianBlur(floats(plane), (0, 0), max(sigma * self.sensor.height, 0.3)))

    def colour(self, material: Material) -> Floats:
        return floats(material) @ band_responses(self.sensor.bands)

    def spread(self, plane: Floats) -> Floats:
        """(H, W) to (H, W, bands). Broadcasting over a short last axis is several times slower."""
        return floats(cv2.merge([plane] * self.sensor.bands)).reshape(*plane.shape, -1)

    def veil(self, light: Floats, cover: Floats, level: float) -> Floats:
        """Lays something colourless over the share `cover` of each pixel."""
        light += self.spread(cover) * (level - light)
        return light

    def wobble(self, slowest: float, fastest: float) -> Callable[[float], float]:
        """An irregular signal of unit amplitude, between two frequencies in hertz."""
        rates, phases = 2 * math.pi * self.rng.uniform(slowest, fastest, 4), self.rng.uniform(0, 2 * math.pi, 4)
        return lambda t: float(np.sin(rates * t + phases).sum()) / 2


class Episodes:
    """Brief spells, the first at time 0. One that falls between two frames shows in the later, at any frame rate."""

    def __init__(self, stage: Stage, every: float, length: float) -> None:
        self._every, self._length = every, length
        self._rng = np.random.default_rng(stage.rng.integers(2**32))
        self._next, self._until = 0.0, -math.inf
        self.number = -1

    def active(self, t: float) -> bool:
        """Call once for each frame, in order."""
        began = t >= self._next
        while t >= self._next:
            self.number += 1
            self._until = self._next + self._length * self._rng.uniform(0.6, 1)
            self._next = self._until + self._every * self._rng.uniform(0.5, 1.5)
        return began or t < self._until


class Grain:
    """Unit noise for each frame, as a window of one long draw. Half of its power is in clumps, as after a codec."""

    def __init__(self, stage: Stage, bands: int) -> None:
        self._rng = np.random.default_rng(stage.rng.integers(2**32))
        self._height, self._width = stage.sensor.height, stage.sensor.width
        shape = (self._height + 128, self._width + 128, bands)
        clumps = stage.blur(self._rng.standard_normal(shape, np.float32), 0.005).reshape(shape)
        fine = 0.8 * self._rng.standard_normal((*shape[:2], 1), np.float32)
        fine = fine + 0.6 * self._rng.standard_normal(shape, np.float32)
        self._noise = floats((fine + clumps / clumps.std()) / math.sqrt(2))

    def draw(self) -> Floats:
        top, left = self._rng.integers(128, size=2)
        return self._noise[top : top + self._height, left : left + self._width]


def floats(values: ArrayLike) -> Floats:
    return np.asarray(values, np.float32)
