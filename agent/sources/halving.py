"""YUV 4:2:0 to BGR at half the size, where the colour planes already have the right size.

This is what 640x480 and 640x360 cameras need, and it is faster than FFmpeg's general scaler.
"""

from functools import cache

import av
import cv2
import numpy as np

from agent.sources.frame import Size
from algorithms.arrays import Array, Image

_BT601, _BT709 = (0.299, 0.114), (0.2126, 0.0722)
_LUMA_WEIGHTS = {1: _BT709, 2: _BT601, 5: _BT601, 6: _BT601}
"""Of red and blue, by H.273's number for the matrix. 2 is "unspecified"."""
_FULL_RANGE = 2


def can_halve(picture: av.VideoFrame, size: Size) -> bool:
    return (
        (picture.width, picture.height) == (2 * size[0], 2 * size[1])
        and picture.format.name in ("yuv420p", "yuvj420p")
        and picture.colorspace in _LUMA_WEIGHTS
    )


def halve(picture: av.VideoFrame) -> Image:
    """Reads the decoder's planes in place."""
    y: Image
    u: Image
    v: Image
    y, u, v = (
        np.ndarray((plane.height, plane.width), np.uint8, memoryview(plane), strides=(plane.line_size, 1))
        for plane in picture.planes
    )
    is_full_range = picture.color_range == _FULL_RANGE or picture.format.name == "yuvj420p"
    samples = cv2.merge([cv2.resize(y, u.shape[::-1], interpolation=cv2.INTER_AREA), u, v])
    return cv2.transform(samples, _to_bgr(picture.colorspace, is_full_range))


@cache
def _to_bgr(colorspace: int, is_full_range: bool) -> Array:
    """The 3x4 matrix that takes (Y, Cb, Cr, 1) to (B, G, R)."""
    red, blue = _LUMA_WEIGHTS[colorspace]
    black, luma_gain, chroma_gain = (0, 1.0, 1.0) if is_full_range else (16, 255 / 219, 255 / 224)
    luma = luma_gain * np.array([1, 0, 0, -black])
    b = luma + 2 * (1 - blue) * chroma_gain * np.array([0, 1, 0, -128])
    r = luma + 2 * (1 - red) * chroma_gain * np.array([0, 0, 1, -128])
    return np.array([b, (luma - red * r - blue * b) / (1 - red - blue), r], np.float32)
