"""Zeroes the privacy regions in frames, and both privacy and ignore regions in masks."""

import hashlib
import json

import cv2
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
    # Turning the picture moves the regions over the scene.
    turned = [getattr(settings, "rotation", 0), getattr(settings, "flip", None)] if settings.privacy else []
    return hashlib.sha256(json.dumps([sorted(settings.privacy.values()), turned]).encode()).hexdigest()[:16]


class _Eraser:
    """Zeroes a region in place, and touches only the rows that it spans."""

    def __init__(self, region: Mask) -> None:
        self.region = region
        _, top, _, height = cv2.boundingRect(region)
        self._rows = slice(top, top + height)
        self._kept_bytes: Array = np.empty(0, np.uint8)

    def erase(self, array: Array) -> None:
        # On bytes, one operation serves every type and number of bands, and clears NaN too.
        raw = np.frombuffer(array[self._rows].data, np.uint8)
        if self._kept_bytes.size != raw.size:
            self._kept_bytes = (~self.region[self._rows]).repeat(array.nbytes // self.region.size)
        raw &= self._kept_bytes


class Blanking:
    """The regions of one camera, on its working grid."""

    def __init__(self, settings: DetectionSettings, size: Size) -> None:
        self._private = self._unwatched = None
        if settings.privacy:
            self._private = _Eraser(widen(fill_polygons(settings.privacy.values(), size), PRIVACY_MARGIN))
        if settings.privacy or settings.ignore:
            ignored = fill_polygons(settings.ignore.values(), size)
            self._unwatched = _Eraser(ignored if self._private is None else ignored | self._private.region)

    def conceal(self, frame: Frame, image: Image) -> tuple[Frame, Image]:
        """Copies of the frame and its working image, with zero in every band of the privacy regions."""
        if (private := self._private) is None:
            return frame, image
        blanked = image.copy()
        private.erase(blanked)

        def unscaled() -> Image:
            picture = frame.full_image().copy()
            _Eraser(enlarge_mask(private.region, frame.size)).erase(picture)
            return picture

        return Frame(blanked, frame.t, frame.index, frame.size, unscaled), blanked

    def clear(self, mask: Mask) -> Mask:
        """May write into the mask, which a model makes anew for each frame."""
        if self._unwatched is not None:
            mask = np.ascontiguousarray(mask)
            self._unwatched.erase(mask)
        return mask
