"""From scores to a mask: an edge-aware Potts model, minimised by sweeps of min-sum belief propagation.

    J(x) = -Σ score_a x_a + Σ w_ab [x_a ≠ x_b]

With two labels a message is one number, and passing it on is a sum and a clamp to ±w.
"""

from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import int16 as i16
from numpy import int64 as i64
from numpy import uint64 as u64
from numpy.typing import NDArray

from algorithms.arrays import Floats
from algorithms.background.adaptive.grid import Cells, Flags, Grid
from algorithms.jit import finite_kernel, inline

UNIT = 64
"""Scores and weights are integers, in this many parts of a tolerance."""

Energies = NDArray[np.int16]

_ROUNDS = 2
_SEED = UNIT // 2  # A row whose scores are all below this cannot hold an object up against its smoothness cost.
_MARGIN = 5


class MrfTuning(NamedTuple):
    """w = anywhere + smooth / (1 + (step / edge)²), where the step is an edge of the frame that the scene lacks."""

    anywhere: float = 0.34
    smooth: float = 1.2
    edge: float = 9.0


class Mrf:
    def __init__(self, grid: Grid, tuning: MrfTuning) -> None:
        self.tuning = tuning
        self._work = np.zeros((4, grid.size), i16)

    def label(self, cells: Cells) -> bool:
        """Fill `cells.foreground`, and say whether there is any."""
        return _label(
            cells.score, cells.luma, cells.expected, cells.grid.columns, self.tuning, self._work, cells.foreground
        )


@finite_kernel
def _label(
    score: Energies, luma: Floats, expected: Floats, columns: int, tuning: MrfTuning, work: Energies, foreground: Flags
) -> bool:
    """Solve only the windows around runs of rows that have a seed."""
    foreground[:] = 0
    rows, found = len(score) // columns, False
    peaks = np.empty(columns, i16)
    row = 1
    while row < rows - 1:
        top, last_seeded = row, -1
        peaks[:] = 0
        while row < rows - 1 and (row == top or row - last_seeded <= 2 * _MARGIN):
            if _raise_peaks(score, u64(row * columns), peaks):
                last_seeded = row
            row += 1
            if last_seeded < 0:
                break
        if last_seeded < 0:
            continue
        top, bottom = max(top - _MARGIN, 1), min(last_seeded + _MARGIN + 1, rows - 1)
        seeded = np.flatnonzero(peaks >= _SEED)
        first = 0
        for index, column in enumerate(seeded):
            if index + 1 == len(seeded) or seeded[index + 1] - column > 4 * _MARGIN:
                window = (
                    top,
                    bottom,
                    max(int(seeded[first]) - _MARGIN, 1),
                    min(int(column) + _MARGIN + 1, columns - 1),
                )
                edge_weights(luma, expected, columns, window, tuning, work[0], work[1])
                found |= propagate(score, work[0], work[1], columns, window, work[2], work[3], foreground)
                first = index + 1
    return found


@inline
def _raise_peaks(score: Energies, start: u64, peaks: Energies) -> bool:
    highest = i16(0)
    for x in range(u64(1), u64(len(peaks) - 1)):
        peaks[x] = max(peaks[x], score[start + x])
        highest = max(highest, score[start + x])
    return bool(highest >= _SEED)


@inline
def _weight(frame_step: f32, scene_step: f32, tuning: MrfTuning) -> i16:
    step = min(abs(frame_step), abs(frame_step - scene_step)) * f32(1 / tuning.edge)
    return i16(np.int32(f32(UNIT * tuning.anywhere) + f32(UNIT * tuning.smooth) / (f32(1) + step * step)))


@finite_kernel
def edge_weights(
    luma: Floats, expected: Floats, columns: int, window: tuple[int, int, int, int], tuning: MrfTuning,
    rightward: Energies, downward: Energies,
) -> None:  # fmt: skip
    top, bottom, left, right = window
    one, row = u64(1), u64(columns)
    for y in range(top - 1, bottom):
        for q in range(u64(y * columns + left - 1), u64(y * columns + right)):
            rightward[q] = _weight(luma[q] - luma[q + one], expected[q] - expected[q + one], tuning)
            downward[q] = _weight(luma[q] - luma[q + row], expected[q] - expected[q + row], tuning)


@inline
def _pass_on(belief: i16, weight: i16) -> i16:
    return min(max(belief, i16(-weight)), weight)


@finite_kernel
def propagate(
    score: Energies, rightward: Energies, downward: Energies, columns: int, window: tuple[int, int, int, int],
    along: Energies, across: Energies, labels: Flags,
) -> bool:  # fmt: skip
    """Label the (top, bottom, left, right) window. Beyond it lies background, except beyond the picture's edge.

    `along` and `across` are scratch: a cell's score plus the messages from its row, or from its column.
    """
    top, bottom, left, right = window
    rows, width, one, row = len(score) // columns, u64(right - left), u64(1), u64(columns)
    firm = -16 * UNIT
    message = np.empty(right - left, i16)
    for y in range(top, bottom):
        for q in range(u64(y * columns + left), u64(y * columns + right)):
            across[q] = along[q] = score[q]
    for _ in range(_ROUNDS):
        for y in range(top, bottom):
            first, last = u64(y * columns + left), u64(y * columns + right - 1)
            from_left = -i64(rightward[first - one]) * (left > 1)
            from_right = -i64(rightward[last]) * (right < columns - 1)
            # Both directions in one loop, since each alone waits on its own last result.
            for x in range(width):
                along[first + x] = i16(along[first + x] + from_left)
                along[last - x] = i16(along[last - x] + from_right)
                onward, backward = i64(rightward[first + x]), i64(rightward[last - x - one])
                from_left = min(max(from_left + across[first + x], -onward), onward)
                from_right = min(max(from_right + across[last - x], -backward), backward)
        start = u64(top * columns + left)
        for x in range(width):
            message[x] = _pass_on(i16(firm * (top > 1)), downward[start + x - row])
        for y in range(top, bottom):
            start = u64(y * columns + left)
            for x in range(width):
                across[start + x] = i16(score[start + x] + message[x])
                message[x] = _pass_on(i16(message[x] + along[start + x]), downward[start + x])
        for x in range(width):
            message[x] = _pass_on(i16(firm * (bottom < rows - 1)), downward[start + x])
        found = np.uint8(0)
        for y in range(bottom - 1, top - 1, -1):
            start = u64(y * columns + left)
            for x in range(width):
                cell = start + x
                vertical = i16(across[cell] + message[x])
                label = np.uint8(i16(vertical + along[cell] - score[cell]) > 0)
                message[x] = _pass_on(i16(message[x] + along[cell]), downward[cell - row])
                across[cell], along[cell], labels[cell] = vertical, score[cell], label
                found |= label
    return bool(found)
