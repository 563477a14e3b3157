"""Poses as pictures for people."""

from collections.abc import Iterable

import cv2
import numpy as np

from algorithms.arrays import Image
from algorithms.metrics.parts import longer_side
from algorithms.parts.pose import Points

_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_OBJECT_PIXELS_PER_LINE_PIXEL = 150
_HUES = 180


def draw_pose(image: Image, points: Points, bones: Iterable[tuple[int, int]]) -> None:
    """White bones, and a dot of its own colour on each part, in place on 8-bit BGR. Missing parts are left out."""
    pixels, width = _pixels(points), _line_width(points)
    lines = [(pixels[a], pixels[b]) for a, b in bones if a in pixels and b in pixels]
    for colour, thickness in ((_BLACK, width + 2), (_WHITE, width)):
        for start, end in lines:
            cv2.line(image, start, end, colour, thickness, cv2.LINE_AA)
    colours = _colours(len(points))
    for part, pixel in pixels.items():
        cv2.circle(image, pixel, 2 * width + 1, _BLACK, cv2.FILLED, cv2.LINE_AA)
        cv2.circle(image, pixel, 2 * width, colours[part], cv2.FILLED, cv2.LINE_AA)


def draw_targets(image: Image, points: Points, radius: float) -> None:
    """A ring in each part's colour, inside which its dot counts as right."""
    colours, width = _colours(len(points)), _line_width(points)
    for part, pixel in _pixels(points).items():
        cv2.circle(image, pixel, round(min(radius, max(image.shape))), colours[part], width, cv2.LINE_AA)


def _pixels(points: Points) -> dict[int, tuple[int, int]]:
    return {part: (round(x), round(y)) for part, (x, y) in enumerate(points.tolist()) if np.isfinite(x + y)}


def _line_width(points: Points) -> int:
    return 1 + int(longer_side(points) // _OBJECT_PIXELS_PER_LINE_PIXEL)


def _colours(count: int) -> list[list[int]]:
    hsv = np.full((1, count, 3), 255, np.uint8)
    hsv[0, :, 0] = np.arange(count) * _HUES // count
    colours: list[list[int]] = cv2.cvtColor(hsv, cv2.COLOR_HSV2BGR)[0].tolist()
    return colours
