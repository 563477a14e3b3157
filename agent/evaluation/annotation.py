"""Draws what the pipeline found onto its frame."""

import cv2

from agent.pipeline import Observation
from agent.pipeline.drawing import draw_boxes
from algorithms.arrays import Image

_RED_TINT = (-70, -70, 90, 0)
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WIDTH_PER_FONT_SCALE = 1600
_SMALLEST_FONT_SCALE = 0.4


def annotate(observation: Observation) -> Image:
    """A BGR picture at the source's size, with the boxes, the foreground in red, and the time, frame and event."""
    picture = draw_boxes(observation)
    if observation.working_mask.any():
        cv2.add(picture, _RED_TINT, picture, observation.mask)
    event = f"  event {observation.event_id}" if observation.motion else ""
    _write_caption(picture, f"{observation.frame.t:.2f} s  frame {observation.frame.index}{event}")
    return picture


def _write_caption(picture: Image, text: str) -> None:
    scale = max(_SMALLEST_FONT_SCALE, picture.shape[1] / _WIDTH_PER_FONT_SCALE)
    (width, height), margin = cv2.getTextSize(text, _FONT, scale, 1)
    cv2.rectangle(picture, (0, 0, width + 2 * margin, height + 2 * margin), _BLACK, cv2.FILLED)
    cv2.putText(picture, text, (margin, height + margin), _FONT, scale, _WHITE, 1, cv2.LINE_AA)
