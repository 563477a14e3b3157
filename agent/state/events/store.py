"""One camera's stored events on disk, within a size."""

import logging
from collections import deque
from collections.abc import Mapping
from pathlib import Path

from agent.config import DetectionSettings
from agent.files import exists
from agent.pipeline.blanking import privacy_fingerprint
from agent.state.disk import HUNG
from agent.state.events.files import UNFINISHED, EventFile
from agent.state.events.folder import EventFolder, event_folder
from agent.state.events.late_regions import MARKER, Regions
from agent.state.events.stored_event import SUFFIX
from algorithms.arrays import Array

logger = logging.getLogger(__name__)


class EventStore:
    """Writes one event at a time, and deletes the oldest to make room. Its methods are jobs for `thread`."""

    def __init__(self, folder: EventFolder, settings: DetectionSettings) -> None:
        self.camera = folder.path.name
        self.thread = folder.thread
        self.orientation = Regions.of(settings).orientation
        self._folder = folder
        self._fingerprint = privacy_fingerprint(settings)
        self._capacity = int(settings.store_mb * 1e6)
        self._file: EventFile | None = None
        self._older: deque[tuple[Path, int]] = deque()
        self._older_bytes = 0
        self._loss: str | None = None

    @property
    def problem(self) -> str | None:
        """Any thread may ask. A loss counts until an event is stored whole."""
        return HUNG if self.thread.is_hung else self._loss or self._folder.problem

    def prepare(self) -> bool:
        try:
            self._folder.path.mkdir(mode=0o700, parents=True, exist_ok=True)
            if not exists(marker := self._folder.path / MARKER):
                marker.write_text(self._fingerprint)
        except OSError as cause:
            self._fail(cause)
            return False
        return True

    def begin(self, name: str, entries: Mapping[str, Array]) -> None:
        """Open an event with all that leads to its start. It is stored only if that much fits."""
        if not self.prepare():
            return
        try:
            self._older = deque((path, path.stat().st_size) for path in self._folder.events())
            self._older_bytes = sum(size for _, size in self._older)
            self._file = file = EventFile((self._folder.path / f"{name}{UNFINISHED}").open("wb"))
            self._folder.being_written.add(file.path)
            if not all(self._write(file, *entry) for entry in entries.items()):
                file.path.unlink()
                self._release()
                self.report("an event is not stored, since its lead-in does not fit; raise store_mb")
        except OSError as cause:
            self._fail(cause)

    def add(self, name: str, array: Array) -> None:
        try:
            if self._file is not None and not self._write(self._file, name, array):
                self.cut("it fills the whole store; raise store_mb")
        except OSError as cause:
            self._fail(cause)

    def cut(self, reason: str) -> None:
        """End the event early, as a loss."""
        if self._file is not None:
            self._loss = f"an event is cut short, since {reason}"
            self.end(reason)

    def end(self, cut: str | None = None) -> None:
        """`cut` is the reason, if the event itself goes on."""
        if self._file is None:
            return
        try:
            self._file.finish(cut)
        except OSError as cause:
            self._fail(cause)
            return
        if cut is None:
            self._loss = None
        else:
            logger.warning("%s: the stored event %s is cut short, since %s", self.camera, self._file.path.stem, cut)
        self._release()

    def report(self, loss: str) -> None:
        """Any thread may call."""
        if loss != self._loss:
            self._loss = loss
            logger.warning("%s: %s", self.camera, loss)

    def _write(self, file: EventFile, name: str, array: Array) -> bool:
        if (needed := file.size_with(array)) > self._capacity:
            return False
        while self._older_bytes + needed > self._capacity:
            oldest, size = self._older.popleft()
            for path in (oldest, oldest.with_suffix(SUFFIX)):  # An unfinished one may have been finished since.
                path.unlink(missing_ok=True)
            self._older_bytes -= size
        file.write(name, array)
        return True

    def _fail(self, cause: OSError) -> None:
        self.report(f"cannot store events in {self._folder.path}: {cause.strerror}")
        self._release()

    def _release(self) -> None:
        file, self._file = self._file, None
        if file is not None:
            file.close()
            self._folder.release(file.path)


def open_store(state_dir: Path, camera: str, settings: DetectionSettings) -> EventStore | None:
    """The camera's store, if it is on. Never waits."""
    if not settings.store_mb:
        return None
    store = EventStore(event_folder(state_dir, camera), settings)
    store.thread.submit(store.prepare)
    return store
