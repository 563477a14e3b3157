"""The scene at full size. Only the picture of the background needs it, so it is learned a strip at a time."""

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Image
from algorithms.background.adaptive.bands import MOST_LEVELS, Bands
from algorithms.background.adaptive.grid import TINY, Cells, Grid

_STRIPS = 16


class Detail:
    def __init__(self, grid: Grid, shape: tuple[int, ...]) -> None:
        self._grid = grid
        self.plane = np.zeros(shape[:2], f32)
        """The scene's luma at each pixel, less the mean of its cell."""

    def learned(self) -> dict[str, Array]:
        return {"detail": self.plane}

    def start(self, cube: Image, bands: Bands, cells: Cells) -> None:
        self.plane[:] = self._seen(cube, bands, self._grid.inner(cells.luma))

    def learn(self, cube: Image, bands: Bands, cells: Cells, turn: int) -> None:
        grid, strip = self._grid, turn % _STRIPS
        top, bottom = (end * (grid.rows - 2) // _STRIPS for end in (strip, strip + 1))
        rows, pixels = np.s_[top:bottom], np.s_[top * grid.cell : bottom * grid.cell]
        own = self.plane[pixels]
        # A strip has its turn seldom, so it takes up as much as its cells do in all the turns together.
        rate = grid.enlarge(np.minimum(_STRIPS * grid.inner(cells.rate)[rows], 1), own.shape)
        own += rate * (self._seen(cube[pixels], bands, grid.inner(cells.luma)[rows]) - own)

    def _seen(self, cube: Image, bands: Bands, luma: Array) -> Array:
        factors, offset = bands.luma_terms
        with np.errstate(over="ignore", invalid="ignore"):
            levels = (cube.reshape(-1, len(factors)).astype(f32) @ factors).reshape(cube.shape[:2]) + f32(offset)
        return np.asarray(np.fmin(np.fmax(levels, 0), MOST_LEVELS) - self._grid.enlarge(luma - TINY, cube.shape))
