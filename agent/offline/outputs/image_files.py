"""Writes one numbered image file for each frame."""

import io
import re
from collections.abc import Iterable
from pathlib import Path

import cv2
import numpy as np

from agent.errors import UserError
from agent.files import explaining_failure
from agent.offline.outputs.files import refuse_input_folder
from agent.offline.outputs.writer_thread import Item, WriterThread
from agent.pipeline import Observation, Sink
from algorithms.arrays import Image


class ImageFolder(WriterThread[Item]):
    """A folder that holds one run's images, named `prefix` and a number, and nothing else."""

    def __init__(self, folder: Path, prefix: str, option: str, inputs: Iterable[Path], *, overwrite: bool) -> None:
        """Only checks. Earlier images stay until there is a first new one to write. `option` chose the folder."""
        super().__init__(folder)
        self._prefix = prefix
        refuse_input_folder(folder, inputs, option)
        with explaining_failure(folder):
            present = folder.iterdir() if folder.exists() else ()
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
    import tifffile  # Most installations never write one.

    content = io.BytesIO()
    with tifffile.TiffWriter(content) as tiff:
        for band in np.moveaxis(np.atleast_3d(image), 2, 0):
            tiff.write(band, photometric="minisblack", metadata=None)
    return content.getvalue()
