"""Keeps one camera's folder of stored events in order: nothing unfinished, and nothing private."""

import atexit
import logging
import threading
import time
from collections.abc import Generator, Iterator
from functools import partial
from pathlib import Path
from weakref import WeakValueDictionary

from agent.errors import UserError
from agent.state.archives import DAMAGE
from agent.state.events.files import COPY, UNFINISHED, blank, salvage
from agent.state.events.late_regions import BACKLOG, MARKER, Backlog, Regions
from agent.state.events.store_thread import StoreThread
from agent.state.events.stored_event import SUFFIX

logger = logging.getLogger(__name__)

_EVENTS = "events"
_EXIT_SECONDS = 10.0

_in_use: "WeakValueDictionary[Path, EventFolder]" = WeakValueDictionary()
_lock = threading.Lock()


class EventFolder:
    """All work in the folder runs on its one thread, so a store may be opened while the last one is still writing."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.thread = StoreThread()
        self.being_written: set[Path] = set()
        self.problem: str | None = None
        self._backlog: Backlog | None = None

    def hide(self, regions: Regions) -> None:
        """Have these regions blanked in all that is stored by now. Any thread may call, and none waits."""
        self.thread.submit(partial(self._order, regions))

    def events(self) -> list[Path]:
        """Oldest first, and with the unfinished ones."""
        files = (path for path in self.path.glob("*") if path.stem != BACKLOG.stem)
        return sorted(path for path in files if path.suffix in (SUFFIX, UNFINISHED))

    def release(self, path: Path) -> None:
        """Call on the folder's thread, when an event's file is written no more."""
        self.being_written.discard(path)
        if path in self.events() or (self._backlog and self._backlog.regions_for(path.stem)):
            self.thread.start_chore(self._tidy(self._backlog or Backlog()))

    def _order(self, regions: Regions) -> None:
        self._backlog = backlog = self._backlog or Backlog.read(self.path)
        if regions.privacy and (events := self.events()):
            backlog.add(regions, (path.stem for path in events))
            self._save(backlog)
        self.thread.start_chore(self._tidy(backlog))

    def _tidy(self, backlog: Backlog) -> Iterator[None]:
        remaining = set()
        for path in self.path.glob(f"*{COPY}"):
            self._delete(path, "it is a copy that was left unfinished")
        for path in self.events():
            if path in self.being_written or not (yield from self._mend(path, backlog)):
                remaining.add(path.stem)
            yield
        backlog.keep_only(remaining)
        self._save(backlog)
        is_exposed = any(backlog.regions_for(stem) for stem in remaining - {path.stem for path in self.being_written})
        self.problem = "a privacy region cannot be blanked in the stored events" if is_exposed else None

    def _mend(self, path: Path, backlog: Backlog) -> Generator[None, None, bool]:
        """Whether the event is now in order, or gone."""
        try:
            if path.suffix == UNFINISHED:
                yield from salvage(path)
                path = path.with_suffix(SUFFIX)
                logger.warning("%s: %s is cut short, since its writing was interrupted", self.path.name, path.name)
            if regions := backlog.regions_for(path.stem):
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

    def _save(self, backlog: Backlog) -> None:
        try:
            backlog.write(self.path)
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


@atexit.register
def wait_for_stores(seconds: float = _EXIT_SECONDS, *, for_blanking: bool = False) -> None:
    """Give the disk this long for the frames that still wait. The next start takes up whatever is left undone."""
    deadline = time.monotonic() + seconds
    with _lock:
        folders = list(_in_use.values())
    for folder in folders:
        if not folder.thread.wait(0 if folder.thread.is_hung else deadline - time.monotonic(), for_chore=for_blanking):
            logger.warning("%s: not waiting any longer for the disk to take a stored event", folder.path.name)
