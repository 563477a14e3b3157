"""Fits simple figures to a blob, on a grid in which a person is about `FIGURE_CELLS` high whatever their size.

A figure is a row of x (its middle), top, height and width in cells, and whether it is upright. The planes are
(rows, columns): `blob` is 0 or 1, and `cover` counts the figures on each cell.
"""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Floats
from algorithms.jit import inline, kernel

X, TOP, HEIGHT, WIDTH, UPRIGHT = range(5)
FIGURE_CELLS, MARGIN = 24, 4
FILL = 0.7
"""The share of its box that an upright figure covers."""

_PERSON = ((0.0, 0.14, 0.21), (0.14, 0.56, 0.42), (0.56, 1.0, 0.34))
"""Head, trunk and legs: from and to which share of the height, and what share of the width to each side."""
_BLOCK = 0.48  # That share for anything else.
_SLIM, _STOUT = 0.26, 0.42  # A figure's width over its height.
_OUTSIDE, _HIDDEN = -0.8, 0.055  # What a figure gains from background, and from another's cell. Its own give 1.
_LEAST_GAIN = 0.5  # The mean gain that shows a new person.
_LEAST_FIT, _CLEARLY_BETTER = 0.62, 0.05  # The IoU of a blob and its people, and their lead over one stretched figure.


@inline
def shape(figure: Floats, x: float, top: float, height: float, width: float, upright: bool) -> None:
    figure[X], figure[TOP], figure[HEIGHT], figure[WIDTH], figure[UPRIGHT] = x, top, height, width, upright


@inline
def person_width(height: float, area: float) -> float:
    """Of the upright figure that has this area, as far as people are built so."""
    return min(max(area / (FILL * height), _SLIM * height), _STOUT * height)


@inline
def _part(figure: Floats, part: int, rows: int, columns: int) -> tuple[int, int, int, int]:
    """Top, bottom, left and right of one of a figure's three rectangles, within the grid."""
    start, stop, half = _PERSON[part]
    half = (half if figure[UPRIGHT] else _BLOCK) * figure[WIDTH]
    top, bottom = int(figure[TOP] + start * figure[HEIGHT] + 0.5), int(figure[TOP] + stop * figure[HEIGHT] + 0.5)
    left, right = int(figure[X] - half + 0.5), int(figure[X] + half + 0.5)
    return min(max(top, 0), rows), min(max(bottom, 0), rows), min(max(left, 0), columns), min(max(right, 0), columns)


@kernel
def stamp(figure: Floats, cover: Floats, amount: float) -> None:
    for part in range(3):
        top, bottom, left, right = _part(figure, part, cover.shape[0], cover.shape[1])
        for i in range(top, bottom):
            for j in range(left, right):
                cover[i, j] += amount


@kernel
def place(figure: Floats, blob: Floats, cover: Floats, bonus: Floats, reach: float, stiffness: float) -> float:
    """Move a figure by up to `reach` cells to where it gains most, stamp it, and return its mean gain there.

    `bonus` adds to each cell of the blob, and `stiffness` is what the figure loses for each squared cell that it moves.
    """
    rows, columns = blob.shape
    sums = np.zeros((rows + 1, columns + 1), f32)
    for i in range(rows):
        total = f32(0)
        for j in range(columns):
            if cover[i, j]:
                total += f32(_HIDDEN) + bonus[i, j] / f32(2) if blob[i, j] else f32(_OUTSIDE / 2)
            else:
                total += f32(1) + bonus[i, j] if blob[i, j] else f32(_OUTSIDE)
            sums[i + 1, j + 1] = sums[i, j + 1] + total
    x, y, area = figure[X], figure[TOP], FILL * figure[HEIGHT] * figure[WIDTH]
    up, down = int(min(reach, max(y + 1, 0))), int(min(reach, max(rows - y - figure[HEIGHT] + 1, 0)))
    gains = np.zeros((up + down + 1, int(min(reach, max(x, 0))) + int(min(reach, max(columns - x, 0))) + 1), f32)
    back = int(min(reach, max(x, 0)))
    for part in range(3):
        top, bottom, left, right = _part(figure, part, rows, columns)
        for i in range(gains.shape[0]):
            above, below = min(max(top + i - up, 0), rows), min(max(bottom + i - up, 0), rows)
            for j in range(gains.shape[1]):
                first, last = min(max(left + j - back, 0), columns), min(max(right + j - back, 0), columns)
                gains[i, j] += sums[below, last] - sums[above, last] - sums[below, first] + sums[above, first]
    best, best_gain = -np.inf, 0.0
    for i in range(gains.shape[0]):
        for j in range(gains.shape[1]):
            score = gains[i, j] / area - stiffness * ((i - up) ** 2 + (j - back) ** 2)
            if score > best:
                best, best_gain, figure[X], figure[TOP] = score, gains[i, j] / area, x + j - back, y + i - up
    stamp(figure, cover, 1.0)
    return best_gain


