"""Events, pictures and small pieces of metadata that must outlive the process."""

import logging
import secrets
import threading
from collections.abc import Callable, Container, Mapping
from contextlib import suppress
from functools import partial
from pathlib import Path

from pydantic import TypeAdapter, ValidationError

from agent.messages import Event
from agent.state.disk import DiskThread
from agent.state.outbox.backlog import Backlog
from agent.state.outbox.clock import Moment
from agent.state.outbox.database import Changes, Database, StorageError
from agent.state.outbox.queued import PICTURE, PROVISIONAL, QueuedMessage, parse_event, provisional_end, without_mask
from agent.topic import Delivery, Topic

logger = logging.getLogger(__name__)

MAX_MESSAGES = 20_000
MAX_MEMORY_BYTES = 8_000_000
HUNG_SECONDS = 3.0
OPENING_SECONDS = 20.0
"""A full outbox on a slow card takes a while to read, and the metadata in it are needed from the start."""

_MAX_RECENT = 32


class Outbox:
    """An index in memory, which `sync` copies to disk. Only `sync` and `read` wait for the disk, never a camera.

    SQLite alone would not do, since events must still be queued and sent while the disk fails or hangs. They then stay
    in memory until a `sync` succeeds.
    """

    def __init__(self, folder: Path | None, capacity: int, privacy: Mapping[str, str] | None = None) -> None:
        self.dropped = 0
        self.on_change: Callable[[], None] = lambda: None
        """Called when metadata or privacy regions change, so that the caller of `sync` can wake."""
        self.problem: str | None = None
        """Why the disk cannot be used, while it cannot."""
        self._database = None if folder is None else Database(folder)
        self._disk = DiskThread(HUNG_SECONDS)
        self._capacity = capacity
        self._privacy = privacy or {}
        self._lock = threading.Lock()
        self._backlog = Backlog()
        self._provisional: dict[str, QueuedMessage] = {}
        self._metadata: dict[str, str] = {}
        self.is_loaded = False
        self._recent: dict[
            QueuedMessage, Event | bytes | None
        ] = {}  # The latest events on disk, which a hang must not hold up.
        # What the disk does not know yet:
        self._unwritten: dict[QueuedMessage, bytes] = {}
        self._unwritten_bytes = 0
        self._writing: set[QueuedMessage] = set()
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
        has_changes = self._unwritten or changes.removed or changes.metadata or changes.privacy is not None
        return self._database is not None and bool(has_changes or self.problem)

    def put(self, topic: Topic, content: Event | bytes) -> None:
        with self._lock:
            if not isinstance(content, Event):
                self._backlog.add(self._new(topic, PICTURE, "", content))
            else:
                self._backlog.add(self._new(topic, content.event_type, content.id, content))
                if content.event_type != "tamper" and content.id in self._provisional:
                    self._erase(self._provisional.pop(content.id))
                if content.event_type in ("start", "update"):
                    self._provisional[content.id] = self._new(topic, PROVISIONAL, content.id, provisional_end(content))
            self._evict()

    @property
    def is_hung(self) -> bool:
        return self._disk.is_hung

    def first(self, delivery: Delivery, held: Container[Topic] = ()) -> QueuedMessage | None:
        """The oldest message that can be sent. It stays until `remove`."""
        with self._lock:
            if not self.is_hung:
                return self._backlog.first(delivery, held)
            stuck = set()  # One event's messages keep their order.
            for message in self._backlog:
                if message.content is None and message not in self._recent:
                    stuck.add(message.event or None)
                elif message.topic.delivery is delivery and message.event not in stuck and message.topic not in held:
                    return message
            return None

    def read(self, message: QueuedMessage) -> Event | bytes | None:
        """The content, to be sent now, or None if the message is gone. May raise `StorageError`."""
        with self._lock:
            if message not in self._backlog:
                return None
            message.attempts += 1
            content = self._recent.get(message, message.content)
        if content is None and self._database is not None:
            try:
                payload = self._disk.call(partial(self._database.payload, message.key))
            except (StorageError, TimeoutError) as cause:
                message.attempts -= 1
                self._fail(self._database, cause)
                raise StorageError(cause) from None
            content = payload if payload is None or message.kind == PICTURE else parse_event(payload)
        if content is None:
            self.remove(message, is_lost=True)
            return None
        if self._is_outdated(message):
            return without_mask(content) if isinstance(content, Event) else None
        return content

    def remove(self, message: QueuedMessage, *, is_lost: bool = False) -> None:
        with self._lock:
            if message in self._backlog:
                self._backlog.remove(message)
                self._erase(message)
                self.dropped += is_lost

    def set_privacy(self, privacy: Mapping[str, str]) -> None:
        """Discard the pictures and masks that were queued under other fingerprints."""
        with self._lock:
            self._privacy = privacy
            self._discard_scenes()
        self.on_change()

    def privacy_of(self, topic: Topic) -> str:
        """The fingerprint of the regions that the topic's payloads must hide now."""
        return self._privacy.get(topic.camera or "", "")

    def recall[Value](self, name: str, shape: type[Value]) -> Value:
        """The JSON that was remembered. Where that is missing or damaged, the value is empty."""
        with suppress(KeyError, ValidationError):
            return TypeAdapter(shape).validate_json(self._metadata[name])
        return shape()

    def remember(self, name: str, text: str) -> None:
        """Keep a small value across restarts. It reaches the disk with the next `sync`."""
        with self._lock:
            if self._metadata.get(name) != text:
                self._metadata[name] = self._changes.metadata[name] = text
        self.on_change()

    def resize(self, capacity: int) -> None:
        with self._lock:
            self._capacity = capacity
            self._evict()

    def sync(self, patience: float | None = None) -> None:
        """Write all that has changed in one transaction, so that no `start` is stored without an `end`."""
        if self._database is None:
            return
        try:
            self._disk.call(partial(self._sync, self._database), patience)
        except (StorageError, TimeoutError) as cause:
            self._fail(self._database, cause)
        else:
            if self.problem is not None:
                logger.info("%s can be used again", self._database.path)
            self.problem = None

    def close(self) -> None:
        self.sync()
        if self._database is not None:
            self._disk.submit(self._database.close)  # It runs even if the disk answers only later.
            self._disk.wait()

    def _new(self, topic: Topic, kind: str, event_id: str, content: Event | bytes) -> QueuedMessage:
        payload = content.to_json().encode() if isinstance(content, Event) else content
        key, privacy = secrets.token_hex(8), self.privacy_of(topic)
        message = QueuedMessage(key, topic, kind, event_id, privacy, Moment.now(), len(payload), content)
        self._unwritten[message] = payload
        self._unwritten_bytes += message.size
        return message

    def _sync(self, database: Database) -> None:
        if not self.is_loaded:
            self._adopt(*database.load())
        if self.problem is not None:
            self.remember("recovered", secrets.token_hex(4))  # A transaction that writes nothing proves nothing.
        self._write(database)

    def _fail(self, database: Database, cause: Exception) -> None:
        with self._lock:
            is_news, self.problem = self.problem is None, str(cause)
        if is_news:
            logger.warning("Cannot use %s: %s. Messages wait in memory", database.path, cause)

    def _adopt(self, stored: list[QueuedMessage], metadata: dict[str, str]) -> None:
        """Put what an earlier run left ahead of all else. The ends that it never replaced are now the real ones."""
        with self._lock:
            newer, self._backlog = self._backlog, Backlog()
            for message in stored:
                message.kind = "end" if message.kind == PROVISIONAL else message.kind
                self._backlog.add(message)
            for head in self._backlog.heads():
                head.attempts = 1  # It may have been on its way.
            for message in newer:
                self._backlog.add(message)
            self._metadata = metadata | self._metadata
            self.is_loaded = True
            self._discard_scenes()
            self._evict()

    def _write(self, database: Database) -> None:
        with self._lock:
            pending = self._changes
            changes = Changes(
                list(self._unwritten.items()), set(pending.removed), dict(pending.metadata), pending.privacy
            )
            self._writing = set(self._unwritten)
        try:
            database.write(changes)
        except StorageError:
            with self._lock:
                self._writing = set()
            raise
        with self._lock:
            for message, _ in changes.added:
                if message.kind != PICTURE and message in self._backlog:
                    self._recent[message] = message.content
                self._release(message)
            self._recent = dict(list(self._recent.items())[-_MAX_RECENT:])
            self._writing = set()
            pending.removed -= changes.removed
            pending.metadata = dict(pending.metadata.items() - changes.metadata.items())
            if pending.privacy is changes.privacy:
                pending.privacy = None

    def _release(self, message: QueuedMessage) -> None:
        if self._unwritten.pop(message, None) is not None:
            self._unwritten_bytes -= message.size
        message.content = None

    def _erase(self, message: QueuedMessage) -> None:
        if message not in self._unwritten or message in self._writing:
            self._changes.removed.add(message.key)
        self._recent.pop(message, None)
        self._release(message)

    def _is_outdated(self, message: QueuedMessage) -> bool:
        return message.privacy != self.privacy_of(message.topic)

    def _discard_scenes(self) -> None:
        for message in [message for message in self._backlog if self._is_outdated(message)]:
            self._changes.privacy = dict(self._privacy)
            if message.kind == PICTURE:
                self._backlog.remove(message)
                self._erase(message)

    def _evict(self) -> None:
        while True:
            is_full = self._backlog.bytes > self._capacity or len(self._backlog) > MAX_MESSAGES
            if not is_full and self._unwritten_bytes <= MAX_MEMORY_BYTES:
                return
            if not (messages := self._backlog.least_needed(in_memory=not is_full)):
                return
            for message in messages:
                self._backlog.remove(message)
                self._erase(message)
            self.dropped += len(messages)
