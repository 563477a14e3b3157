"""Pictures as the detector takes them: 8-bit, and cut and scaled around their object."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.offline.parts.labels import LabelledObject
from agent.pipeline.drawing import viewable
from agent.sources.images import read_image
from algorithms.arrays import Array, Image
from algorithms.metrics.parts import longer_side
from algorithms.parts.pose import Points

MIN_OBJECT_SIDE = 8
"""Pixels. Parts that span less cannot be told apart."""

_MARGIN = 0.25
"""Around the parts, as a share of their longer side, so that the crop shows all of the object and little else."""

_log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Crop:
    image: Image
    origin: Array
    zoom: Array
    """Its pixels for each of the picture's, along x and y."""

    @classmethod
    def of(cls, picture: Image, centre: Array, extent: Array | float, scale: float) -> Crop:
        """A copy of a box, moved and cut to fit inside the picture, then scaled."""
        limits = np.array(picture.shape[1::-1])
        size = np.minimum(np.ceil(extent), limits).astype(int)
        left, top = origin = np.clip(np.round(centre - size / 2), 0, limits - size).astype(int)
        box = picture[top : top + size[1], left : left + size[0]]
        scaled = np.maximum(np.round(size * scale), 1).astype(int)
        return cls(cv2.resize(box, scaled.tolist(), interpolation=cv2.INTER_AREA), origin, scaled / size)

    @classmethod
    def whole(cls, picture: Image, scale: float) -> Crop:
        return cls.of(picture, np.zeros(2), np.inf, scale)

    def from_picture(self, points: Points) -> Points:
        moved: Points = (points - self.origin + 0.5) * self.zoom - 0.5
        return moved

    def to_picture(self, points: Points) -> Points:
        moved: Points = (points + 0.5) / self.zoom - 0.5 + self.origin
        return moved


def read_picture(path: Path) -> Image:
    """Upright, in 8-bit BGR."""
    image = read_image(path)
    return image if image.dtype == np.uint8 and image.shape[2:] == (3,) else viewable(image)


def object_box(points: Points) -> tuple[Array, Array]:
    """The centre and the extent of the visible parts, with a margin."""
    low, high = np.nanmin(points, axis=0), np.nanmax(points, axis=0)
    return (low + high) / 2, high - low + 2 * _MARGIN * longer_side(points)


def inside(points: Points, picture: Image) -> Array:
    """Labels may count from a pixel's centre or from its corner, so a pixel beyond the edge is still inside."""
    return np.asarray(((points >= -1) & (points <= picture.shape[1::-1])).all(axis=1))


def large_enough(objects: Iterable[LabelledObject]) -> list[LabelledObject]:
    """Warns of those that it leaves out."""
    kept: list[LabelledObject] = []
    small: list[LabelledObject] = []
    for each in objects:
        (kept if longer_side(each.points) >= MIN_OBJECT_SIDE else small).append(each)
    reason = f"its visible parts span under {MIN_OBJECT_SIDE} pixels"
    if small and not kept:
        raise UserError(f"{small[0].where}: {reason}, as in all the others; give coordinates in pixels, not as shares")
    if small:
        _log.warning("left out %s and %d more like it: %s", small[0].where, len(small) - 1, reason)
    return kept


def with_pictures(objects: Iterable[LabelledObject]) -> Iterator[tuple[LabelledObject, Image]]:
    """Each object with its picture, which the labels must fit. Neighbours share one reading."""
    read = lru_cache(maxsize=1)(read_picture)
    for each in objects:
        try:
            picture = read(each.image)
        except UserError as cause:
            raise UserError(f"{each.where}: {cause}") from None
        _check_fit(each, picture)
        yield each, picture


def _check_fit(labelled: LabelledObject, picture: Image) -> None:
    height, width = picture.shape[:2]
    fix = f"{labelled.image} is {width}x{height} when upright; label it at that size and rotation"
    if labelled.picture_size not in (None, (width, height)):
        raise UserError(f"{labelled.where}: the labels are for a picture of {labelled.picture_size}, but {fix}")
    if 2 * inside(labelled.points, picture).sum() < np.isfinite(labelled.points[:, 0]).sum():
        raise UserError(f"{labelled.where}: most of the parts lie outside the picture. {fix}")
