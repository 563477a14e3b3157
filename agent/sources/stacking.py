"""Makes one camera's frame from those of its sources: turned, aligned, and with their bands side by side."""

from collections.abc import Iterator, Sequence
from functools import partial

import cv2
import numpy as np

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import Frame, Size, Source
from agent.sources.levels import AutoLevels
from agent.sources.orientation import Orientation
from algorithms.arrays import Array, Image
from algorithms.background.base import MAX_BANDS

_OPENCV_BANDS = 4


def needs_stacker(layers: Sequence[SourceSettings]) -> bool:
    """False for a single source whose frames are used as they come."""
    return len(layers) > 1 or bool(layers[0].rotation or layers[0].flip or layers[0].levels)


class Stacker:
    """The first source defines the picture, and with it every region, box and mask."""

    def __init__(self, layers: Sequence[SourceSettings]) -> None:
        self._layers = [_Layer(settings) for settings in layers]

    def stack(self, frames: Sequence[Frame | None], t: float, index: int) -> Frame | None:
        """A source that has never given a frame is left out. Without the first, regions would have no place."""
        if frames[0] is None:
            return None
        parts = [(layer, layer.turn(frame)) for layer, frame in zip(self._layers, frames, strict=True) if frame]
        first = parts[0][1]
        if len(parts) == 1 and self._layers[0].levels is None:
            return Frame(first.image, t, index, first.size, first.unscaled)
        # The models have one scale for all bands, on which 8-bit bands would vanish beside 16-bit ones.
        if len({frame.image.dtype if layer.levels is None else np.dtype(np.uint8) for layer, frame in parts}) > 1:
            for layer, frame in parts:
                layer.follow_levels(frame.image, t)
        grid = (first.image.shape[1], first.image.shape[0])
        image = _merge([layer.place(frame.image, frame.size, first.size, grid) for layer, frame in parts])
        return Frame(image, t, index, first.size, None if grid == first.size else partial(_full_image, parts))


class _Layer:
    def __init__(self, settings: SourceSettings) -> None:
        self.turn = Orientation(settings.rotation, settings.flip).apply
        self.levels = settings.levels
        self._auto_levels = AutoLevels()
        self._homography = getattr(settings, "homography", None)

    def follow_levels(self, image: Image, t: float) -> None:
        if self.levels is None and image.dtype != np.uint8:
            self._auto_levels.follow(image, t)

    def place(self, image: Image, own_size: Size, camera_size: Size, grid: Size) -> Image:
        """The layer's picture, at whatever size it was decoded, on a grid that covers the camera's."""
        if levels := self.levels or self._auto_levels.levels:
            black, white = levels
            scaled = (image - np.float32(black)) * np.float32(255 / (white - black))
            image = np.nan_to_num(scaled, copy=False).clip(0, 255).round().astype(np.uint8)
        size = (image.shape[1], image.shape[0])
        if self._homography is None and size == grid:
            return image
        to_camera = _stretch(own_size, camera_size) if self._homography is None else np.array(self._homography)
        matrix = _stretch(camera_size, grid) @ to_camera @ _stretch(size, own_size)
        # Past its edge a layer is blank. A stretched one covers the picture, and has no such edge.
        border = cv2.BORDER_REPLICATE if self._homography is None else cv2.BORDER_CONSTANT
        bands = np.atleast_3d(image)
        groups = (bands[..., start : start + _OPENCV_BANDS] for start in range(0, bands.shape[2], _OPENCV_BANDS))
        return _merge([cv2.warpPerspective(group, matrix, grid, borderMode=border) for group in groups])


def _stretch(source: Size, target: Size) -> Array:
    """Between the pixel centres of two grids that cover the same picture."""
    x, y = target[0] / source[0], target[1] / source[1]
    return np.array([[x, 0, (x - 1) / 2], [0, y, (y - 1) / 2], [0, 0, 1]])


def _merge(images: Sequence[Image]) -> Image:
    if len(images) == 1:
        return images[0]
    if len({image.dtype for image in images}) > 1:  # A blank layer has no levels yet.
        images = [image if image.dtype == np.uint8 else np.zeros(image.shape, np.uint8) for image in images]
    merged = np.dstack(images)
    if merged.shape[2] > MAX_BANDS:
        raise UserError(f"the stacked sources have {merged.shape[2]} bands, over the limit of {MAX_BANDS}")
    return merged


def _full_image(parts: Sequence[tuple[_Layer, Frame]]) -> Image:
    size = parts[0][1].size
    return _merge([layer.place(frame.full_image(), frame.size, size, size) for layer, frame in parts])


class StackedRecordings(Source):
    """Recordings that began together. Each frame of the first is joined by the others' nearest in time."""

    def __init__(self, sources: Sequence[Source], layers: Sequence[SourceSettings]) -> None:
        self._sources, self._stacker = sources, Stacker(layers)
        self._delays = [layer.delay - layers[0].delay for layer in layers[1:]]
        self.fps, self.length = sources[0].fps, sources[0].length
        self.files = tuple(path for source in sources for path in source.files)

    def __iter__(self) -> Iterator[Frame]:
        others = [_Cursor(source) for source in self._sources[1:]]
        for frame in self._sources[0]:
            partners = [other.nearest(frame.t + delay) for other, delay in zip(others, self._delays, strict=True)]
            if stacked := self._stacker.stack([frame, *partners], frame.t, frame.index):
                yield stacked

    def close(self) -> None:
        for source in self._sources:
            source.close()


class _Cursor:
    def __init__(self, source: Source) -> None:
        self._frames = iter(source)
        self._current, self._next = next(self._frames), next(self._frames, None)

    def nearest(self, t: float) -> Frame:
        while self._next and (self._current.t + self._next.t) / 2 <= t:
            self._current, self._next = self._next, next(self._frames, None)
        return self._current
