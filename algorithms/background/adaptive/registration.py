"""How far the camera has moved from the learned view."""

import cv2
import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.grid import Cells, Flags, Grid, Indices
from algorithms.jit import finite_kernel, inline

REACH = 8
"""Cells searched in each direction at a time."""

_WINDOW = 2 * REACH
_LANDMARK_ROWS, _FEWEST_LANDMARKS = 10, 12
_GOOD_MATCH = 0.2  # Below this cost the view has not moved, and no search is made.
_CLEAR_MINIMUM = 0.85  # A match must beat the mean of the window by this factor, which water and noise do not,
_WORTH_MOVING = 0.85  # and the learned view by this one.
_FLAT = f32(8)


class Registration:
    """Matches the directions of edges at a hundred landmarks, which no change of light alters."""

    def __init__(self, grid: Grid) -> None:
        self._grid = grid
        inner_rows, inner_columns = grid.rows - 2 * REACH - 2, grid.columns - 2 * REACH - 2
        self._tile = max(int((max(inner_rows, 0) * max(inner_columns, 0) * 0.75) ** 0.5) // _LANDMARK_ROWS, 3)
        count = max(inner_rows // self._tile, 0) * max(inner_columns // self._tile, 0)
        self._landmarks = np.zeros(count, u64)
        self._cost = np.zeros((_WINDOW, _WINDOW), f32)

    def learned(self) -> dict[str, Array]:
        return {"landmarks": self._landmarks}

    def choose_landmarks(self, mean: Floats) -> None:
        _strongest_edges(mean, self._grid.columns, self._tile, self._landmarks)

    def shift(self, cells: Cells, mean: Floats) -> tuple[int, int]:
        """(x, y) in pixels, for cells pooled without a shift."""
        x, y = _best_shift(cells.luma, mean, cells.excluded, self._landmarks, u64(self._grid.columns), self._cost)
        return round(x * self._grid.cell), round(y * self._grid.cell)


def translate(picture: Array, x: float, y: float) -> None:
    """Move a picture's content in place, repeating its edge."""
    move = np.array([[1, 0, x], [0, 1, y]], float)
    picture[:] = cv2.warpAffine(picture, move, picture.shape[::-1], borderMode=cv2.BORDER_REPLICATE)


@finite_kernel
def _strongest_edges(mean: Floats, columns: int, tile: int, landmarks: Indices) -> None:
    across = (columns - 2 * REACH - 2) // tile
    one, row = u64(1), u64(columns)
    for index in range(len(landmarks)):
        corner = (REACH + 1 + index // across * tile) * columns + REACH + 1 + index % across * tile
        strongest = f32(-1)
        for start in range(corner, corner + tile * columns, 2 * columns):
            for q in range(u64(start), u64(start + tile)):
                strength = abs(mean[q + one] - mean[q - one]) + abs(mean[q + row] - mean[q - row])
                if strength > strongest:
                    strongest, landmarks[index] = strength, q


@inline
def _mismatch(luma: Floats, q: u64, row: u64, across: f32, down: f32) -> f32:
    """|∇I - ∇μ| / (|∇I| + |∇μ|): 0 for the same edge, about 1 for another."""
    x, y = luma[q + u64(1)] - luma[q - u64(1)], luma[q + row] - luma[q - row]
    return f32((abs(x - across) + abs(y - down)) / (abs(x) + abs(y) + abs(across) + abs(down) + _FLAT))


@inline
def _vertex(before: f32, lowest: f32, after: f32) -> float:
    """Where a V through three costs has its tip."""
    return float((before - after) / (2 * (max(before, after) - lowest) + 1e-6))


@inline
def _fill_window(luma: Floats, mean: Floats, landmarks: Indices, row: u64, centre: int, cost: Floats) -> bool:
    """The mean mismatch for each shift around `centre`, an offset in cells. False if too few landmarks fit."""
    one, reach = u64(1), REACH * (np.int64(row) + 1)
    cost[:] = 0
    count = 0
    for q in landmarks:
        if reach + np.int64(row) < np.int64(q) + centre < len(luma) - reach:
            count += 1
            across, down = mean[q + one] - mean[q - one], mean[q + row] - mean[q - row]
            for y in range(u64(_WINDOW)):
                start = u64(np.int64(q) + centre - reach) + y * row
                for x in range(u64(cost.shape[1])):
                    cost[y, x] += _mismatch(luma, start + x, row, across, down)
    cost /= f32(max(count, 1))
    return count >= _FEWEST_LANDMARKS


@finite_kernel
def _best_shift(
    luma: Floats, mean: Floats, excluded: Flags, landmarks: Indices, row: u64, cost: Floats
) -> tuple[float, float]:
    one, visible = u64(1), np.empty(len(landmarks), u64)
    count, unmoved = 0, f32(0)
    for q in landmarks:
        if row < q < u64(len(luma)) - row and not excluded[q]:
            visible[count] = q
            count += 1
            unmoved += _mismatch(luma, q, row, mean[q + one] - mean[q - one], mean[q + row] - mean[q - row])
    if count < _FEWEST_LANDMARKS or unmoved < _GOOD_MATCH * count:
        return 0.0, 0.0
    x = y = 0
    # A minimum on the window's edge lies beyond it, so the window moves there.
    for _ in range(2):
        if not _fill_window(luma, mean, visible[:count], row, y * int(np.int64(row)) + x, cost):
            break
        i, j = divmod(int(cost.argmin()), _WINDOW)
        x, y, lowest = x + j - REACH, y + i - REACH, cost[i, j]
        if lowest > _CLEAR_MINIMUM * cost.mean() or (lowest * count > _WORTH_MOVING * unmoved and (x or y)):
            break
        if 0 < i < _WINDOW - 1 and 0 < j < _WINDOW - 1:
            return x + _vertex(cost[i, j - 1], lowest, cost[i, j + 1]), y + _vertex(
                cost[i - 1, j], lowest, cost[i + 1, j]
            )
    return 0.0, 0.0
