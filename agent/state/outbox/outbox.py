"""Events, pictures and small facts that must outlive the process."""

import json
import logging
import secrets
import threading
from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path

from agent.mqtt.topics import Delivery, Topic
from agent.state.outbox.backlog import Backlog
from agent.state.outbox.clock import Moment
from agent.state.outbox.database import Changes, Database, StorageError
from agent.state.outbox.disk import DiskThread
from agent.state.outbox.queued import PICTURE, PROVISIONAL, Letter, is_event, provisional_end, without_mask

logger = logging.getLogger(__name__)

MAX_LETTERS = 20_000
MAX_MEMORY_BYTES = 8_000_000
OPENING_SECONDS = 20.0
"""A full outbox on a slow card takes a while to read, and the facts in it are needed from the start."""

_MAX_RECENT = 32


class Outbox:
    """An index in memory, which `sync` copies to disk. Only `sync` and `read` wait for the disk, never a camera.

    A disk that fails or hangs needs no second store: payloads simply stay in memory until a `sync` succeeds.
    """

    def __init__(self, folder: Path | None, capacity: int, privacy: Mapping[str, str]) -> None:
        self.dropped = 0
        self.problem: str | None = None
        """Why the disk cannot be used, while it cannot."""
        self._database = None if folder is None else Database(folder)
        self._disk = DiskThread()
        self._capacity = capacity
        self._privacy = privacy
        self._lock = threading.Lock()
        self._backlog = Backlog()
        self._provisional: dict[str, Letter] = {}
        self._facts: dict[str, str] = {}
        self._is_loaded = False
        self._recent: dict[Letter, bytes] = {}  # The latest events on disk, which a hang must not hold up.
        # What the disk does not know yet:
        self._unwritten: dict[Letter, bytes] = {}
        self._unwritten_bytes = 0
        self._writing: set[Letter] = set()
        self._changes = Changes()
        self.sync(OPENING_SECONDS)

    def __len__(self) -> int:
        return len(self._backlog)

    @property
    def is_durable(self) -> bool:
        return self._database is not None and self.problem is None

    @property
    def needs_sync(self) -> bool:
        changes = self._changes
        has_changes = self._unwritten or changes.removed or changes.facts or changes.privacy is not None
        return self._database is not None and bool(has_changes or self.problem)

    def put(self, topic: Topic, payload: bytes) -> None:
        event = json.loads(payload) if topic.delivery is Delivery.EVENT else {"event_type": PICTURE, "id": ""}
        kind, event_id, now = event["event_type"], event["id"], Moment.now()

        def letter(kind: str, body: bytes) -> Letter:
            privacy = self._privacy.get(topic.camera or "", "")
            made = Letter(secrets.token_hex(8), topic, kind, event_id, privacy, now, len(body), body)
            self._unwritten[made] = body
            self._unwritten_bytes += made.size
            return made

        with self._lock:
            self._backlog.add(letter(kind, payload))
            if kind != "tamper" and event_id in self._provisional:
                self._erase(self._provisional.pop(event_id))
            if kind in ("start", "update"):
                self._provisional[event_id] = letter(PROVISIONAL, provisional_end(event))
            self._shed()

    @property
    def is_hung(self) -> bool:
        return self._disk.is_hung

    def first(self, delivery: Delivery, is_held: Callable[[Topic], bool] = lambda _: False) -> Letter | None:
        """The oldest letter that can be sent. It stays until `remove`."""
        with self._lock:
            if not self.is_hung:
                return self._backlog.first(delivery, is_held)
            stuck = set()  # One event's messages keep their order.
            for letter in self._backlog:
                if letter.payload is None and letter not in self._recent:
                    stuck.add(letter.event or None)
                elif letter.topic.delivery is delivery and letter.event not in stuck and not is_held(letter.topic):
                    return letter
            return None

    def read(self, letter: Letter) -> bytes | None:
        """The payload, to be sent now, or None if the letter is gone. May raise `StorageError`."""
        with self._lock:
            if letter not in self._backlog:
                return None
            letter.attempts += 1
            payload = self._recent.get(letter, letter.payload)
        if payload is None and self._database is not None:
            try:
                payload = self._disk.run(partial(self._database.payload, letter.key))
            except StorageError as cause:
                letter.attempts -= 1
                self._fail(self._database, cause)
                raise
            if payload is not None and letter.kind != PICTURE and not is_event(payload):
                payload = None
        if payload is None:
            self.remove(letter, is_lost=True)
            return None
        if self._is_outdated(letter):
            return None if letter.kind == PICTURE else without_mask(payload)
        return payload

    def remove(self, letter: Letter, *, is_lost: bool = False) -> None:
        with self._lock:
            if letter in self._backlog:
                self._backlog.remove(letter)
                self._erase(letter)
                self.dropped += is_lost

    def set_privacy(self, privacy: Mapping[str, str]) -> None:
        """Discard the pictures and masks that were queued under other fingerprints."""
        with self._lock:
            self._privacy = privacy
            self._discard_views()

    def recall(self, name: str) -> str | None:
        return self._facts.get(name)

    def remember(self, name: str, value: str) -> None:
        with self._lock:
            if self._facts.get(name) != value:
                self._facts[name] = self._changes.facts[name] = value

    def resize(self, capacity: int) -> None:
        with self._lock:
            self._capacity = capacity
            self._shed()

    def sync(self, patience: float | None = None) -> None:
        """Write all that has changed in one transaction, so that no `start` is stored without an `end`."""
        if self._database is None:
            return
        try:
            self._disk.run(partial(self._sync, self._database), patience)
        except StorageError as cause:
            self._fail(self._database, cause)
        else:
            if self.problem is not None:
                logger.info("%s can be used again", self._database.path)
            self.problem = None

    def close(self) -> None:
        self.sync()
        self._disk.close(self._database.close if self._database else lambda: None)

    def _sync(self, database: Database) -> None:
        if not self._is_loaded:
            self._adopt(*database.load())
        if self.problem is not None:
            self.remember("recovered", secrets.token_hex(4))  # A transaction that writes nothing proves nothing.
        self._write(database)

    def _fail(self, database: Database, cause: StorageError) -> None:
        with self._lock:
            is_news, self.problem = self.problem is None, str(cause)
        if is_news:
            logger.warning("Cannot use %s: %s. Messages wait in memory", database.path, cause)

    def _adopt(self, stored: list[Letter], facts: dict[str, str]) -> None:
        """Put what an earlier run left ahead of all else. The ends that it never replaced are now the real ones."""
        with self._lock:
            newer, self._backlog = self._backlog, Backlog()
            for letter in stored:
                letter.kind = "end" if letter.kind == PROVISIONAL else letter.kind
                self._backlog.add(letter)
            for head in self._backlog.heads():
                head.attempts = 1  # It may have been on its way.
            for letter in newer:
                self._backlog.add(letter)
            self._facts = facts | self._facts
            self._is_loaded = True
            self._discard_views()
            self._shed()

    def _write(self, database: Database) -> None:
        with self._lock:
            pending = self._changes
            changes = Changes(list(self._unwritten.items()), set(pending.removed), dict(pending.facts), pending.privacy)
            self._writing = set(self._unwritten)
        try:
            database.write(changes)
        except StorageError:
            with self._lock:
                self._writing = set()
            raise
        with self._lock:
            for letter, payload in changes.added:
                self._release(letter)
                if letter.kind != PICTURE and letter in self._backlog:
                    self._recent[letter] = payload
            self._recent = dict(list(self._recent.items())[-_MAX_RECENT:])
            self._writing = set()
            pending.removed -= changes.removed
            pending.facts = dict(pending.facts.items() - changes.facts.items())
            if pending.privacy is changes.privacy:
                pending.privacy = None

    def _release(self, letter: Letter) -> None:
        if self._unwritten.pop(letter, None) is not None:
            self._unwritten_bytes -= letter.size
        letter.payload = None

    def _erase(self, letter: Letter) -> None:
        if letter not in self._unwritten or letter in self._writing:
            self._changes.removed.add(letter.key)
        self._recent.pop(letter, None)
        self._release(letter)

    def _is_outdated(self, letter: Letter) -> bool:
        return letter.privacy != self._privacy.get(letter.topic.camera or "", "")

    def _discard_views(self) -> None:
        for letter in [letter for letter in self._backlog if self._is_outdated(letter)]:
            self._changes.privacy = dict(self._privacy)
            if letter.kind == PICTURE:
                self._backlog.remove(letter)
                self._erase(letter)

    def _shed(self) -> None:
        while True:
            is_full = self._backlog.bytes > self._capacity or len(self._backlog) > MAX_LETTERS
            if not is_full and self._unwritten_bytes <= MAX_MEMORY_BYTES:
                return
            if not (letters := self._backlog.least_needed(in_memory=not is_full)):
                return
            for letter in letters:
                self._backlog.remove(letter)
                self._erase(letter)
            self.dropped += len(letters)
