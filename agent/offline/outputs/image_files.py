"""Writes one numbered image file for each frame."""

import io
import re
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.pipeline import Observation
from algorithms.arrays import Image


class ImageFolder:
    """A folder that holds one run's images, named `prefix` and a number, and nothing else."""

    def __init__(self, folder: Path, prefix: str, option: str, *, overwrite: bool) -> None:
        """Only checks. Earlier images stay until there is a first new one to write. `option` chose the folder."""
        self._folder, self._prefix = folder, prefix
        self._stale = [path for path in folder.iterdir() if not path.name.startswith(".")] if folder.exists() else []
        own_name = re.compile(prefix + r"[0-9]{8}\.(png|tif)")
        if other := next((path for path in self._stale if not own_name.fullmatch(path.name)), None):
            raise UserError(f"{folder} holds other files, such as {other.name}; give {option} a new or empty folder")
        if self._stale and not overwrite:
            raise UserError(f"{folder} holds the images of an earlier run; choose another folder or add --overwrite")

    def write(self, index: int, suffix: str, content: bytes) -> None:
        if index == 0:
            self._folder.mkdir(parents=True, exist_ok=True)
            for path in self._stale:
                path.unlink()
        (self._folder / f"{self._prefix}{index:08}{suffix}").write_bytes(content)


class MaskFolder:
    """A replay's masks. Most are empty, and that file is encoded once."""

    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        self._folder = ImageFolder(folder, "mask", "--masks", overwrite=overwrite)
        self._empty: tuple[str, bytes] | None = None

    def write(self, observation: Observation) -> None:
        if observation.working_mask.any():
            file = encode(observation.mask)
        else:
            file = self._empty = self._empty or encode(observation.mask)
        self._folder.write(observation.frame.index, *file)


def encode(image: Image) -> tuple[str, bytes]:
    """A file's suffix and content: PNG, or TIFF where PNG cannot hold the image."""
    cube = np.atleast_3d(image)
    if cube.dtype.kind == "u" and cube.shape[2] in (1, 3):
        return ".png", cv2.imencode(".png", image)[1].tobytes()
    return ".tif", encode_tiff(image)


def encode_tiff(image: Image) -> bytes:
    """A page for each band, in the image's own order."""
    import tifffile  # Most installations never write one.

    content = io.BytesIO()
    with tifffile.TiffWriter(content) as tiff:
        for band in np.moveaxis(np.atleast_3d(image), 2, 0):
            tiff.write(band, photometric="minisblack", metadata=None)
    return content.getvalue()
