"""Keeps one camera's folder of stored events in order: nothing unfinished, and nothing private."""

import logging
import threading
import time
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from agent.errors import UserError
from agent.state.archives import DAMAGE
from agent.state.disk import DiskThread
from agent.state.events.files import COPY, UNFINISHED, blank, salvage
from agent.state.events.late_regions import MARKER, PENDING, PendingRegions, Regions
from agent.state.events.stored_event import SUFFIX

logger = logging.getLogger(__name__)

HUNG_SECONDS = 20.0

_EVENTS = "events"
_EXIT_SECONDS = 10.0

_in_use: WeakValueDictionary[Path, EventFolder] = WeakValueDictionary()
_lock = threading.Lock()


class EventFolder:
    """All work in the folder runs on its one thread, so a store may be opened while the last one is still writing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.thread = DiskThread(HUNG_SECONDS)
        self.being_written: set[Path] = set()
        self.problem: str | None = None
        self._pending: PendingRegions | None = None

    def hide(self, regions: Regions) -> None:
        """Have these regions blanked in all that is stored by now. Any thread may call, and none waits."""
        self.thread.submit(partial(self._schedule, regions))

    def events(self) -> list[Path]:
        """Oldest first, and with the unfinished ones."""
        files = (path for path in self.path.glob("*") if path.stem != PENDING.stem)
        return sorted(path for path in files if path.suffix in (SUFFIX, UNFINISHED))

    def release(self, path: Path) -> None:
        """Call on the folder's thread, when an event's file is written no more."""
        self.being_written.discard(path)
        if path in self.events() or (self._pending and self._pending.regions_for(path.stem)):
            self.thread.start_task(self._clean_up(self._pending or PendingRegions()))

    def _schedule(self, regions: Regions) -> None:
        self._pending = pending = self._pending or PendingRegions.read(self.path)
        if regions.privacy and (events := self.events()):
            pending.add(regions, (path.stem for path in events))
            self._save(pending)
        self.thread.start_task(self._clean_up(pending))

    def _clean_up(self, pending: PendingRegions) -> Iterator[None]:
        remaining = set()
        for path in self.path.glob(f"*{COPY}"):
            self._delete(path, "it is a copy that was left unfinished")
        for path in self.events():
            if path in self.being_written or not (yield from self._repair(path, pending)):
                remaining.add(path.stem)
            yield
        pending.keep_only(remaining)
        self._save(pending)
        is_exposed = any(pending.regions_for(stem) for stem in remaining - {path.stem for path in self.being_written})
        self.problem = "a privacy region cannot be blanked in the stored events" if is_exposed else None

    def _repair(self, path: Path, pending: PendingRegions) -> Generator[None, None, bool]:
        """Whether the event is now in order, or gone."""
        try:
            if path.suffix == UNFINISHED:
                yield from salvage(path)
                path = path.with_suffix(SUFFIX)
                logger.warning("%s: %s is cut short, since its writing was interrupted", self.path.name, path.name)
            if regions := pending.regions_for(path.stem):
                yield from blank(path, regions)
        except (OSError, UserError, *DAMAGE) as cause:
            task = "finished" if path.suffix == UNFINISHED else "blanked"
            return self._delete(path, f"it cannot be {task} ({cause})")
        return True

    def _delete(self, path: Path, reason: str) -> bool:
        try:
            path.unlink()
        except FileNotFoundError:
            pass
        except OSError as cause:
            logger.warning("%s: cannot delete %s (%s), although %s", self.path.name, path, cause.strerror, reason)
            return False
        else:
            logger.warning("%s: deleted %s, since %s", self.path.name, path.name, reason)
        return True

    def _save(self, pending: PendingRegions) -> None:
        try:
            pending.write(self.path)
        except OSError as cause:
            logger.warning("%s: cannot note what is left to blank in %s: %s", self.path.name, self.path, cause.strerror)


def event_folder(state_dir: Path, camera: str) -> EventFolder:
    """It need not exist. This touches no disk."""
    path = state_dir.absolute() / _EVENTS / camera
    with _lock:
        return _in_use.setdefault(path, EventFolder(path))


def cameras_with_events(state_dir: Path) -> list[str]:
    """The name of each camera that has ever had a store."""
    return [marker.parent.name for marker in state_dir.glob(f"{_EVENTS}/*/{MARKER}")]


def wait_for_stores(seconds: float = _EXIT_SECONDS, *, for_blanking: bool = False) -> None:
    """Give the disk this long for the frames that still wait. The next start takes up whatever is left undone."""
    deadline = time.monotonic() + seconds
    with _lock:
        folders = list(_in_use.values())
    for folder in folders:
        if not folder.thread.wait(deadline - time.monotonic(), for_task=for_blanking):
            logger.warning("%s: not waiting any longer for the disk to take a stored event", folder.path.name)
