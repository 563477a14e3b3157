"""Writes image files: a numbered one for each frame, a single picture, or overlays named after their pictures."""

import io
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

import cv2
import numpy as np
lazy import tifffile  # Most installations never write a TIFF.

from agent.errors import UserError
from agent.files import exists, explaining_failure, replacing
from agent.offline.outputs.files import check_output, refuse_input_folder, refuse_overwriting
from agent.offline.outputs.writer_thread import WriterThread
from agent.pipeline import Observation, Sink
from agent.sources.listing import TIFF_SUFFIXES
from algorithms.arrays import Image

_DEPTHS = {".png": ("uint8", "uint16"), ".jpg": ("uint8",), ".jpeg": ("uint8",)}
"""What each format holds of a grey or colour picture. TIFF holds any."""

_MAX_STEM = 50
"""Characters, so that a name stays within any file system's limit."""


class ImageFolder[Item](WriterThread[Item]):
    """A folder that holds one run's images, named `prefix` and a number, and nothing else."""

    def __init__(self, folder: Path, prefix: str, option: str, inputs: Iterable[Path], *, overwrite: bool) -> None:
        """Only checks. Earlier images stay until there is a first new one to write. `option` chose the folder."""
        super().__init__(folder)
        self._prefix = prefix
        refuse_input_folder(folder, inputs, option)
        with explaining_failure(folder):
            present = folder.iterdir() if exists(folder) else ()
            self._stale = [path for path in present if not path.name.startswith(".")]
        own_name = re.compile(prefix + r"[0-9]{8}\.(png|tif)")
        if other := next((path for path in self._stale if not own_name.fullmatch(path.name)), None):
            raise UserError(f"{folder} holds other files, such as {other.name}; give {option} a new or empty folder")
        if self._stale and not overwrite:
            raise UserError(f"{folder} holds the images of an earlier run; choose another folder or add --overwrite")

    def _save_file(self, index: int, suffix: str, content: bytes) -> None:
        if index == 0:
            self._path.mkdir(parents=True, exist_ok=True)
            for path in self._stale:
                path.unlink()
        (self._path / f"{self._prefix}{index:08}{suffix}").write_bytes(content)


class MaskFolder(ImageFolder[Observation], Sink):
    """A replay's masks. Most are empty, and that file is encoded once."""

    _empty: tuple[str, bytes] | None = None

    def _save(self, observation: Observation) -> None:
        if observation.working_mask.any():
            file = encode(observation.mask)
        else:
            file = self._empty = self._empty or encode(observation.mask)
        self._save_file(observation.frame.index, *file)


def encode(image: Image) -> tuple[str, bytes]:
    """A file's suffix and content: PNG, or TIFF where PNG cannot hold the image."""
    cube = np.atleast_3d(image)
    if cube.dtype.kind == "u" and cube.shape[2] in (1, 3):
        return ".png", cv2.imencode(".png", image)[1].tobytes()
    return ".tif", encode_tiff(image)


def encode_tiff(image: Image) -> bytes:
    """A page for each band, in the image's own order."""
    content = io.BytesIO()
    with tifffile.TiffWriter(content) as tiff:
        for band in np.moveaxis(np.atleast_3d(image), 2, 0):
            tiff.write(band, photometric="minisblack", metadata=None)
    return content.getvalue()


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


class OverlayFolder:
    """Names each overlay by its number and its picture, as two pictures may share a name. Checks all at once."""

    def __init__(self, folder: Path, pictures: Sequence[Path], *, overwrite: bool) -> None:
        self._paths = [folder / f"{number:04}-{path.stem[:_MAX_STEM]}.png" for number, path in enumerate(pictures, 1)]
        refuse_input_folder(folder, pictures, "--overlays")
        for path in self._paths:
            refuse_overwriting(path, (), overwrite=overwrite)
        with explaining_failure(folder):
            folder.mkdir(parents=True, exist_ok=True)

    def write(self, index: int, overlay: Image) -> None:
        with explaining_failure(self._paths[index]):
            self._paths[index].write_bytes(encode(overlay)[1])
