"""What a camera has learned, kept across restarts."""

import hashlib
import logging
import re
import time
import zipfile
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from agent.config import CameraSettings, DetectionSettings
from agent.config.secrets import without_login
from agent.files import replacing
from agent.pipeline import Observation, Pipeline, Sink
from agent.pipeline.blanking import privacy_fingerprint
from agent.sources import Frame, Size
from agent.state.archives import DAMAGE, entry_names, read_entry, unpacked_bytes
from agent.state.disk import FileWriter
from algorithms.background import ModelError, State

logger = logging.getLogger(__name__)

FOLDER = "checkpoints"
VERSION = 1
FIRST_AFTER_SECONDS = 600.0
INTERVAL_SECONDS = 3600.0
MAX_AGE_SECONDS = 24 * 3600.0


class Checkpoints(Sink):
    """Saves one camera's pipeline now and then. No failure here stops the camera."""

    def __init__(
        self,
        state_dir: Path,
        camera: str,
        pipeline: Pipeline,
        writer: FileWriter,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._folder = state_dir / FOLDER
        self._camera = camera
        self._pipeline = pipeline
        self._writer = writer
        self._clock = clock
        self._layout: str | None = None
        self._due = clock() + FIRST_AFTER_SECONDS
        self.reconfigure(pipeline.settings)

    def reconfigure(self, settings: DetectionSettings) -> None:
        self._origin = _origin(settings)
        # With the privacy regions in the name, even an unreadable file shows whether it may stay.
        self._path = self._folder / f"{self._camera}.{privacy_fingerprint(settings)}.npz"

    def restore(self, frame: Frame) -> None:
        """Call before the first frame of each layout. A checkpoint that does not suit it is set aside."""
        self._writer.flush()
        self._layout, pipeline = f"{frame.size} {frame.image.shape[2:]} {frame.image.dtype}", self._pipeline
        try:
            state = self._read()
            try:
                restore_state(pipeline, state, frame.size)
            except DAMAGE:
                pipeline.relearn()  # Some parts may have taken their share already.
                raise
        except FileNotFoundError, NotADirectoryError:
            return
        except OSError as cause:
            self._set_aside(str(cause.strerror))
        except ValueError as cause:
            self._set_aside(str(cause))
        except DAMAGE:
            self._set_aside("it is damaged")
        else:
            logger.info("%s: carrying on from its checkpoint", self._camera)

    def write(self, observation: Observation) -> None:  # noqa: ARG002
        if (now := self._clock()) >= self._due:
            self._due = now + INTERVAL_SECONDS
            self.save()

    def save(self) -> None:
        """Copy the state now. Another thread writes it."""
        if self._layout is None:
            return
        try:
            state = self._pipeline.state()
        except ModelError:  # It has seen no frame since it was told to relearn.
            return
        header = {"version": VERSION, "origin": self._origin, "layout": self._layout, "written": time.time()}
        entries = {key: np.array(value) for key, value in header.items()} | state
        self._writer.submit(f"write the checkpoint of {self._camera}", partial(_write, self._path, entries))

    def _read(self) -> State:
        with zipfile.ZipFile(self._path) as archive:
            if unpacked_bytes(archive) > self._path.stat().st_size:  # It is written without compression.
                raise zipfile.BadZipFile
            entries = {name: read_entry(archive, name) for name in entry_names(archive)}
        if (version := int(entries["version"])) != VERSION:
            raise ValueError(f"it has version {version}, not {VERSION}")
        if (str(entries["origin"]), str(entries["layout"])) != (self._origin, self._layout):
            raise ValueError("it is from another source, model or size")
        # A time in the future is no fault: the clock of a Pi is behind until the network sets it.
        if time.time() - float(entries["written"]) > MAX_AGE_SECONDS:
            raise ValueError("it is more than a day old")
        return entries

    def _set_aside(self, reason: str) -> None:
        logger.warning("%s: learning afresh; its checkpoint is set aside (%s)", self._camera, reason)
        with suppress(OSError):
            self._path.replace(self._path.with_suffix(".rejected"))


def restore_state(pipeline: Pipeline, state: State, source_size: Size) -> None:
    """A model allocates for the shape that its state claims, so that claim is checked first."""
    height_and_width = pipeline.working_size(*source_size)[::-1]
    if not np.array_equal(state.get("model.shape", height_and_width)[:2], height_and_width):
        raise ValueError("it was learned at another size")
    pipeline.restore(state, source_size)


def delete_checkpoints(state_dir: Path, keep: Mapping[str, str]) -> None:
    """Keep only those of these cameras and privacy fingerprints. Rejected and unfinished ones count too."""
    for path in state_dir.glob(f"{FOLDER}/*"):
        if (named := re.match(r"\.?([\w-]+)\.([0-9a-f]{16})\.", path.name)) and keep.get(named[1]) != named[2]:
            path.unlink(missing_ok=True)
            logger.info("Deleted the checkpoint %s, since its camera or privacy regions have changed", path.name)


def _write(path: Path, entries: State) -> None:
    path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
    with replacing(path) as file:
        np.savez(file, **entries)  # type: ignore[arg-type]


def shows_same_view(first: CameraSettings, second: CameraSettings) -> bool:
    """Whether both give the same picture, so that what was learned under one holds under the other."""
    unrelated = {key: getattr(first, key) for key in ("model", "max_pixels", "timeout", "password_file", "ca_file")}
    return _origin(first) == _origin(second.model_copy(update=unrelated))


def _origin(settings: DetectionSettings) -> str:
    """Changes with the settings that decide what the model sees, but not with a camera's login."""
    if isinstance(settings, CameraSettings):
        settings = settings.with_view()
    indifferent = DetectionSettings.model_fields.keys() - {"model", "max_pixels"} | {"loop", "fps"}
    # Checkpoints of version 1 that name no view have the cropped one.
    text = str(settings.model_dump(exclude=indifferent, exclude_defaults=True)).replace(", 'view': 'cropped'", "")
    return hashlib.sha256(without_login(text).encode()).hexdigest()[:8]
