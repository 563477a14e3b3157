"""Turns and flips frames before anything else sees them, so that every region refers to the picture as shown."""

from dataclasses import dataclass

import cv2
import numpy as np

from agent.sources.frame import Frame, Size, WorkingSize
from algorithms.arrays import Image

_TURNS = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}
_MAX_OPENCV_PIXEL_BYTES = 4


@dataclass(frozen=True)
class Orientation:
    rotation: int = 0
    """Degrees clockwise."""
    flip: str | None = None

    def before(self, working_size: WorkingSize | None) -> WorkingSize | None:
        """What to ask of the decoder, which scales a picture that is not yet turned."""
        if working_size is None:
            return None
        return lambda width, height: self._turned(working_size(*self._turned((width, height))))

    def apply(self, frame: Frame) -> Frame:
        if not self.rotation and not self.flip:
            return frame
        unscaled = None if frame.unscaled is None else lambda: self._image(frame.full_image())
        return Frame(self._image(frame.image), frame.t, frame.index, self._turned(frame.size), unscaled)

    def _turned(self, size: Size) -> Size:
        return (size[1], size[0]) if self.rotation % 180 else size

    def _image(self, image: Image) -> Image:
        # OpenCV is many times faster on small pixels, but does not take every number of bands.
        if image[0, 0].nbytes > _MAX_OPENCV_PIXEL_BYTES:
            image = np.rot90(image, -self.rotation // 90)
            return np.ascontiguousarray(np.flip(image, int(self.flip == "horizontal")) if self.flip else image)
        if self.rotation:
            image = cv2.rotate(image, _TURNS[self.rotation])
        return cv2.flip(image, int(self.flip == "horizontal")) if self.flip else image
