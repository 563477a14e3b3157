"""One picture, in the format that its name asks for."""

from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.files import explaining_failure, replacing
from agent.offline.outputs.files import check_output
from agent.offline.outputs.image_files import encode
from agent.sources.listing import TIFF_SUFFIXES
from algorithms.arrays import Image

_DEPTHS = {".png": ("uint8", "uint16"), ".jpg": ("uint8",), ".jpeg": ("uint8",)}
"""What each format holds of a grey or colour picture. TIFF holds any."""


class PictureFile:
    """Checks all that it can at once, so that no work is lost to a wrong name."""

    def __init__(self, path: Path, frame: Image, inputs: Iterable[Path], *, overwrite: bool) -> None:
        self._path, self._suffix = path, path.suffix.lower()
        if not path.is_dir():
            self._check_format(frame)
        check_output(path, inputs, overwrite=overwrite)

    def write(self, picture: Image) -> None:
        natural_suffix, content = encode(picture)
        if natural_suffix not in (self._suffix, *TIFF_SUFFIXES):
            content = cv2.imencode(self._suffix, picture)[1].tobytes()
        with explaining_failure(self._path), replacing(self._path) as file:
            file.write(content)

    def _check_format(self, frame: Image) -> None:
        if self._suffix in TIFF_SUFFIXES:
            return
        if self._suffix not in _DEPTHS:
            raise UserError(f"cannot tell the format of {self._path}; end --output with .png, .tif or .jpg")
        bands = np.atleast_3d(frame).shape[2]
        if bands not in (1, 3) or frame.dtype.name not in _DEPTHS[self._suffix]:
            raise UserError(f"{self._suffix} cannot hold {bands}-band frames of {frame.dtype}; end --output with .tif")
