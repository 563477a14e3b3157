"""A folder into which another program saves one image or cube after another."""

import os
import time
from contextlib import suppress
from pathlib import Path

from natsort import natsort_key

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import Frame, WorkingSize
from agent.sources.images import read_image
from agent.sources.listing import IMAGE_SUFFIXES
from agent.sources.live.base import Frames, LiveSource

_POLL_SECONDS = 0.05
_COARSEST_TIMES = 2.0
"""Seconds. On FAT, a folder can change twice within this and show the same time."""
_MAX_WAITING = 256


class WatchedFolder(LiveSource):
    """Gives each whole file that appears or is saved over, oldest first. It never changes the folder."""

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        if not (folder := settings.source.partition(":")[2]):
            raise UserError("say which folder to watch, as in watch:/srv/cubes")
        self._folder = Path(folder).expanduser()
        self.name = str(self._folder)

    def connect(self) -> Frames:
        stamp, changed_at, known = self._folder.stat().st_mtime_ns, time.monotonic(), self._list()
        versions = self._versions({name for name, _ in known})
        # Of the files that are here already, only the latest is looked at again, in case it is saved over.
        given = dict(sorted(versions.items(), key=_age)[-1:])
        waiting: dict[str, tuple[int, int]] = {}
        index, last_frame, problem = -1, time.monotonic(), None
        while True:
            yield None
            time.sleep(_POLL_SECONDS)
            now, names = time.monotonic(), {*waiting, *given}
            if stamp != (stamp := self._folder.stat().st_mtime_ns):
                changed_at = now
            if now - changed_at <= _COARSEST_TIMES:
                before, known = known, self._list()
                names |= {name for name, _ in known - before}
            fresh = sorted(self._versions(names).items() - given.items(), key=_age)
            index += len(fresh[:-_MAX_WAITING])
            earlier, waiting = waiting, dict(fresh[-_MAX_WAITING:])
            for name, version in list(waiting.items()):
                if earlier.get(name) != version:  # It is still being written.
                    continue
                try:
                    image = read_image(self._folder / name)
                except UserError as cause:
                    problem = cause
                    continue
                place = list(waiting).index(name)
                given, waiting = {name: version}, dict(list(waiting.items())[place + 1 :])
                index, last_frame, problem = index + place, now, None
                if self._is_due():
                    index += 1
                    yield Frame(image, 0.0, index, (image.shape[1], image.shape[0]))
                else:
                    yield None
            if problem and now - last_frame > self.timeout and earlier == waiting:
                raise problem

    def _list(self) -> set[tuple[str, int]]:
        with os.scandir(self._folder) as entries:
            return {(entry.name, entry.inode()) for entry in entries if _is_frame(entry.name)}

    def _versions(self, names: set[str]) -> dict[str, tuple[int, int]]:
        versions = {}
        for name in names:
            with suppress(FileNotFoundError):
                status = (self._folder / name).stat()
                versions[name] = (status.st_mtime_ns, status.st_size)
        return versions


def _is_frame(name: str) -> bool:
    return not name.startswith(".") and name[name.rfind(".") :].lower() in IMAGE_SUFFIXES


def _age(file: tuple[str, tuple[int, int]]) -> tuple[int, object]:
    return file[1][0], natsort_key(file[0])
