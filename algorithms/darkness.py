"""Whether there is too little light in a picture to see by."""

import numpy as np

from algorithms.arrays import Image

_ROWS, _COLUMNS, _SAMPLES = 6, 8, 6
_DIM, _LIT = 36.0, 44.0  # 8-bit levels. A camera that has turned up its gain shows darkness as a flat, dark grey.


def is_dim(image: Image, gain: float, share: float, *, was_dim: bool) -> bool:
    """Whether `share` of (H, W, bands) is dim in every band, once `gain` has scaled it to 8-bit levels."""
    rows, columns = (
        np.linspace(0.1 * length, 0.9 * length, count * _SAMPLES).astype(np.intp)
        for length, count in zip(image.shape, (_ROWS, _COLUMNS), strict=False)
    )
    samples = np.nan_to_num(image[rows][:, columns].astype(np.float32), posinf=0, neginf=0).clip(-1e30, 1e30)
    tiles = samples.reshape(_ROWS, _SAMPLES, _COLUMNS, _SAMPLES, -1).mean(axis=(1, 3))
    levels = np.sort(np.abs(tiles).max(axis=2), axis=None) * gain
    brightest = levels[round(share * (len(levels) - 1))]
    # What stands out can be seen at a lower level than what is flat.
    return bool(brightest + (brightest - levels[0]) / 2 < (_LIT if was_dim else _DIM))
