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
    shown = bands if bands.shape[2] == 3 else np.dstack([bands.mean(axis=2, dtype=np.float32)] * 3)
    return cv2.convertScaleAbs(shown, alpha=255 / white_level(image))


def draw_boxes(observation: Observation) -> Image:
    """The frame at the source's size, in 8-bit BGR, with a box around each object."""
    picture = viewable(observation.frame.full_image())
    thickness = 1 + picture.shape[1] // _WIDTH_PER_LINE_PIXEL
    for found in observation.objects:
        cv2.rectangle(picture, found.box, _BOX_COLOUR, thickness)
    return picture
