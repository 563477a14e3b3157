"""The grid of cells on which the model works, and the planes that its stages share."""

from typing import Any

import cv2
import numpy as np
from numpy import uint64 as u64
from numpy.typing import DTypeLike, NDArray

from algorithms.arrays import Array, Floats, Mask
from algorithms.jit import finite_kernel, inline

Flags = NDArray[np.uint8]
Indices = NDArray[np.uint64]
"""Unsigned, because numba tests every signed index for wrap-around, which stops loops from vectorising."""

DARK = np.float32(20)
"""Levels added to both sides of every ratio of brightness, so that noise in the dark is not read as light."""

GRADUALLY, AT_ONCE = 1, 255
"""How a cell is absorbed. Each is also the multiple of the usual rate."""

_SAMPLES = 700
_LARGE_FRAME = 600 * 450


class Grid:
    """Cells of 2x2 pixels, or 3x3 in a large frame, with a margin of one cell that repeats the edge.

    A plane is flat. Thanks to the margin, the neighbours of cell q are q ± 1 and q ± columns everywhere,
    and a pass is one loop without special cases.
    """

    def __init__(self, height: int, width: int) -> None:
        self.cell = 2 if height * width < _LARGE_FRAME else 3
        self.rows, self.columns = -(-height // self.cell) + 2, -(-width // self.cell) + 2
        self.size = self.rows * self.columns
        step = max(int((self.size / _SAMPLES) ** 0.5), 1)
        # Staggered from row to row, so that no fence or pillar lines up with all of them.
        lines = range(min(1 + step // 2, self.rows - 2), self.rows - 1, step)
        self.samples: Indices = np.concatenate([
            row * self.columns + np.arange(1 + 2 * line % min(step, self.columns - 2), self.columns - 1, step)
            for line, row in enumerate(lines)
        ]).astype(np.uint64)  # fmt: skip
        """The few cells from which everything that holds for a whole frame is estimated."""

    def plane(self, dtype: DTypeLike = np.float32) -> Array:
        return np.zeros(self.size, dtype)

    def planes(self, count: int) -> Floats:
        return np.zeros((count, self.size), np.float32)

    def picture(self, plane: NDArray[Any]) -> Array:
        """A (..., rows, columns) view."""
        return plane.reshape(*plane.shape[:-1], self.rows, self.columns)

    def enlarge(self, plane: Array, shape: tuple[int, ...]) -> Array:
        """The plane with a value for each pixel."""
        inner = self.picture(plane)[1:-1, 1:-1]
        return inner.repeat(self.cell, 0).repeat(self.cell, 1)[: shape[0], : shape[1]]

    def cover(self, region: Mask, flags: Flags) -> None:
        """Set the cells that hold any non-zero pixel."""
        anywhere = cv2.dilate(np.not_equal(region, 0).view(np.uint8), np.ones((self.cell, self.cell)), anchor=(0, 0))
        self.picture(flags)[1:-1, 1:-1] = anywhere[:: self.cell, :: self.cell]

    def fill_out_of_view(self, plane: NDArray[Any], shift: tuple[int, int], value: int) -> None:
        """Set the cells that a camera does not see when its view is `shift` pixels from the model's."""
        if shift == (0, 0):
            return
        for axis, pixels in enumerate(reversed(shift)):
            if pixels:
                count = 1 + -(-abs(pixels) // self.cell)
                lines = self.picture(plane).swapaxes(0, axis)
                lines[np.s_[-count:] if pixels > 0 else np.s_[:count]] = value


class Cells:
    """What is known about each cell in the current frame. Brightness is in levels, of which white has about 255."""

    def __init__(self, grid: Grid, bands: int) -> None:
        self.grid = grid
        self.bands = grid.planes(bands)
        self.luma = grid.plane()
        self.previous = grid.plane()
        """The luma of the frame before."""
        self.expected = grid.plane()
        """The luma that the empty scene would have in this light."""
        self.texture = grid.plane()
        """How much the ratio of luma to expected luma differs from the neighbours', in levels."""
        self.relief = grid.plane()
        """How much the expected luma differs from the neighbours'."""
        self.colour = grid.plane()
        """The squared colour residual of the most surprising band, over its squared tolerance."""
        self.restless = grid.plane()
        """1 where a cell differs from the frame before as much as from the scene, 0 where it stands still."""
        self.score: NDArray[np.int16] = grid.plane(np.int16)
        """Positive for foreground."""
        self.foreground: Flags = grid.plane(np.uint8)
        self.absorbed: Flags = grid.plane(np.uint8)
        """Cells that differ from the model and are background all the same: `GRADUALLY` or `AT_ONCE`."""
        self.held: Flags = grid.plane(np.uint8)
        """Cells that count as missing data: objects, their rims, and whatever is protected or out of view."""

    def learned(self) -> dict[str, Array]:
        """What the next frame, or a picture of the scene, needs of this one."""
        return {name: getattr(self, name) for name in ("bands", "luma", "expected", "foreground", "held")}

    def hold(self, protected: Flags) -> None:
        """Fill `held` for the next frame."""
        _hold(self.foreground, self.absorbed, protected, self.grid.columns, self.held)


@inline
def fill_margin(plane: Array, columns: int) -> None:
    """Repeat the edge of a flat plane in its margin."""
    bottom = len(plane) - columns
    for edge in range(columns, bottom, columns):
        plane[edge], plane[edge + columns - 1] = plane[edge + 1], plane[edge + columns - 2]
    for x in range(columns):
        plane[x], plane[bottom + x] = plane[columns + x], plane[bottom - columns + x]


@finite_kernel
def _hold(foreground: Flags, absorbed: Flags, protected: Flags, columns: int, held: Flags) -> None:
    """held = protected | (foreground | absorbed) dilated by one cell: first along the rows, then down the columns."""
    one, row, size = u64(1), u64(columns), u64(len(held))
    wide = np.zeros(len(held) + 2 * columns, np.uint8)
    for q in range(one, size - one):
        left, right = foreground[q - one] | absorbed[q - one], foreground[q + one] | absorbed[q + one]
        wide[row + q] = max(np.uint8(left), np.uint8(foreground[q] | absorbed[q]), np.uint8(right))
    for edge in range(0, len(held), columns):
        for end, beside in ((edge, edge + 1), (edge + columns - 1, edge + columns - 2)):
            wide[columns + end] = max(foreground[end] | absorbed[end], foreground[beside] | absorbed[beside])
    for q in range(size):
        held[q] = max(wide[q], wide[q + row], wide[q + row + row]) | protected[q]
