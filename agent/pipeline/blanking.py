"""What is kept out of sight: privacy regions in frames, and those and ignore regions in masks."""

import hashlib
import json

import numpy as np

from agent.config import DetectionSettings
from agent.pipeline.scaling import enlarge_mask
from agent.sources import Frame, Size
from algorithms.arrays import Array, Image, Mask
from algorithms.objects.geometry import fill_polygons, widen

PRIVACY_MARGIN = 5
"""Working pixels. A decoder's scaling spreads a pixel over its neighbours, and its colour twice as far."""


def privacy_fingerprint(settings: DetectionSettings) -> str:
    """Changes when the privacy regions do. Whatever was stored under another one has to go."""
    return hashlib.sha256(json.dumps(sorted(settings.privacy.values())).encode()).hexdigest()[:16]


class Blanking:
    """The regions of one camera, on its working grid."""

    def __init__(self, settings: DetectionSettings, size: Size) -> None:
        self._private = self._watched = None
        self._kept_bytes: Array = np.empty(0, np.uint8)
        if settings.privacy:
            self._private = widen(fill_polygons(settings.privacy.values(), size), PRIVACY_MARGIN)
        if settings.privacy or settings.ignore:
            ignored = fill_polygons(settings.ignore.values(), size)
            self._watched = ~(ignored if self._private is None else ignored | self._private)

    def conceal(self, frame: Frame, image: Image) -> tuple[Frame, Image]:
        """The frame and its working image, with zero in every band of the privacy regions."""
        if (private := self._private) is None:
            return frame, image
        if self._kept_bytes.size != image.nbytes:
            self._kept_bytes = (~private).repeat(image.nbytes // private.size)
        # On bytes, one operation serves every type and number of bands, and clears NaN too.
        raw = np.ascontiguousarray(image).reshape(-1).view(np.uint8)
        blanked = (raw & self._kept_bytes).view(image.dtype).reshape(image.shape)

        def unscaled() -> Image:
            picture = frame.full_image().copy()
            picture[enlarge_mask(private, frame.size) > 0] = 0
            return picture

        return Frame(blanked, frame.t, frame.index, frame.size, unscaled), blanked

    def clear(self, mask: Mask) -> Mask:
        return mask if self._watched is None else mask & self._watched
