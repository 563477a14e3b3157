"""The empty place: a brick house front, shrubs and a bench behind a paved yard."""

from itertools import pairwise

import cv2
import numpy as np
from numpy.typing import ArrayLike

from algorithms.arrays import Floats
from algorithms.synthetic.spectra import Material

# Drawn at one size and then scaled, so that a seed gives the same place at every resolution.
_WIDTH, _HEIGHT = 640, 480
_WALL_FOOT = 250
_HORIZON = 40

_BRICK: Material = (82, 104, 158, 160)
_MORTAR: Material = (138, 150, 164, 160)
_STONE: Material = (156, 164, 168, 150)
_JOINT: Material = (108, 116, 118, 115)
_PAINT: Material = (208, 216, 218, 200)
_GLASS: Material = (104, 84, 66, 35)
_SKY_IN_GLASS: Material = (150, 126, 102, 50)
_DOOR: Material = (78, 86, 44, 80)
_WOOD: Material = (62, 104, 140, 170)
_IRON: Material = (50, 48, 46, 40)
_LEAF: Material = (52, 112, 70, 180)


def courtyard(rng: np.random.Generator, size: tuple[int, int]) -> Floats:
    """(H, W, 4) reflectances, in the order of a `Material`."""
    canvas = _Canvas(rng)
    _wall(canvas)
    _paving(canvas)
    for left in (50, 190, 490):
        _window(canvas, left)
    _door(canvas, 345)
    canvas.shade_wall_foot()
    _bench(canvas, 175)
    for x, radius in ((15, 48), (85, 38), (470, 30), (560, 36), (625, 52)):
        _shrub(canvas, x, radius)
    canvas.weather()
    return np.asarray(cv2.resize(canvas.pixels, size, interpolation=cv2.INTER_AREA), np.float32)


class _Canvas:
    def __init__(self, rng: np.random.Generator) -> None:
        self.rng = rng
        self.pixels = np.zeros((_HEIGHT, _WIDTH, 4), np.float32)

    def polygon(self, corners: ArrayLike, material: Material, tone: float = 1.0) -> None:
        cv2.fillConvexPoly(self.pixels, np.rint(corners).astype(np.int32), [tone * value for value in material])

    def box(self, x: float, y: float, width: float, height: float, material: Material, tone: float = 1.0) -> None:
        self.polygon([(x, y), (x + width, y), (x + width, y + height), (x, y + height)], material, tone)

    def shade_wall_foot(self) -> None:
        self.pixels *= 1 - 0.3 * np.exp(-np.abs(np.arange(_HEIGHT) - _WALL_FOOT) / 14)[:, None, None]

    def weather(self) -> None:
        """Uneven light, stains and grain, then the softness of a lens."""
        for cell, strength in ((160, 0.05), (24, 0.025), (3, 0.03)):
            field = self.rng.normal(1, strength, (_HEIGHT // cell + 1, _WIDTH // cell + 1)).astype(np.float32)
            smooth = cv2.resize(field, (_WIDTH, _HEIGHT), interpolation=cv2.INTER_CUBIC)
            self.pixels *= np.asarray(smooth, np.float32)[:, :, None]
        cv2.GaussianBlur(self.pixels, (0, 0), 0.7, self.pixels)


def _wall(canvas: _Canvas) -> None:
    canvas.box(0, 0, _WIDTH, _WALL_FOOT, _MORTAR)
    for course, y in enumerate(range(0, _WALL_FOOT, 9)):
        for x in range(-12 * (course % 2), _WIDTH, 24):
            canvas.box(x, y, 22, 7, _BRICK, canvas.rng.normal(1, 0.08))
    canvas.box(0, _WALL_FOOT - 20, _WIDTH, 20, _STONE, 0.85)


def _paving(canvas: _Canvas) -> None:
    """Square slabs in perspective: a row at depth z lies 1/z below the horizon."""
    canvas.box(0, _WALL_FOOT, _WIDTH, _HEIGHT, _JOINT)
    for row, (far, near) in enumerate(pairwise(np.arange(1.0, 0.4, -0.05))):
        for left in np.arange(-8, 8) + row % 2 / 2:
            corners = ((left, far), (left + 0.96, far), (left + 0.96, near + 0.004), (left, near + 0.004))
            on_screen = [(_WIDTH / 2 + 46 * x / z, _HORIZON + (_WALL_FOOT - _HORIZON) / z) for x, z in corners]
            canvas.polygon(on_screen, _STONE, canvas.rng.normal(1, 0.04))


def _window(canvas: _Canvas, left: int) -> None:
    canvas.box(left - 6, 58, 102, 12, _STONE)
    canvas.box(left, 70, 90, 100, _PAINT)
    for x in (left + 5, left + 48):
        for y in (75, 122):
            canvas.box(x, y, 37, 42, _GLASS, canvas.rng.uniform(0.8, 1.1))
            canvas.polygon([(x, y), (x + canvas.rng.uniform(18, 37), y), (x, y + 34)], _SKY_IN_GLASS)
    canvas.box(left - 4, 176, 98, 4, _BRICK, 0.55)
    canvas.box(left - 6, 170, 102, 6, _STONE, 1.1)


def _door(canvas: _Canvas, left: int) -> None:
    canvas.box(left - 8, 66, 92, 182, _PAINT)
    canvas.box(left, 74, 76, 20, _GLASS)
    canvas.box(left, 99, 76, 149, _DOOR)
    for x in (left + 9, left + 43):
        for y, height in ((110, 62), (184, 52)):
            canvas.box(x, y, 24, height, _DOOR, 0.7)
            canvas.box(x + 3, y + 3, 20, height - 4, _DOOR, 1.15)
    canvas.box(left + 68, 174, 4, 8, _PAINT)
    canvas.box(left - 16, 244, 108, 8, _STONE, 1.3)
    canvas.box(left - 16, 252, 108, 8, _STONE, 0.9)


def _bench(canvas: _Canvas, left: int) -> None:
    canvas.box(left - 2, 266, 126, 10, _STONE, 0.6)
    for x in (left + 8, left + 108):
        canvas.box(x, 206, 4, 68, _IRON)
    for y, tone in ((206, 1.0), (216, 0.95), (226, 1.0), (240, 1.2), (247, 0.8)):
        canvas.box(left, y, 120, 6, _WOOD, tone)


def _shrub(canvas: _Canvas, x: int, radius: int) -> None:
    foot = _WALL_FOOT + 18
    cv2.ellipse(canvas.pixels, (x, foot - 2), (radius, 9), 0, 0, 360, [0.55 * value for value in _STONE], cv2.FILLED)
    for angle, spread, tone in canvas.rng.random((radius**2 // 2, 3)):
        across, down = np.sqrt(spread) * np.cos(2 * np.pi * angle), np.sqrt(spread) * np.sin(2 * np.pi * angle)
        leaf = [(0.6 + 0.5 * tone - 0.25 * down) * value for value in _LEAF]
        cv2.circle(canvas.pixels, (int(x + radius * across), int(foot + radius * (down - 1))), 3, leaf, cv2.FILLED)
