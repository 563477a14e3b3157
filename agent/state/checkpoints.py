"""What a camera has learned, kept across restarts."""

import hashlib
import logging
import re
import time
import zipfile
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path

import numpy as np

from agent.config import CameraSettings, DetectionSettings
from agent.config.secrets import without_login
from agent.files import replacing
from agent.pipeline import Pipeline
from agent.pipeline.blanking import privacy_fingerprint
from agent.sources import Frame, Size
from agent.state.archives import DAMAGE, entry_names, read_entry, unpacked_bytes
from agent.state.background_writer import BackgroundWriter
from algorithms.background import ModelError, State

logger = logging.getLogger(__name__)

VERSION = 1
FIRST_AFTER_SECONDS = 600.0
INTERVAL_SECONDS = 3600.0
MAX_AGE_SECONDS = 24 * 3600.0


class Checkpoints:
    """One camera's checkpoint in `directory`. No failure here stops the camera. Call from the pipeline's thread."""

    def __init__(
        self, directory: Path, camera: str, settings: DetectionSettings, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._camera = camera
        self._clock = clock
        self._directory = directory
        self._layout: str | None = None
        self._due = clock() + FIRST_AFTER_SECONDS
        self._writer = BackgroundWriter(f"the checkpoint of {camera}")
        self._origin, self._path = _origin(settings), self._path_for(settings)
        self._delete_outdated()

    @property
    def problem(self) -> str | None:
        return self._writer.problem

    def reconfigure(self, settings: DetectionSettings) -> None:
        before, self._origin, self._path = self._path, _origin(settings), self._path_for(settings)
        if self._path != before:
            self._writer.submit(self._delete_outdated)  # Behind a write that may be under way.

    def restore(self, pipeline: Pipeline, frame: Frame) -> None:
        """Call before the first frame of each layout. A checkpoint that does not suit it is set aside."""
        self._writer.flush()
        self._layout = f"{frame.size} {frame.image.shape[2:]} {frame.image.dtype}"
        try:
            state = self._read()
            try:
                restore_state(pipeline, state, frame.size)
            except DAMAGE:
                pipeline.relearn()  # Some parts may have taken their share already.
                raise
        except (FileNotFoundError, NotADirectoryError):
            return
        except OSError as cause:
            self._set_aside(str(cause.strerror))
        except ValueError as cause:
            self._set_aside(str(cause))
        except DAMAGE:
            self._set_aside("it is damaged")
        else:
            logger.info("%s: carrying on from its checkpoint", self._camera)

    def offer(self, pipeline: Pipeline) -> None:
        """Call after each frame. When a checkpoint is due, this copies the state, and another thread writes it."""
        if (now := self._clock()) >= self._due:
            self._due = now + INTERVAL_SECONDS
            self._submit(pipeline)

    def save(self, pipeline: Pipeline) -> None:
        """Write now, as at a clean stop."""
        self._submit(pipeline)
        self._writer.flush()

    def _submit(self, pipeline: Pipeline) -> None:
        if entries := self._entries(pipeline):
            self._writer.submit(partial(self._write, self._path, entries))

    def _path_for(self, settings: DetectionSettings) -> Path:
        """With the privacy regions in the name, even an unreadable file shows whether it may stay."""
        return self._directory / f"{self._camera}.{privacy_fingerprint(settings)}.npz"

    def _delete_outdated(self) -> None:
        for path, camera, name in _checkpoint_files(self._directory):
            if camera == self._camera and name != self._path.stem:
                _delete(path, "the privacy regions have changed")

    def _entries(self, pipeline: Pipeline) -> State:
        if self._layout is None:
            return {}
        try:
            state = pipeline.state()
        except ModelError:  # It has seen no frame since it was told to relearn.
            return {}
        header = {"version": VERSION, "origin": self._origin, "layout": self._layout, "written": time.time()}
        return {key: np.array(value) for key, value in header.items()} | state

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

    def _write(self, path: Path, entries: State) -> None:
        self._delete_outdated()
        self._directory.mkdir(mode=0o700, parents=True, exist_ok=True)
        with replacing(path) as file:
            np.savez(file, **entries)  # type: ignore[arg-type]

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


def forget_other_cameras(directory: Path, cameras: Collection[str]) -> None:
    """A checkpoint holds a picture of the scene, which must not outlive its camera's name and privacy regions."""
    for path, camera, _ in _checkpoint_files(directory):
        if camera not in cameras:
            _delete(path, "its camera is no longer in the settings")


def _checkpoint_files(directory: Path) -> Iterator[tuple[Path, str, str]]:
    """Rejected and unfinished ones too, each with its camera, and its name up to the privacy regions' fingerprint."""
    for path in directory.glob("*"):
        if parts := re.match(r"\.?(([\w-]+)\.[0-9a-f]{16})\.", path.name):
            yield path, parts[2], parts[1]


def _delete(path: Path, reason: str) -> None:
    try:
        path.unlink()
    except OSError as cause:
        logger.warning("Cannot delete %s (%s), although %s", path, cause.strerror, reason)
    else:
        logger.info("Deleted the checkpoint %s, since %s", path.name, reason)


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
