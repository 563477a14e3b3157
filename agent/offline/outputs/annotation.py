"""Draws what the pipeline found onto its frame."""

import cv2
import numpy as np

from agent.messages import TrackPose
from agent.pipeline import Observation
from agent.pipeline.drawing import draw_boxes
from algorithms.arrays import Image, Mask
lazy from agent.offline.outputs.pose_drawing import draw_pose

_HALFWAY_TO_RED = np.array([[0.5, 0, 0, 0], [0, 0.5, 0, 0], [0, 0, 0.5, 127]])
_WHITE, _BLACK = (255, 255, 255), (0, 0, 0)
_FONT = cv2.FONT_HERSHEY_SIMPLEX
_WIDTH_PER_FONT_SCALE = 1600
_SMALLEST_FONT_SCALE = 0.4


def annotate(observation: Observation) -> Image:
    """A BGR picture at the source's size, with boxes, poses, the foreground in red, and the time, frame and event."""
    picture = draw_boxes(observation)
    if observation.working_mask.any():
        _tint(picture, observation.mask)
    for found in observation.objects:
        if found.pose is not None and found.visible:
            _draw_pose(picture, found.pose, found.box)
    event = f"  event {observation.event_id}" if observation.motion else ""
    _write_caption(picture, f"{observation.frame.t:.2f} s  frame {observation.frame.index}{event}")
    return picture


def _draw_pose(picture: Image, pose: TrackPose, box: tuple[int, int, int, int]) -> None:
    """It may be from an earlier frame, so it moves with the middle of its box."""
    moved = np.subtract(box, pose.box)
    draw_pose(picture, np.array(pose.points) + moved[:2] + moved[2:] / 2, pose.bones)


def _tint(picture: Image, mask: Mask) -> None:
    # OpenCV's masked arithmetic is several times slower than a masked copy.
    x, y, width, height = cv2.boundingRect(mask)
    box = np.s_[y : y + height, x : x + width]
    cv2.copyTo(cv2.transform(picture[box], _HALFWAY_TO_RED), mask[box], picture[box])


def _write_caption(picture: Image, text: str) -> None:
    scale = max(_SMALLEST_FONT_SCALE, picture.shape[1] / _WIDTH_PER_FONT_SCALE)
    (width, height), margin = cv2.getTextSize(text, _FONT, scale, 1)
    cv2.rectangle(picture, (0, 0, width + 2 * margin, height + 2 * margin), _BLACK, cv2.FILLED)
    cv2.putText(picture, text, (margin, height + margin), _FONT, scale, _WHITE, 1, cv2.LINE_AA)
