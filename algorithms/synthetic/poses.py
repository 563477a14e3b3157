"""Jointed figures on clutter, with their joints' places."""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.parts.pose import Example

FIGURE_PARTS = ("head", "neck", "hip", "left_hand", "right_hand", "left_foot", "right_foot")
FIGURE_MIRROR = (0, 1, 2, 4, 3, 6, 5)

_SHAPE = (120, 112)
_HEIGHTS = (68, 84)
_CLUTTER = 14
_HEAD, _NECK, _HIP = range(3)
# Each part's parent, its distance in heights, and its direction's mean and range in degrees, clockwise from right.
_LIMBS = {
    _NECK: (_HIP, 0.36, -90, 10),
    _HEAD: (_NECK, 0.18, -90, 15),
    3: (_NECK, 0.36, 155, 35),
    4: (_NECK, 0.36, 25, 35),
    5: (_HIP, 0.48, 110, 14),
    6: (_HIP, 0.48, 70, 14),
}
_SKIN, _SHIRT, _TROUSERS = (140, 175, 230), (50, 60, 200), (150, 70, 30)
_COLOUR_RANGE, _NOISE = 25, 4


def stick_figures(count: int, seed: int) -> list[Example]:
    """Pictures of 112×120 pixels, each with a figure about 76 high. Left is the picture's left."""
    rng = np.random.default_rng(seed)
    return [_figure(rng) for _ in range(count)]


def _figure(rng: np.random.Generator) -> Example:
    image = np.full((*_SHAPE, 3), rng.integers(70, 180, 3), np.uint8)
    for _ in range(_CLUTTER):
        start, end = rng.uniform(0, _SHAPE[::-1], (2, 2))
        _stroke(image, start, (start + end) / 2, rng.integers(40, 210, 3), rng.uniform(1, 9))
    height = rng.uniform(*_HEIGHTS)
    points = np.empty((len(FIGURE_PARTS), 2))
    points[_HIP] = np.array(_SHAPE[::-1]) / 2 + rng.uniform(-10, 10, 2) + (0, 4)
    skin, shirt, trousers = np.array([_SKIN, _SHIRT, _TROUSERS]) + rng.integers(-_COLOUR_RANGE, _COLOUR_RANGE, (3, 3))
    for part, (parent, length, direction, swing) in _LIMBS.items():
        angle = np.radians(direction + rng.uniform(-swing, swing))
        points[part] = points[parent] + height * length * np.array([np.cos(angle), np.sin(angle)])
        colour = trousers if parent == _HIP and part != _NECK else shirt
        _stroke(image, points[parent], points[part], colour, height * (0.14 if part == _NECK else 0.06))
    for part, width in ((_HEAD, 0.18), (3, 0.09), (4, 0.09)):
        _stroke(image, points[part], points[part], skin, height * width)
    return Example(np.clip(image + rng.normal(0, _NOISE, image.shape), 0, 255).astype(np.uint8), points)


def _stroke(image: Array, start: Array, end: Array, colour: Array, width: float) -> None:
    first, last = np.rint([start, end]).astype(int).tolist()
    cv2.line(image, first, last, colour.tolist(), round(width), cv2.LINE_AA)
