"""Observations as pictures for people."""

import cv2
import numpy as np

from agent.pipeline.observation import Observation
from algorithms.arrays import Image
from algorithms.background.white_level import white_level

_BOX_COLOUR = (60, 220, 60)
_WIDTH_PER_LINE_PIXEL = 400


def viewable(image: Image) -> Image:
    """A new 8-bit BGR picture. Bands that are not BGR are averaged into grey."""
    bands = np.atleast_3d(image)
    count, scale = bands.shape[2], 255 / white_level(image)
    if count == 3:
        return cv2.convertScaleAbs(bands, alpha=scale)
    # NumPy's own sum is several times slower along so short an axis.
    total = bands if count == 1 else np.einsum("yxb->yx", bands, dtype=np.float32, casting="same_kind")
    return cv2.cvtColor(cv2.convertScaleAbs(total, alpha=scale / count), cv2.COLOR_GRAY2BGR)


def draw_boxes(observation: Observation) -> Image:
    """The frame at the source's size, in 8-bit BGR, with a box around each object."""
    picture = viewable(observation.frame.full_image())
    thickness = 1 + picture.shape[1] // _WIDTH_PER_LINE_PIXEL
    for found in observation.objects:
        cv2.rectangle(picture, found.box, _BOX_COLOUR, thickness)
    return picture
