"""Training pictures: each example at one size, shaken, turned and mirrored, as sheets of equal shape."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import cv2
import numpy as np

from algorithms.arrays import Array, Image
from algorithms.parts.features import CELL, CHANNELS, OBJECT_CELLS, as_colour, cell_channels
from algorithms.parts.forest import Bytes
from algorithms.parts.maps import INNER, REACH, TILE, sheet_depth
from algorithms.parts.pose import Example

FOLDS = 3
VALIDATION = FOLDS
"""The fold that no tree learns from."""

_TURN, _ZOOM, _SHIFT = 10.0, 0.09, 2.0
"""Standard deviations: degrees, ln of the scale, and cells."""
_GAIN, _SATURATION = 0.15, 0.25
_GREY_SHARE = 0.05
"""Cameras turn grey at night."""
_STRAY_SHARE = 0.1
"""Of an example's views, these look anywhere in its picture."""
_BACKGROUND_SHARE = 0.08


@dataclass(frozen=True, slots=True)
class Views:
    sheets: Bytes
    """(views, TILE, TILE, depth)"""
    points: Array
    """(views, parts, 2) in cells inside the margin. They may lie beyond it."""
    folds: Array
    """(views,). Tree t never sees fold t mod FOLDS, so it can score that fold as if it were new."""
    is_centred: Array

    def unseen_trees(self, view: int) -> slice:
        return slice(None) if self.folds[view] == VALIDATION else slice(int(self.folds[view]), None, FOLDS)

    def seen_by(self, tree: int) -> Array:
        return np.asarray((self.folds != tree % FOLDS) & (self.folds != VALIDATION))


def make_views(
    examples: Sequence[Example],
    sizes: Array,
    folds: Array,
    backgrounds: Sequence[Image],
    mirror: Array | None,
    count: int,
    rng: np.random.Generator,
    progress: Callable[[int, int], None],
) -> Views:
    """`count` views of the examples in turn, and a few more of the backgrounds."""
    parts = len(examples[0].points)
    total = count + (round(_BACKGROUND_SHARE * count) if len(backgrounds) else 0)
    views = Views(
        np.zeros((total, TILE, TILE, sheet_depth(parts)), np.uint8),
        np.full((total, parts, 2), np.nan),
        np.zeros(total, int),
        np.zeros(total, bool),
    )
    for view in range(total):
        if view < count:
            lap, index = divmod(view, len(examples))
            image, points, size = examples[index].image, examples[index].points, sizes[index]
            views.folds[view], views.is_centred[view] = folds[index], lap == 0 or rng.random() > _STRAY_SHARE
        else:
            lap, index = divmod(view - count, len(backgrounds))
            image, points = backgrounds[index], views.points[view]
            size = min(image.shape[:2]) * rng.uniform(0.3, 0.8)
            views.folds[view] = index % FOLDS
        if views.is_centred[view]:
            centre = (np.nanmin(points, axis=0) + np.nanmax(points, axis=0)) / 2
        else:
            centre = rng.random(2) * image.shape[1::-1]
        is_flipped = mirror is not None and (lap + index) % 2 == 1
        picture, moved = _shaken(image, points, centre, size, is_flipped, rng)
        views.sheets[view, :, :, :CHANNELS] = cell_channels(picture)
        views.points[view] = moved[mirror] if is_flipped else moved
        progress(view + 1, total)
    return views


def _shaken(
    image: Image, points: Array, centre: Array, size: float, is_flipped: bool, rng: np.random.Generator
) -> tuple[Image, Array]:
    zoom = OBJECT_CELLS * CELL / size * np.exp(rng.normal(0, _ZOOM))
    if zoom < 1:  # Warping alone would alias.
        shape = np.maximum(np.rint(np.array(image.shape[1::-1]) * zoom), 1).astype(int)
        shrink = shape / image.shape[1::-1]
        image = cv2.resize(image, shape.tolist(), interpolation=cv2.INTER_AREA)
        points, centre, zoom = (points + 0.5) * shrink - 0.5, centre * shrink, 1
    linear = cv2.getRotationMatrix2D((0, 0), rng.normal(0, _TURN), zoom)[:, :2] * [-1 if is_flipped else 1, 1]
    shift = (REACH + INNER / 2 + rng.normal(0, _SHIFT, 2)) * CELL - linear @ centre
    picture = cv2.warpAffine(
        as_colour(image), np.column_stack([linear, shift]), (TILE * CELL,) * 2, borderMode=cv2.BORDER_REPLICATE
    )
    saturation = np.exp(rng.normal(0, _SATURATION)) * (rng.random() > _GREY_SHARE)
    mixing = (saturation * np.eye(3) + (1 - saturation) / 3) * np.exp(rng.normal(0, _GAIN))
    picture = cv2.transform(picture, mixing)
    return picture, (points @ linear.T + shift + 0.5) / CELL - 0.5 - REACH
