"""Scaling down by the mean over each pixel's area, for any number of bands."""

from collections.abc import Callable
from functools import cache, lru_cache

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats, Image
from algorithms.jit import kernel


def average_down(image: Image, size: tuple[int, int]) -> Image:
    """(H, W) or (H, W, bands) at a (width, height) that is no larger. Integers are rounded, halves up."""
    (height, width), bands = image.shape[:2], np.atleast_3d(image).shape[2]
    if not (0 < size[0] <= width and 0 < size[1] <= height):
        raise ValueError(f"cannot average {width}x{height} down to {size[0]}x{size[1]}")
    small = np.empty((size[1], size[0], *image.shape[2:]), image.dtype)
    rounding, ceiling = (0, np.inf) if image.dtype.kind == "f" else (0.5, np.iinfo(image.dtype).max)
    _averaging_kernel(bands)(
        np.ascontiguousarray(image).reshape(height, -1), *_footprints(height, size[1]), *_footprints(width, size[0]),
        f32(rounding), f32(ceiling), small.reshape(size[1], -1),
    )  # fmt: skip
    return small


@lru_cache(maxsize=64)
def _footprints(large: int, small: int) -> tuple[Array, Floats]:
    """Along one axis: (small, 2), the first pixel and the count that each new one covers, and (small, most) shares."""
    edges = np.arange(small + 1) * large  # In units of 1 / small of a pixel, so that all is exact.
    firsts = edges[:-1] // small
    counts = -(-edges[1:] // small) - firsts
    starts = (firsts[:, None] + np.arange(counts.max())) * small
    overlaps = np.minimum(starts + small, edges[1:, None]) - np.maximum(starts, edges[:-1, None])
    return np.column_stack([firsts, counts]).astype(u64), (overlaps / large).astype(f32)


@cache
def _averaging_kernel(bands: int) -> Callable[..., None]:
    """Compiled per number of bands, so that the loop over them unrolls."""

    @kernel
    def average(
        image: Array, rows: Array, row_shares: Floats, columns: Array, column_shares: Floats, rounding: f32,
        ceiling: f32, out: Array,
    ) -> None:  # fmt: skip
        """out[i, j] = Σ row_shares[i, y] column_shares[j, x] image[y, x], on (H, W * bands).

        Rows are summed first, since that vectorises and leaves a fraction of the work for the columns.
        """
        line = np.empty(image.shape[1], f32)
        for i in range(len(out)):
            for x in range(u64(len(line))):
                line[x] = 0
            for down in range(rows[i, 1]):
                y, share = rows[i, 0] + down, row_shares[i, down]
                for x in range(u64(len(line))):
                    line[x] += share * f32(image[y, x])
            for j in range(u64(len(columns))):
                first = columns[j, 0] * u64(bands)
                for band in range(bands):
                    total = rounding
                    for across in range(columns[j, 1]):
                        total += column_shares[j, across] * line[first + across * u64(bands) + u64(band)]
                    out[i, j * u64(bands) + u64(band)] = np.minimum(total, ceiling)

    return average
