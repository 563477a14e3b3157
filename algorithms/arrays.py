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
