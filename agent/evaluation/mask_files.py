"""Writes a replay's masks as numbered PNG files."""

import re
from pathlib import Path

import cv2

from agent.errors import UserError
from agent.pipeline import Observation
from algorithms.arrays import Mask

_MASK_NAME = re.compile(r"mask[0-9]{8}\.png")


class MaskFolder:
    """A folder that holds one replay's masks and nothing else."""

    def __init__(self, folder: Path, *, overwrite: bool) -> None:
        """Only checks. Earlier masks stay until there is a first new one to write."""
        self._folder = folder
        self._stale = [path for path in folder.iterdir() if not path.name.startswith(".")] if folder.exists() else []
        if other := next((path for path in self._stale if not _MASK_NAME.fullmatch(path.name)), None):
            raise UserError(f"{folder} holds other files, such as {other.name}; give --masks a new or empty folder")
        if self._stale and not overwrite:
            raise UserError(f"{folder} holds the masks of an earlier replay; choose another folder or add --overwrite")
        self._empty_png: bytes | None = None

    def write(self, observation: Observation) -> None:
        index = observation.frame.index
        if index == 0:
            self._folder.mkdir(parents=True, exist_ok=True)
            for path in self._stale:
                path.unlink()
        if observation.working_mask.any():
            png = _encode(observation.mask)
        else:
            png = self._empty_png = self._empty_png or _encode(observation.mask)
        (self._folder / f"mask{index:08}.png").write_bytes(png)


def _encode(mask: Mask) -> bytes:
    return cv2.imencode(".png", mask)[1].tobytes()
