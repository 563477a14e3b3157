"""Names for the arrays that cross package boundaries."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]

Image: TypeAlias = NDArray[Any]
"""(H, W) or (H, W, bands) of uint8, uint16 or float. Three bands are BGR."""

Mask: TypeAlias = NDArray[np.uint8]
"""(H, W): 255 for foreground, 0 for background."""

Floats: TypeAlias = NDArray[np.float32]
