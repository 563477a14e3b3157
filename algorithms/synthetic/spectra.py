"""From a material's four reflectances to any number of camera bands."""

import numpy as np

from algorithms.arrays import Floats

type Material = tuple[float, float, float, float]
"""Blue, green, red and near infrared, from 0 to 255."""

_LUMA = (0.114, 0.587, 0.299, 0.0)


def band_responses(bands: int) -> Floats:
    """(4, bands) weights. One band is grey; otherwise blue, green and red come first, then steps to near infrared."""
    if bands == 1:
        return np.array(_LUMA, np.float32)[:, None]
    positions = np.concatenate([[0, 1, 2], np.linspace(2, 3, max(bands - 2, 1))[1:]])[:bands]
    return np.asarray(np.maximum(1 - np.abs(np.arange(4)[:, None] - positions), 0), np.float32)
