"""Draws what the pipeline found onto its frame."""

import cv2
import numpy as np

from agent.pipeline import Observation
from algorithms.arrays import Image
from algorithms.background.white_level import white_level

_GREEN, _AMBER, _WHITE, _BLACK = (80, 220, 80), (0, 190, 255), (255, 255, 255), (0, 0, 0)
_TINT = (0, 0, 110, 0)


def annotate(observation: Observation) -> Image:
    """A BGR picture at the source's size: foreground in red, boxes green in an event and amber outside one."""
    frame = observation.frame
    picture = _viewable(frame.full_image())
    if observation.working_mask.any():
        cv2.add(picture, _TINT, picture, observation.mask)
    line = max(1, round(frame.size[0] / 640))
    for found in observation.objects:
        cv2.rectangle(picture, found.box, _GREEN if observation.motion else _AMBER, line)
    caption = f"{frame.t:.2f} s  frame {frame.index}" + (
        f"  event {observation.event_id}" if observation.motion else ""
    )
    scale = max(0.4, frame.size[0] / 1600)
    (width, height), descent = cv2.getTextSize(caption, cv2.FONT_HERSHEY_SIMPLEX, scale, line)
    cv2.rectangle(picture, (0, 0, width + 2 * descent, height + 2 * descent), _BLACK, cv2.FILLED)
    cv2.putText(
        picture, caption, (descent, height + descent), cv2.FONT_HERSHEY_SIMPLEX, scale, _WHITE, line, cv2.LINE_AA
    )
    return picture


def _viewable(image: Image) -> Image:
    scale = 255 / white_level(image)
    if image.ndim == 3 and image.shape[2] != 3:
        image = image.mean(axis=2, dtype=np.float32)
    eight_bit = cv2.convertScaleAbs(image, alpha=scale)
    return eight_bit if eight_bit.ndim == 3 else cv2.cvtColor(eight_bit, cv2.COLOR_GRAY2BGR)
