"""The picture that `background` writes."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.evaluation.image_files import encode
from agent.evaluation.outputs import explaining_failure
from agent.sources.listing import TIFF_SUFFIXES
from algorithms.arrays import Image

_DEPTHS = {".png": ("uint8", "uint16"), ".jpg": ("uint8",), ".jpeg": ("uint8",)}
"""What each format holds of a grey or colour picture. TIFF holds any."""


class BackgroundFile:
    """Checks all that it can at once, so that no work is lost to a wrong name."""

    def __init__(self, path: Path, frame: Image, inputs: Iterable[Path], *, overwrite: bool) -> None:
        self._path, self._suffix = path, path.suffix.lower()
        with explaining_failure(path):
            if path.exists():
                if not path.is_file():
                    raise UserError(f"{path} is not a file; give --output a name such as background.png")
                if any(map(path.samefile, inputs)):
                    raise UserError(f"{path} is one of the inputs; give --output another name")
                if not overwrite:
                    raise UserError(f"{path} exists; choose another name or add --overwrite")
            self._check_format(frame)
            path.parent.mkdir(parents=True, exist_ok=True)
            tempfile.TemporaryFile(dir=path.parent).close()

    def write(self, picture: Image) -> None:
        """An earlier picture stays until the new one is whole."""
        natural_suffix, content = encode(picture)
        if natural_suffix not in (self._suffix, *TIFF_SUFFIXES):
            content = cv2.imencode(self._suffix, picture)[1].tobytes()
        with explaining_failure(self._path), tempfile.TemporaryDirectory(prefix=".", dir=self._path.parent) as folder:
            draft = Path(folder, self._path.name)
            draft.write_bytes(content)
            draft.replace(self._path)

    def _check_format(self, frame: Image) -> None:
        if self._suffix in TIFF_SUFFIXES:
            return
        if self._suffix not in _DEPTHS:
            raise UserError(f"cannot tell the format of {self._path}; end --output with .png, .tif or .jpg")
        bands = np.atleast_3d(frame).shape[2]
        if bands not in (1, 3) or frame.dtype.name not in _DEPTHS[self._suffix]:
            raise UserError(f"{self._suffix} cannot hold {bands}-band frames of {frame.dtype}; end --output with .tif")
