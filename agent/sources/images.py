"""Still images, one file a frame."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.sources.envi import read_envi
from agent.sources.frame import Frame, Source, check_rate, check_size
from agent.sources.listing import ENVI_SUFFIX, TIFF_SUFFIXES
from algorithms.arrays import Image
from algorithms.background.base import MAX_PIXELS
from algorithms.background.protocol import DEFAULT_FPS
lazy from agent.sources.tiff import read_tiff  # Most installations never read a TIFF.


class ImageSource(Source):
    """Images of one size, type and number of bands, evenly spaced in time."""

    def __init__(self, files: Sequence[Path], fps: float | None = None) -> None:
        check_rate(fps)
        self.files = tuple(files)
        self.fps = fps or DEFAULT_FPS
        self.length = len(files)
        self._first = read_image(files[0])

    def __iter__(self) -> Iterator[Frame]:
        first = self._first
        for index, path in enumerate(self.files):
            image = read_image(path) if index else first
            if (image.shape, image.dtype) != (first.shape, first.dtype):
                raise UserError(
                    f"{path} is {_describe(image)}, but {self.files[0].name} is {_describe(first)}; "
                    "frames must all have one size and type, so move the odd file or select with a glob"
                )
            yield Frame(image, index / self.fps, index, (image.shape[1], image.shape[0]))


def read_image(path: Path) -> Image:
    """The upright picture at its own depth, as grey, BGR or a stack of bands, with no alpha or palette."""
    try:
        if path.stat().st_size == 0:
            raise UserError(f"{path} is empty (0 bytes); replace or remove it")
        if path.suffix.lower() == ENVI_SUFFIX:
            return read_envi(path)
        if path.suffix.lower() in TIFF_SUFFIXES:
            return read_tiff(path)
        # Unlike `imread`, this refuses a JPEG that is cut off, where that would fill the rest with grey.
        image = cv2.imdecode(np.fromfile(path, np.uint8), cv2.IMREAD_ANYCOLOR | cv2.IMREAD_ANYDEPTH)
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror}") from None
    except cv2.error:
        raise UserError(f"{path} is over the limit of {MAX_PIXELS:,} pixels, or damaged; scale it down") from None
    if image is None:
        raise UserError(f"{path} is truncated, damaged or not an image; replace or remove it")
    check_size(path, image.shape[1], image.shape[0])
    return image


def _describe(image: Image) -> str:
    bands = "1 band" if image.ndim == 2 else f"{image.shape[2]} bands"
    return f"{image.shape[1]}x{image.shape[0]} with {bands} of {image.dtype}"
