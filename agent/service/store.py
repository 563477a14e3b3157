"""One camera's stored events on disk, within a size."""

import logging
import zipfile
from collections import deque
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path

from agent.config import DetectionSettings
from agent.errors import UserError
from agent.pipeline.blanking import privacy_fingerprint
from agent.service.clip import SUFFIX, write_entry
from algorithms.arrays import Array

logger = logging.getLogger(__name__)

_FOLDER, _MARKER, _UNFINISHED = "events", "privacy", ".part"
_ENTRY_OVERHEAD = 512  # Bytes: an entry's headers, and its line in the archive's directory.


class EventStore:
    """Writes one event at a time, and deletes the oldest to make room. A failure costs that event and no more."""

    def __init__(self, folder: Path, camera: str, capacity: int) -> None:
        self.camera = camera
        self._folder = folder
        self._capacity = capacity
        self._archive: zipfile.ZipFile | None = None
        self._path = folder
        self._older: deque[tuple[Path, int]] = deque()
        self._older_bytes = 0
        self.problem: str | None = None

    def begin(self, name: str, entries: Mapping[str, Array]) -> None:
        """Open an event with all that leads to its start. It is stored only if that much fits."""
        self._path = self._folder / f"{name}{_UNFINISHED}"
        try:
            self._older = deque((path, path.stat().st_size) for path in sorted(self._folder.glob(f"*{SUFFIX}")))
            self._older_bytes = sum(size for _, size in self._older)
            self._archive = zipfile.ZipFile(self._path, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
            if not all(self._write(self._archive, *entry, self._capacity) for entry in entries.items()):
                self._abandon("its lead-in does not fit; raise store_mb")
        except OSError as cause:
            self._abandon(str(cause.strerror))

    def add(self, name: str, array: Array) -> None:
        """One long event must not push out all the others, so it is cut short at a quarter of the store."""
        try:
            if self._archive is not None and not self._write(self._archive, name, array, self._capacity // 4):
                self.end()
        except OSError as cause:
            self._abandon(str(cause.strerror))

    def end(self) -> None:
        if self._archive is None:
            return
        try:
            self._archive.close()
            self._path.rename(self._path.with_suffix(SUFFIX))
            self._archive = self.problem = None
        except OSError as cause:
            self._abandon(str(cause.strerror))

    def _write(self, archive: zipfile.ZipFile, name: str, array: Array, limit: int) -> bool:
        # Deflate can add a little to noise.
        needed = self._path.stat().st_size + array.nbytes * 1.01 + _ENTRY_OVERHEAD * (len(archive.filelist) + 1)
        if needed > limit:
            return False
        while self._older_bytes + needed > self._capacity:
            oldest, size = self._older.popleft()
            oldest.unlink(missing_ok=True)
            self._older_bytes -= size
        write_entry(archive, name, array)
        return True

    def _abandon(self, problem: str) -> None:
        archive, self._archive = self._archive, None
        with suppress(OSError, ValueError):
            if archive is not None:
                archive.close()
        with suppress(OSError):
            self._path.unlink()
        if problem != self.problem:
            self.problem = problem
            logger.warning("%s: cannot store an event in %s: %s", self.camera, self._folder, problem)


def open_store(state_dir: Path, camera: str, settings: DetectionSettings) -> EventStore | None:
    """The camera's store, if it is on. On or off, what was stored under other privacy regions is deleted."""
    folder = state_dir / _FOLDER / camera
    try:
        if not settings.store_mb and not folder.is_dir():
            return None
        folder.mkdir(mode=0o700, parents=True, exist_ok=True)
        erase_unless_under(folder, privacy_fingerprint(settings))
    except OSError as cause:
        raise UserError(f"cannot store events in {folder}: {cause.strerror}; choose another --state-dir") from None
    return EventStore(folder, camera, int(settings.store_mb * 1e6)) if settings.store_mb else None


def stored_folders(state_dir: Path) -> list[Path]:
    """One for each camera that has ever stored events, under its name."""
    return [marker.parent for marker in state_dir.glob(f"{_FOLDER}/*/{_MARKER}")]


def erase_unless_under(folder: Path, fingerprint: str) -> None:
    """Delete what is unfinished, and the events too if they were stored under other privacy regions."""
    marker = folder / _MARKER
    for path in folder.glob(f"*{_UNFINISHED}"):
        path.unlink()
    if not marker.exists() or marker.read_bytes() != fingerprint.encode():
        for path in folder.glob(f"*{SUFFIX}"):
            path.unlink()
            logger.info("%s: deleted %s, since the privacy regions have changed", folder.name, path.name)
        marker.write_bytes(fingerprint.encode())
