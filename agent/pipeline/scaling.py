"""Between the source's pixels and the smaller grid that the model works on."""

import math
from collections.abc import Sequence

import cv2
import numpy as np

from agent.config import DetectionSettings
from agent.errors import UserError
from agent.sources import Frame, Size
from algorithms.arrays import Image, Mask
from algorithms.objects.averaging import average_down

_SAME_SHAPE = 0.02  # Aspect ratios this close differ by rounding, as 1920x1080 and 1920x1088 do.


def working_size(settings: DetectionSettings, width: int, height: int) -> Size:
    """The size at which the model sees a source of this size."""
    return (width, height) if settings.max_pixels == "native" else fit_within((width, height), settings.max_pixels)


def fit_within(size: Size, max_pixels: int) -> Size:
    """Divide by the smallest whole factor that fits: whole factors are the fastest to scale by, and do not alias."""
    width, height = size
    factor = math.ceil(math.sqrt(width * height / max_pixels))
    return max(width // factor, 1), max(height // factor, 1)


def shrink(image: Image, size: Size) -> Image:
    """Average the image down to `size`, unless it is that size already."""
    if image.shape[1::-1] == size:
        return image
    (height, width), bands = image.shape[:2], np.atleast_3d(image).shape[2]
    # OpenCV is quick only at halving grey and colour. A picture of the empty scene may have to grow.
    if ((width, height) == (2 * size[0], 2 * size[1]) and bands in (1, 3, 4)) or width < size[0] or height < size[1]:
        return cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return average_down(image, size)


def in_layout_of(frame: Frame, background: Frame) -> Image:
    """The background's image, if it differs from the frame's in nothing but scale."""
    layouts = [(np.atleast_3d(each.image).shape[2], each.image.dtype.name) for each in (background, frame)]
    aspects = [width / height for width, height in (background.size, frame.size)]
    if layouts[0] != layouts[1] or not math.isclose(*aspects, rel_tol=_SAME_SHAPE):
        given, wanted = (
            f"{each.size[0]}x{each.size[1]} with {bands} band{'s' * (bands > 1)} of {dtype}"
            for each, (bands, dtype) in zip((background, frame), layouts, strict=True)
        )
        raise UserError(f"the background is {given}, but the frames are {wanted}; make it from this camera's footage")
    return background.image


def enlarge_mask(mask: Mask, size: Size) -> Mask:
    """The mask in the source's pixels."""
    if mask.shape[::-1] == size:
        return mask
    # How many of the source's columns and rows each one of the mask covers.
    widths, heights = (
        np.diff((np.arange(small + 1) * large + small // 2) // small)
        for small, large in zip(mask.shape[::-1], size, strict=True)
    )
    return mask.repeat(widths, axis=1).repeat(heights, axis=0)


def enlarge_box(corners: Sequence[int], mask: Mask, size: Size) -> tuple[int, int, int, int]:
    """x, y, width and height in the source's pixels, from corners on the grid of `mask`. It fits the enlarged mask."""
    left, top, right, bottom = (
        (min(max(corner, 0), small) * large + small // 2) // small
        for corner, small, large in zip(corners, mask.shape[::-1] * 2, size * 2, strict=True)
    )
    return left, top, right - left, bottom - top
