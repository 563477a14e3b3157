"""Masks and snapshots as image files that say which frame they show."""

import struct
import zlib

import cv2

from agent.config.mqtt import DEFAULT_MAX_PAYLOAD_KB
from agent.pipeline import Observation
from agent.pipeline.drawing import draw_boxes, viewable
from algorithms.arrays import Image

JPEG_QUALITIES = (85, 50, 20)
PREVIEW_QUALITY = 60
PREVIEW_SIDE = 640
PNG_KEYWORD = b"stillwatch"

# Level 6 makes a mask a third of the size that OpenCV's default does, for a tenth of a millisecond more.
_PNG_OPTIONS = (cv2.IMWRITE_PNG_BILEVEL, 1, cv2.IMWRITE_PNG_COMPRESSION, 6)
_PNG_HEADER_BYTES = 33  # The signature and IHDR, which must come first.
_JPEG_HEADER_BYTES = 20  # SOI and JFIF's APP0, which must come first.
_JPEG_COMMENT = 0xFFFE


def mask_png(observation: Observation) -> bytes:
    """A 1-bit PNG at the source's size, with the frame's label in a text chunk."""
    png = cv2.imencode(".png", observation.mask, _PNG_OPTIONS)[1].tobytes()
    text = PNG_KEYWORD + b"\0" + observation.label.to_json().encode()
    chunk = struct.pack(">I", len(text)) + b"tEXt" + text + struct.pack(">I", zlib.crc32(b"tEXt" + text))
    return png[:_PNG_HEADER_BYTES] + chunk + png[_PNG_HEADER_BYTES:]


def snapshot_jpeg(observation: Observation) -> bytes:
    """The frame with its boxes, and its label in a comment. A large one is made coarser, so that it can be sent."""
    return _labelled_jpeg(draw_boxes(observation), observation, JPEG_QUALITIES)


def preview_jpeg(observation: Observation) -> bytes:
    """What the model saw, which spares converting the whole frame. Its label has the source's size."""
    image = viewable(observation.working_image)
    height, width = image.shape[:2]
    if (scale := PREVIEW_SIDE / max(width, height)) < 1:
        size = (max(1, round(width * scale)), max(1, round(height * scale)))
        image = cv2.resize(image, size, interpolation=cv2.INTER_AREA)
    return _labelled_jpeg(image, observation, (PREVIEW_QUALITY,))


def _labelled_jpeg(image: Image, observation: Observation, qualities: tuple[int, ...]) -> bytes:
    text = observation.label.to_json().encode()
    comment = struct.pack(">HH", _JPEG_COMMENT, len(text) + 2) + text
    for quality in qualities:
        jpeg = cv2.imencode(".jpg", image, [cv2.IMWRITE_JPEG_QUALITY, quality])[1].tobytes()
        if len(jpeg) + len(comment) <= 1000 * DEFAULT_MAX_PAYLOAD_KB:
            break
    return jpeg[:_JPEG_HEADER_BYTES] + comment + jpeg[_JPEG_HEADER_BYTES:]
