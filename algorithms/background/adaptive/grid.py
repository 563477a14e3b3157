"""The grid of cells on which the model works, and the planes that its stages share."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from algorithms.arrays import Array, Floats
from algorithms.jit import inline

Flags = NDArray[np.uint8]
Indices = NDArray[np.uint64]
"""Unsigned, because numba tests every signed index for wrap-around, which stops loops from vectorising."""

DARK = np.float32(20)
"""Levels added to both sides of every ratio of brightness, so that noise in the dark is not read as light."""

TINY = np.float32(1e-3)
"""Keeps running means of a noiseless scene out of denormal numbers, which are many times slower."""

TILE = 8
"""Cells along the side of a tile: the unit of local light, and of the network's work."""

_SAMPLES = 700
_CELLS = 160 * 120  # A frame keeps at least so many, which outline whatever is a twentieth of its height.


class Grid:
    """Cells of 2x2 pixels, or up to 5x5 in a large frame, with a margin of one cell that repeats the edge.

    A plane is flat. Thanks to the margin, the neighbours of cell q are q ± 1 and q ± columns everywhere,
    and a pass is one loop without special cases.
    """

    def __init__(self, height: int, width: int) -> None:
        self.cell = min(max(int((height * width / _CELLS) ** 0.5), 2), 5)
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

    def inner(self, plane: NDArray[Any]) -> Array:
        """The same without the margin."""
        return self.picture(plane)[..., 1:-1, 1:-1]

    def enlarge(self, cells: Array, shape: tuple[int, ...]) -> Array:
        """(rows, columns) of cells, with a value for each pixel."""
        return cells.repeat(self.cell, 1).repeat(self.cell, 0)[: shape[0], : shape[1]]

    def out_of_view(self, shift: tuple[int, int]) -> list[tuple[slice, slice]]:
        """The strips of a `picture` that a camera does not see when its view is `shift` pixels from the model's."""
        x, y = (1 + -(-abs(pixels) // self.cell) for pixels in shift)
        strips = np.s_[:, -x:] if shift[0] > 0 else np.s_[:, :x], np.s_[-y:, :] if shift[1] > 0 else np.s_[:y, :]
        return [strip for strip, pixels in zip(strips, shift, strict=True) if pixels]


class Cells:
    """What is known about each cell. Brightness is in levels, of which white has about 255."""

    def __init__(self, grid: Grid, bands: int) -> None:
        self.grid = grid
        self.bands = grid.planes(bands)
        self.luma = grid.plane()
        self.previous = grid.plane()
        """The luma of the frame before."""
        self.last_update = grid.plane()
        """The luma at the last update."""
        self.recent = grid.plane()
        """A short running mean of the luma, objects included. What has stopped matches it."""
        self.expected = grid.plane()
        """The luma that the empty scene would have in this light."""
        self.colour, self.colour_z = grid.planes(2)
        """The largest colour residual of any band: in levels, and in that band's noise."""
        self.noise = grid.plane()
        """The mean absolute luma residual."""
        self.flicker = grid.plane()
        """The usual change from update to update. It is near a median, so traffic hardly moves it."""
        self.age = grid.plane()
        """The number of updates that the learned scene rests on."""
        self.covered = grid.plane()
        """Seconds as foreground."""
        self.hidden = grid.plane()
        """Where an object was absorbed, the brightness of what it hides over its own. Elsewhere 0."""
        self.foreground: Flags = grid.plane(np.uint8)
        """The network's probability of an object, from 0 to 255."""
        self.stale: Flags = grid.plane(np.uint8)
        """Its probability that the frame shows the empty scene and the model is wrong, as it is at a ghost."""
        self.excluded: Flags = grid.plane(np.uint8)
        """Non-zero where cells count as missing data: objects, their rims, and whatever is out of view."""
        self.rate, self.noise_rate = grid.planes(2)
        """The share of its residual that the scene takes up in this update, and the same for the noise."""

    def learned(self) -> dict[str, Array]:
        """What the next frame, or a picture of the scene, needs of this one."""
        names = (
            "bands", "luma", "last_update", "recent", "expected", "noise", "flicker", "age", "covered", "foreground",
            "excluded", "hidden",
        )  # fmt: skip
        return {name: getattr(self, name) for name in names}


@inline
def fill_margin(plane: Array, columns: int) -> None:
    """Repeat the edge of a flat plane in its margin."""
    bottom = len(plane) - columns
    for edge in range(columns, bottom, columns):
        plane[edge], plane[edge + columns - 1] = plane[edge + 1], plane[edge + columns - 2]
    for x in range(columns):
        plane[x], plane[bottom + x] = plane[columns + x], plane[bottom - columns + x]
