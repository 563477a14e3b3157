"""A stored event: a NumPy archive of a header, the pipeline's state before the lead-in, and the working frames."""

import logging
import math
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt

from agent.archives import DAMAGE, entry_names, read_entry, unpacked_bytes
from agent.config import DetectionSettings, revise
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.service.checkpoints import restore_state
from agent.sources import Frame, Source
from agent.sources.frame import check_size
from algorithms.arrays import Array
from algorithms.background.protocol import DEFAULT_FPS

logger = logging.getLogger(__name__)

SUFFIX = ".npz"

_MAX_ENTRY_BYTES = 2**30
_FRAMES_FOR_RATE = 25


class Header(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Literal[1] = 1
    camera: str
    size: tuple[PositiveInt, PositiveInt]
    settings: DetectionSettings


def frame_entry(frame: Frame) -> str:
    return f"frame/{frame.index}/{float(frame.t)!r}"


def write_entry(archive: zipfile.ZipFile, name: str, array: Array) -> None:
    with archive.open(f"{name}.npy", "w") as entry:
        np.save(entry, array, allow_pickle=False)


class Clip(Source):
    """A stored event as a source. Its frames keep the times and numbers that they had."""

    def __init__(self, path: Path, fps: float | None = None) -> None:
        if fps is not None:
            raise UserError("a stored event keeps its own times; leave out --fps")
        self._path, self.files = path, (path,)
        with self._reading():
            self._archive = zipfile.ZipFile(path)
            self._names = entry_names(self._archive)
            self._header = Header.model_validate_json(str(self._read("header")))
            stamps = [(name, *name.split("/")[1:]) for name in self._names if name.startswith("frame/")]
            self._frames = [(name, int(index), float(t)) for name, index, t in stamps]
            if unpacked_bytes(self._archive, "state/") > _MAX_ENTRY_BYTES:
                raise ValueError("state")
            if not all(math.isfinite(t) for _, _, t in self._frames):
                raise ValueError("time")
        check_size(path, *self._header.size)
        self.length = len(self._frames)
        times = [t for _, _, t in self._frames[:_FRAMES_FOR_RATE]]
        self.fps = (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else DEFAULT_FPS

    def pipeline(self, settings: DetectionSettings | None, model: str | None) -> Pipeline:
        """The pipeline as it was before the first frame. `settings` and `model` replace those that it ran with."""
        stored = self._header.settings
        if settings is None and model is None and ":" in stored.model.partition(",")[0]:
            raise UserError(
                f"{self._path} names a model that is a program; if you trust it, add --model {stored.model!r}"
            )
        chosen = settings or stored
        changes = {"max_pixels": stored.max_pixels, "model": model or chosen.model}
        pipeline = Pipeline(revise(chosen, changes, str(self._path)), self._header.camera)
        with self._reading():
            state = {name.removeprefix("state/"): self._read(name) for name in self._names if name.startswith("state/")}
        try:
            restore_state(pipeline, state, self._header.size)
        except DAMAGE as cause:
            logger.warning("The model learns from the lead-in alone (%s)", cause)
        return pipeline

    def __iter__(self) -> Iterator[Frame]:
        size = self._header.size
        for name, index, t in self._frames:
            with self._reading():
                image = self._read(name)
                if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "uf":
                    raise ValueError(name)
            yield Frame(image, t, index, size, partial(cv2.resize, image, size, interpolation=cv2.INTER_NEAREST_EXACT))

    def close(self) -> None:
        self._archive.close()

    def _read(self, name: str) -> Array:
        if self._archive.getinfo(f"{name}.npy").file_size > _MAX_ENTRY_BYTES:
            raise ValueError(name)
        return read_entry(self._archive, name)

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except OSError as cause:
            raise UserError(f"cannot read {self._path}: {cause.strerror}") from None
        except DAMAGE:
            raise UserError(
                f"{self._path} is damaged, or is not a stored event of version 1; copy it again, or upgrade stillwatch"
            ) from None
