"""Puts a person and their shadow into a picture."""

import math

import cv2
import numpy as np

from algorithms.arrays import Floats, Mask
from algorithms.synthetic.figure import draw_figure
from algorithms.synthetic.walker import Pose, Walker

# A cast shadow is the figure laid on the ground: this far right and up the picture, per unit of height.
_SHADOW_RIGHT, _SHADOW_UP = 0.55, 0.16


def paint_walker(walker: Walker, pose: Pose, light: Floats, truth: Mask, responses: Floats, shadows: float) -> None:
    """Changes (H, W, bands) `light` and `truth` in place."""
    height, width = truth.shape
    x, y, tall = pose.x * width, pose.y * height, walker.height * height
    reach = 0.4 + (_SHADOW_RIGHT if shadows else 0)
    left, right = math.floor(x - 0.4 * tall), math.ceil(x + reach * tall)
    top, bottom = math.floor(y - 1.05 * tall), math.ceil(y + 0.1 * tall)
    if right <= 0 or bottom <= 0 or left >= width or top >= height:
        return
    colour, cover = draw_figure(pose, walker.outfit, tall, (x - left, y - top), (right - left, bottom - top))
    in_frame = np.s_[max(top, 0) : bottom, max(left, 0) : right]
    in_patch = np.s_[max(-top, 0) : height - top, max(-left, 0) : width - left]
    behind = light[in_frame]
    if shadows:
        behind *= 1 - shadows * _cast_shadow(cover, y - top, tall)[in_patch][:, :, None]
    share = cover[in_patch][:, :, None]
    if walker.spectrum is None:
        behind += colour[in_patch] @ responses - share * behind
    else:
        levels = np.array(walker.spectrum, np.float32)  # None becomes NaN, and then no change.
        behind += share * np.nan_to_num(levels - behind)
    truth[in_frame][cover[in_patch] >= 0.5] = 255


def _cast_shadow(cover: Floats, ground: float, tall: float) -> Floats:
    flatten = np.array([[1, -_SHADOW_RIGHT, _SHADOW_RIGHT * ground], [0, _SHADOW_UP, (1 - _SHADOW_UP) * ground]])
    shadow = cv2.warpAffine(cover, flatten, (cover.shape[1], cover.shape[0]))
    return np.asarray(cv2.GaussianBlur(shadow, (0, 0), 0.012 * tall), np.float32)
