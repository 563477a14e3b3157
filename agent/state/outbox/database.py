"""The outbox on disk."""

import math
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agent.state.outbox.clock import Moment
from agent.state.outbox.queued import PICTURE, QueuedMessage, parse_event, without_mask
from agent.topic import Delivery, Topic, is_topic_name

FILE_NAME = "outbox.sqlite"
DAMAGED_NAME = "outbox.damaged"
VERSION = 1

_SCHEMA = f"""
BEGIN;
CREATE TABLE letters (
    key TEXT UNIQUE, topic TEXT, camera TEXT, kind TEXT, event TEXT, privacy TEXT,
    boot TEXT, uptime REAL, wall REAL, is_set INTEGER, payload BLOB
);
CREATE TABLE facts (name TEXT PRIMARY KEY, value TEXT);
PRAGMA user_version = {VERSION};
COMMIT;
"""
_ROW_TYPES = (str, str, str | None, str, str, str, int, str, float, float, int)
_SETUP = """
PRAGMA locking_mode = EXCLUSIVE; -- Spares the shared-memory file, which a full disk has no room for.
PRAGMA secure_delete = FAST;
PRAGMA cache_size = -256;
PRAGMA journal_size_limit = 1000000;
PRAGMA wal_autocheckpoint = 250;
"""


class StorageError(Exception):
    """The disk failed. The next call opens the file afresh."""


@dataclass(slots=True)
class Changes:
    """One transaction."""

    added: list[tuple[QueuedMessage, bytes]] = field(default_factory=list)
    removed: set[str] = field(default_factory=set)
    metadata: dict[str, str] = field(default_factory=dict)
    privacy: Mapping[str, str] | None = None
    """If given, pictures and masks that were stored under other fingerprints are erased."""


class Database:
    """For one thread at a time."""

    def __init__(self, folder: Path) -> None:
        self.path = folder / FILE_NAME
        self._link: sqlite3.Connection | None = None

    def load(self) -> tuple[list[QueuedMessage], dict[str, str]]:
        """The messages in order, without their payloads, and the metadata."""
        with self._opened() as link:
            rows = link.execute(
                "SELECT key, topic, camera, kind, event, privacy, length(payload), boot, uptime, wall, is_set"
                " FROM letters ORDER BY rowid"
            )
            messages = []
            for key, name, camera, kind, event, privacy, size, *queued in map(_checked, rows):
                # Version 0.1.0 stored the device's root too, which may have been renamed since.
                relative = name[name.rfind(f"/{camera}/") + 1 :]
                topic = Topic(relative, Delivery.PICTURE if kind == PICTURE else Delivery.EVENT, camera=camera)
                messages.append(QueuedMessage(key, topic, kind, event, privacy, Moment(*queued), size, None))
            return messages, dict(link.execute("SELECT name, value FROM facts"))

    def payload(self, key: str) -> bytes | None:
        with self._opened() as link:
            row = link.execute("SELECT CAST(payload AS BLOB) FROM letters WHERE key = ?", (key,)).fetchone()
            return row[0] if row else None

    def write(self, changes: Changes) -> None:
        with self._opened() as link:
            # A removal that a power cut undoes costs only a repeat, which is not worth a flush of an SD card.
            link.execute(f"PRAGMA synchronous = {'FULL' if changes.added or changes.metadata else 'NORMAL'}")
            with link:
                link.executemany("DELETE FROM letters WHERE key = ?", [(key,) for key in changes.removed])
                link.executemany(
                    "INSERT OR REPLACE INTO letters VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
                    [
                        (it.key, it.topic.name, it.topic.camera, it.kind, it.event, it.privacy, *it.queued, payload)
                        for it, payload in changes.added
                    ],
                )
                link.executemany("INSERT OR REPLACE INTO facts VALUES (?, ?)", changes.metadata.items())
                if changes.privacy is not None:
                    _erase_scenes(link, changes.privacy)
            if changes.privacy is not None:
                link.execute("PRAGMA wal_checkpoint(TRUNCATE)")

    def close(self) -> None:
        if self._link is not None:
            self._link.close()
            self._link = None

    @contextmanager
    def _opened(self) -> Iterator[sqlite3.Connection]:
        try:
            yield self._link or self._open()
        except (sqlite3.Error, OSError, UnicodeDecodeError) as cause:
            self.close()
            # SQLite's errors for damage are the only ones that have no subclass. They may quote the damage.
            if type(cause) in (sqlite3.DatabaseError, UnicodeDecodeError):
                raise StorageError(f"{cause}; {self._set_aside()}") from None
            raise StorageError(cause.strerror if isinstance(cause, OSError) else str(cause)) from None

    def _open(self) -> sqlite3.Connection:
        if not self.path.exists():
            self.path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            self.path.touch(0o600)
        link = self._link = sqlite3.connect(self.path, timeout=0, check_same_thread=False)
        link.text_factory = lambda text: text.decode(errors="replace")
        link.executescript(_SETUP)
        (version,) = link.execute("PRAGMA user_version").fetchone()
        if version not in (0, VERSION):
            raise sqlite3.NotSupportedError(
                f"it has version {version}, not {VERSION}; upgrade stillwatch, or delete it"
            )
        if version == 0:
            link.executescript(f"PRAGMA auto_vacuum = FULL; PRAGMA journal_mode = WAL; {_SCHEMA}")
        return link

    def _set_aside(self) -> str:
        try:
            aside = self.path.replace(self.path.with_name(DAMAGED_NAME))
            Path(f"{self.path}-wal").unlink(missing_ok=True)
        except OSError as cause:
            return f"it cannot be set aside: {cause.strerror}"
        return f"it was set aside as {aside.name}"


def _checked(row: tuple[Any, ...]) -> tuple[Any, ...]:
    """SQLite notices damage to its structure, but not to a value."""
    is_typed = all(map(isinstance, row, _ROW_TYPES, strict=True))
    if not (is_typed and is_topic_name(row[1]) and all(math.isfinite(it) for it in row if isinstance(it, float))):
        raise sqlite3.DatabaseError("a stored message is damaged")
    return row


def _without_mask(payload: bytes) -> bytes:
    """Nothing is left of a damaged event, since its mask cannot be told from the rest."""
    return without_mask(event).to_json().encode() if (event := parse_event(payload)) else b""


def _erase_scenes(link: sqlite3.Connection, privacy: Mapping[str, str]) -> None:
    link.create_function("without_mask", 1, _without_mask)
    for camera, stored in link.execute("SELECT DISTINCT camera, privacy FROM letters").fetchall():
        if stored != (current := privacy.get(camera, "")):
            which = "camera = ? AND privacy = ?"
            link.execute(f"DELETE FROM letters WHERE {which} AND kind = ?", (camera, stored, PICTURE))
            link.execute(
                f"UPDATE letters SET payload = without_mask(CAST(payload AS BLOB)), privacy = ? WHERE {which}",
                (current, camera, stored),
            )