@kernel
def fit(blob: Floats, cover: Floats) -> float:
    """The IoU of the blob and the figures."""
    both = either = f32(0)
    for i in range(blob.shape[0]):
        for j in range(blob.shape[1]):
            both += min(blob[i, j], cover[i, j])
            either += min(blob[i, j] + cover[i, j], f32(1))
    return float(both / max(either, f32(1)))


@kernel
def least_fit_of_people(blob: Floats) -> float:
    """How well several people must fit a blob to explain it better than one person or one block does."""
    height, middle = blob.shape[0] - 2.0 * MARGIN, blob.shape[1] / 2
    least, figure = _LEAST_FIT, np.empty(5, f32)
    for upright in (False, True):
        cover = np.zeros_like(blob)
        shape(figure, middle, MARGIN, height, float(blob.sum()) / (FILL if upright else 0.9) / height, upright)
        place(figure, blob, cover, np.zeros_like(blob), 3.0, 0.0)
        least = max(least, fit(blob, cover) + _CLEARLY_BETTER)
    return least


@kernel
def add_people(
    figures: Floats, known: int, blob: Floats, cover: Floats, tall: float, slope: float, build: float
) -> int:
    """Add people where the first `known` figures leave room, and return how many figures there then are.

    Someone is `tall` cells high in the middle of the grid, and `slope` more for each cell further down. Their area is
    `build` times their squared height.
    """
    (rows, columns), plain, count = blob.shape, np.zeros_like(blob), known
    while count < len(figures):
        new = figures[count]
        shape(new, columns / 2, (rows - tall) / 2, tall, person_width(tall, build * tall**2), True)
        gain = place(new, blob, cover, plain, np.inf, 0.0)
        # The earlier new ones have spread over more than their own, and now make room.
        for turn in range(2 * (count + 1 - known) if gain > _LEAST_GAIN / 2 else 0):
            figure = figures[known + turn % (count + 1 - known)]
            stamp(figure, cover, -1.0)
            height = max(tall + slope * (figure[TOP] + figure[HEIGHT] / 2 - rows / 2), tall / 2)
            figure[HEIGHT], figure[WIDTH] = height, person_width(height, build * height**2)
            gain = place(figure, blob, cover, plain, 3.0, 1e-4)
        if gain < _LEAST_GAIN:
            stamp(new, cover, -1.0)
            break
        count += 1
    return count


@kernel
def find_pair(figures: Floats, blob: Floats) -> bool:
    """Put the two people of any one height that best explain a blob in `figures`, and say whether they do it well."""
    height, middle, area = blob.shape[0] - 2.0 * MARGIN, blob.shape[1] / 2, float(blob.sum()) / 1.8
    best, is_pair, pair, plain = 0.0, False, np.empty((2, 5), f32), np.zeros_like(blob)
    for tall in (height, 0.9 * height, 0.8 * height, 0.72 * height):
        cover, gains, width = np.zeros_like(blob), np.empty(2), person_width(tall, area)
        for side in range(2):
            shape(pair[side], middle + (side - 0.5) * 0.8 * width, MARGIN + (height - tall) / 2, tall, width, True)
            stamp(pair[side], cover, 1.0)
        for side in (0, 1, 0, 1):
            stamp(pair[side], cover, -1.0)
            gains[side] = place(pair[side], blob, cover, plain, 3.0, 1e-4)
        both = fit(blob, cover)
        if both > best:
            best, is_pair = both, min(gains[0], gains[1]) > _LEAST_GAIN
            for side in range(2):
                shape(figures[side], pair[side, X], pair[side, TOP], tall, width, True)
    return is_pair and best > least_fit_of_people(blob)
