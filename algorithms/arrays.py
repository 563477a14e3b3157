"""Names for the arrays that cross package boundaries."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

type Array = NDArray[Any]

type Image = NDArray[Any]
"""(H, W) or (H, W, bands) of uint8, uint16 or float. Three bands are BGR."""

type Mask = NDArray[np.uint8]
"""(H, W): 255 for foreground, 0 for background."""

type Floats = NDArray[np.float32]


def as_cube(frame: Image) -> Image:
    """Contiguous (H, W, bands) of uint8, uint16 or float32, which are the types that kernels are compiled for."""
    dtype = np.float32 if frame.dtype.kind == "f" else frame.dtype.newbyteorder("=")
    return np.ascontiguousarray(frame, dtype).reshape(*frame.shape[:2], -1)
