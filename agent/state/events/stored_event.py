"""A stored event: a NumPy archive of a header, the pipeline's state before the lead-in, and the working frames."""

import logging
import math
import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from itertools import count
from pathlib import Path
from typing import Literal

import cv2
import numpy as np
from pydantic import BaseModel, ConfigDict, PositiveInt

from agent.config import DetectionSettings, revise
from agent.config.model_spec import is_users_model
from agent.config.shapes import MAX_SHAPES
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.pipeline.blanking import Blanking
from agent.sources import Frame, Source
from agent.sources.frame import check_size
from agent.sources.orientation import Orientation
from agent.state.archives import DAMAGE, entry_names, read_entry, unpacked_bytes
from agent.state.checkpoints import restore_state
from agent.state.events.late_regions import PendingRegions, Regions, marked_orientation
from algorithms.arrays import Array
from algorithms.background.protocol import DEFAULT_FPS

logger = logging.getLogger(__name__)

SUFFIX = ".npz"
CUT = "cut"
"""The entry that says why the frames stop before the event did."""

_MAX_ENTRY_BYTES = 2**30
_FRAMES_FOR_RATE = 25
_NOT_STORED = {"settings": {"parts_model", "parts_budget"}}  # They name a file of this machine, and start no event.


class Header(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    version: Literal[1] = 1
    camera: str
    size: tuple[PositiveInt, PositiveInt]
    settings: DetectionSettings
    orientation: Orientation | None = None

    def entry(self) -> Array:
        return np.array(self.model_dump_json(exclude=_NOT_STORED))


def frame_entry(frame: Frame) -> str:
    return f"frame/{frame.index}/{float(frame.t)!r}"


class StoredEvent(Source):
    """A stored event as a source. Its frames keep the times and numbers that they had.

    It never shows `late_regions`, which by default are those that its folder has yet to blank in it.
    """

    def __init__(self, path: Path, fps: float | None = None, late_regions: Sequence[Regions] | None = None) -> None:
        if fps is not None:
            raise UserError("a stored event keeps its own times; leave out --fps")
        self._path, self.files = path, (path,)
        if late_regions is None:
            late_regions = PendingRegions.read(path.parent).regions_for(path.stem)
        with self._reading():
            self._archive = zipfile.ZipFile(path)
            self._names = entry_names(self._archive)
            self.header = Header.model_validate_json(str(self._read("header")))
            self.cut = str(self._read(CUT)) if CUT in self._names else None
            stamps = [(name, *name.split("/")[1:]) for name in self._names if name.startswith("frame/")]
            self._frames = [(name, int(index), float(t)) for name, index, t in stamps]
            if unpacked_bytes(self._archive, "state/") > _MAX_ENTRY_BYTES:
                raise ValueError("state")
            if not all(math.isfinite(t) for _, _, t in self._frames):
                raise ValueError("time")
        check_size(path, *self.header.size)
        self._hide(late_regions)
        self.length = len(self._frames)
        times = [t for _, _, t in self._frames[:_FRAMES_FOR_RATE]]
        self.fps = (len(times) - 1) / (times[-1] - times[0]) if times and times[-1] > times[0] else DEFAULT_FPS

    def pipeline(self, settings: DetectionSettings | None, model: str | None) -> Pipeline:
        """The pipeline as it was before the first frame. `settings` and `model` replace those that it ran with."""
        stored = self.header.settings
        if settings is None and model is None and is_users_model(stored.model):
            raise UserError(
                f"{self._path} names a model that is a program; if you trust it, add --model {stored.model!r}"
            )
        if model or self.header.orientation is None:
            # A header spells out the defaults, which must give way to the parameters of a model. Those without an
            # orientation are from a release in which they always did.
            stored = DetectionSettings(**stored.model_dump(exclude_defaults=True))
        chosen = settings or stored
        changes = {"max_pixels": stored.max_pixels, "model": model or chosen.model}
        pipeline = Pipeline(revise(chosen, changes, str(self._path)), self.header.camera)
        with self._reading():
            state = {name.removeprefix("state/"): self._read(name) for name in self._names if name.startswith("state/")}
        try:
            restore_state(pipeline, state, self.header.size)
        except DAMAGE as cause:
            logger.warning("The model learns from the lead-in alone (%s)", cause)
        return pipeline

    def __iter__(self) -> Iterator[Frame]:
        yield from self.frames()
        if self.cut is not None and self._frames:
            (_, _, first), (_, index, last) = self._frames[0], self._frames[-1]
            where = f"after {last - first:.1f} s, at frame {index} (t = {last:.1f})"
            logger.warning("%s is cut short %s, since %s", self._path, where, self.cut)

    def frames(self) -> Iterator[Frame]:
        size, blanking = self.header.size, cache(partial(Blanking, self._late))
        for name, index, t in self._frames:
            with self._reading():
                image = self._read(name)
                if image.ndim not in (2, 3) or not image.size or image.dtype.kind not in "uf":
                    raise ValueError(name)
            if self.hides_more:
                _, image = blanking((image.shape[1], image.shape[0])).conceal(Frame(image, t, index, size), image)
            yield Frame(image, t, index, size, partial(cv2.resize, image, size, interpolation=cv2.INTER_NEAREST_EXACT))

    def close(self) -> None:
        self._archive.close()

    def _hide(self, late_regions: Sequence[Regions]) -> None:
        stored = self.header.settings
        orientation = self.header.orientation or marked_orientation(self._path.parent, stored)
        polygons = dict.fromkeys(polygon for regions in late_regions for polygon in regions.seen_in(orientation))
        names = (name for number in count(1) if (name := f"later{number}") not in stored.privacy)
        added = {next(names): polygon for polygon in polygons if polygon not in stored.privacy.values()}
        self._late = DetectionSettings().model_copy(update={"privacy": added})
        self.hides_more = bool(added)
        if added:
            # What the model had learned is a picture of the scene, in a form that only the model knows.
            self._names = [name for name in self._names if not name.startswith("state/")]
            listed = dict([*stored.privacy.items(), *added.items()][-MAX_SHAPES:])
            settings = stored.model_copy(update={"privacy": listed})
            self.header = self.header.model_copy(update={"settings": settings, "orientation": orientation})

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
