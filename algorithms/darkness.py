"""Whether there is too little light in a picture to see by, and where a light shows in the dark."""

import cv2
import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.white_level import white_level

_ROWS, _COLUMNS, _SAMPLES = 6, 8, 6
_DIM, _LIT = 36.0, 44.0  # 8-bit levels. A camera that has turned up its gain shows darkness as a flat, dark grey.
_BEAM = 0.08  # Of white, above the darkness.
_WIDEST_BEAM = 0.6  # Of the picture. More is the room's own light.
_LEARN_EVERY, _LAMP_SECONDS = 0.5, 8.0


def is_dim(image: Image, scale: float, share: float, *, was_dim: bool) -> bool:
    """Whether `share` of (H, W, bands) is dim in every band, once `scale` has scaled it to 8-bit levels."""
    rows, columns = (
        np.linspace(0.1 * length, 0.9 * length, count * _SAMPLES).astype(np.intp)
        for length, count in zip(image.shape, (_ROWS, _COLUMNS), strict=False)
    )
    samples = np.nan_to_num(image[rows][:, columns].astype(np.float32), posinf=0, neginf=0).clip(-1e30, 1e30)
    tiles = samples.reshape(_ROWS, _SAMPLES, _COLUMNS, _SAMPLES, -1).mean(axis=(1, 3))
    levels = np.sort(np.abs(tiles).max(axis=2), axis=None) * scale
    brightest = levels[round(share * (len(levels) - 1))]
    # What stands out can be seen at a lower level than what is flat.
    return bool(brightest + (brightest - levels[0]) / 2 < (_LIT if was_dim else _DIM))


class Beams:
    """Finds light that was not there a few seconds ago, such as a torch's. Give it the frames of one darkness."""

    def __init__(self, t: float, image: Image) -> None:
        self._usual, self._learned_at = _brightness(image), t
        self._lit_for = np.zeros_like(self._usual)

    def learn(self, t: float, image: Image) -> None:
        """A lamp that stays on is taken in all at once, since a beam that shrank would seem to move."""
        if 0 <= t - self._learned_at < _LEARN_EVERY:
            return
        light, self._learned_at = _brightness(image), t
        self._lit_for = (self._lit_for + _LEARN_EVERY) * self._is_lit(light, image)
        np.copyto(self._usual, light, where=(light < self._usual) | (self._lit_for.max() >= _LAMP_SECONDS))

    def find(self, image: Image) -> Mask | None:
        """Gives nothing where there is no such light, or the room's own has come on."""
        lit = self._is_lit(_brightness(image), image)
        return lit.astype(np.uint8) * np.uint8(255) if 0 < lit.mean() < _WIDEST_BEAM else None

    def _is_lit(self, light: Floats, image: Image) -> Array:
        return light - self._usual > _BEAM * white_level(image)


def _brightness(image: Image) -> Floats:
    bands = np.atleast_3d(image)
    return np.asarray(cv2.blur(np.nan_to_num(bands[..., bands.shape[2] // 2].astype(np.float32)), (5, 5)), np.float32)
