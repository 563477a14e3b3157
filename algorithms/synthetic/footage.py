"""Labelled frames from anywhere, and their levels on one scale."""

from collections.abc import Iterable

import cv2
import numpy as np

from algorithms.arrays import Floats, Image, Mask

type Shot = tuple[float, Image, Mask]
"""Seconds, frame and truth."""
type Footage = Iterable[Shot]


class Sensor:
    """Converts frames like `first` to (H, W, bands) levels from 0 to 255, and back.

    Without `bits`, a uint16 sensor has the least of 10, 12, 14 and 16 bits that holds `first`.
    """

    def __init__(self, first: Image, bits: int | None = None) -> None:
        if first.dtype not in (np.uint8, np.uint16) or first.ndim not in (2, 3):
            raise ValueError(
                f"footage must be (H, W) or (H, W, bands), uint8 or uint16, not {first.shape} {first.dtype}"
            )
        if bits is None:
            bits = 8 if first.dtype == np.uint8 else next(n for n in (10, 12, 14, 16) if int(first.max()) < 2**n)
        if not 8 <= bits <= 8 * first.itemsize:
            raise ValueError(f"{first.dtype} footage cannot have {bits} bits")
        self.height: int = first.shape[0]
        self.width: int = first.shape[1]
        self.bands: int = np.atleast_3d(first).shape[2]
        self.size = self.width, self.height
        self._shape, self._white = first.shape, 2**bits - 1
        self._bytes = first.dtype == np.uint8

    def levels(self, frame: Image) -> Floats:
        if frame.shape != self._shape:
            raise ValueError(f"footage changed shape from {self._shape} to {frame.shape}")
        light = np.atleast_3d(frame).astype(np.float32, order="C")
        if self._white != 255:
            light *= 255 / self._white
        return light

    def digitise(self, light: Floats) -> Image:
        """Rounds and clips."""
        rows = light.reshape(self.height, -1)
        if self._bytes:
            return np.asarray(cv2.addWeighted(rows, 1, rows, 0, 0, dtype=cv2.CV_8U), np.uint8).reshape(self._shape)
        return np.asarray(np.rint(rows * (self._white / 255)).clip(0, self._white), np.uint16).reshape(self._shape)
