"""The way to the broker: takes messages from any thread, and decides which goes next."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial

from agent.config import MqttSettings
from agent.config.broker import BrokerAddress
from agent.messages import Event, OutboxHealth, Record
from agent.mqtt.connection import LinkError
from agent.mqtt.link import SMALL_BYTES, Link
from agent.mqtt.login import Login
from agent.mqtt.session import Session
from agent.mqtt.states import RetainedStates, clearing_order
from agent.mqtt.topics import AVAILABLE, OUTBOX
from agent.state.outbox import Moment, Outbox, QueuedMessage, StorageError, as_sent
from agent.topic import Delivery, Topic

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10.0
"""Before a refused topic or a failed disk is tried again."""
FLUSH_SECONDS = 3.0
MAX_ATTEMPTS = 3
"""Some brokers hang up on a message that is too large. After this many tries, its size is taken for the cause."""
EXPIRY_SECONDS = 5.0
MAX_EXPIRING = 64

type Content = Record | str | bytes

type _Job = Callable[[], None]


class Publisher:
    """Sends in the background, and reconnects by itself. `publish` waits for neither network nor disk.

    States, events, pictures and the disk each have a thread, so that none waits for a slower one's answer.
    Without an `outbox`, messages wait in memory only.
    """

    def __init__(
        self, address: BrokerAddress, root: str, settings: MqttSettings | None = None, outbox: Outbox | None = None
    ) -> None:
        self.root = root
        self.settings = settings or MqttSettings()
        self.session = Session(Login.read(address, self.settings), root, self)
        self.outbox = Outbox(None, self.settings.outbox_bytes) if outbox is None else outbox
        lock = threading.RLock()
        self._changed = threading.Condition(lock)  # Guards all below. Never held while waiting for disk or broker.
        self._states = RetainedStates(self.outbox)
        self._live: dict[Topic, tuple[Content, str]] = {}  # With the fingerprint of the privacy regions at the time.
        self._expiring: dict[Delivery, deque[tuple[float, Topic, Content]]] = {
            delivery: deque(maxlen=MAX_EXPIRING) for delivery in (Delivery.EXPIRING, Delivery.REPLY)
        }
        self._link: Link | None = None
        self._held: dict[Topic, float] = {}  # Refused topics, and when to try each again.
        self._warned: set[Topic] = set()
        self._next_sync = 0.0
        self._busy = 0
        self._closed = False
        choosers = {
            "states": self._next_state,
            "events": self._next_event,
            "pictures": self._next_picture,
            "disk": self._next_write,
        }
        self._wakeups = {choose: threading.Condition(lock) for choose in choosers.values()}
        self._idle: set[Callable[[], _Job | None]] = set()
        self._threads = [
            threading.Thread(target=self._work, args=(choose,), name=f"mqtt-{name}", daemon=True)
            for name, choose in choosers.items()
        ]
        self.outbox.on_change = self._wake

    def __enter__(self) -> Publisher:
        self._report_health()
        self.publish(AVAILABLE, "online")
        for thread in (*self._threads, self.session.thread):
            thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A clean disconnection sends no will. `offline` goes last, since subscribers may stop listening at it.
        self.session.is_leaving = True
        self.outbox.sync()  # A disk that hangs must not use up the time that the last events have to leave.
        if is_flushed := self._flush():
            self.publish(AVAILABLE, "offline")
            is_flushed = self._flush()
        self.session.close(with_will=not is_flushed)
        self._closed = True
        self._wake()
        for thread in self._threads:
            thread.join()
        self.outbox.close()
        if waiting := len(self.outbox):
            fate = "wait for the next start" if self.outbox.is_durable else "are lost when this process ends"
            logger.warning("%d messages have not reached %s, and %s", waiting, self.session.route.login.address, fate)

    @property
    def backlog(self) -> int:
        """Messages that the broker does not have yet."""
        with self._changed:
            return len(self._states.unsent) + len(self.outbox) + len(self._live)

    @property
    def is_alive(self) -> bool:
        """Whether all its threads are running. An absent broker does not count."""
        return all(thread.is_alive() for thread in (*self._threads, self.session.thread))

    def publish(self, topic: Topic, content: Content) -> None:
        """A state that has not changed is not sent again, and an empty one clears its topic."""
        with self._changed:
            if topic.delivery is Delivery.STATE:
                self._states.set(topic.under(self.root), _encode(content))
            elif topic.delivery is Delivery.LIVE:
                self._live[topic] = content, self.outbox.privacy_of(topic)
            elif topic.delivery in self._expiring:
                self._expiring[topic.delivery].append((time.monotonic() + EXPIRY_SECONDS, topic, content))
            else:
                self.outbox.put(topic, content if isinstance(content, Event) else _encode(content))
                self._report_health()
            self._wake()

    def keep_retained(self, topics: Iterable[Topic]) -> None:
        """Clear every retained topic but these and the device's own, including those that earlier runs have left."""
        with self._changed:
            self._states.keep_only(topic.under(self.root) for topic in (*topics, AVAILABLE, OUTBOX))
            self._wake()

    def reconfigure(self, address: BrokerAddress, root: str, settings: MqttSettings) -> None:
        """Raises a `UserError`, and changes nothing, if a file is bad. States keep their values under a new root."""
        login = Login.read(address, settings)
        with self._changed:
            self.settings = settings
            self.outbox.resize(settings.outbox_bytes)
            self._report_health()
            self._wake()
        self.session.reroute(login, root)

    def move(self, root: str) -> list[Topic]:
        """Send everything under another root from now on. Gives the retained topics that are left behind."""
        with self._changed:
            old_root, self.root = self.root, root
            return self._states.move(old_root, root)

    def repeat_states(self) -> None:
        with self._changed:
            self._states.repeat()
            self._wake()

    def use(self, link: Link | None) -> None:
        with self._changed:
            self._link = link
            self._held.clear()
            self.repeat_states()

    def _flush(self) -> bool:
        """Whether the broker got everything in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self.backlog and not self._busy, FLUSH_SECONDS)

    def _wake(self) -> None:
        """Wake only the threads that now have a job, since a switch of threads costs more than looking for them."""
        with self._changed:
            for choose in [choose for choose in self._idle if self._closed or choose()]:
                self._idle.remove(choose)
                self._wakeups[choose].notify()
            self._changed.notify_all()

    def _work(self, choose: Callable[[], _Job | None]) -> None:
        while job := self._await_job(choose):
            try:
                with suppress(LinkError):  # The message stays where it is, for the next link.
                    job()
            except Exception:
                logger.exception("Cannot deliver a message")
                time.sleep(1)
            del job  # It holds a link, whose sockets should not outlast it while this thread is idle.
            with self._changed:
                self._busy -= 1
                self._report_health()
                self._wake()

    def _await_job(self, choose: Callable[[], _Job | None]) -> _Job | None:
        with self._changed:
            while not self._closed:
                now = time.monotonic()
                self._held = {topic: until for topic, until in self._held.items() if until > now}
                if job := choose():
                    self._busy += 1
                    return job
                deadlines = [until - now for until in (*self._held.values(), self._next_sync) if until > now]
                self._idle.add(choose)
                self._wakeups[choose].wait(min(deadlines, default=None))
                self._idle.discard(choose)
        return None

    def _usable_link(self) -> Link | None:
        return None if self._link is None or self._link.problem else self._link

    def _due_state(self) -> Topic | None:
        """`available` goes last, since subscribers trust the others once it says `online`."""
        due = [topic for topic in self._states.unsent if topic not in self._held]
        return min(due, key=lambda it: (clearing_order(it), it == AVAILABLE.under(self.root))) if due else None

    def _next_state(self) -> _Job | None:
        link, topic = self._usable_link(), self._due_state()
        if link and not topic and any(self._expiring.values()):
            return partial(self._send_expiring, link, self.root)
        return partial(self._send_state, link, topic, self._states.unsent[topic]) if link and topic else None

    def _next_event(self) -> _Job | None:
        if (link := self._usable_link()) is None or self._due_state():
            return None
        message = self.outbox.first(Delivery.EVENT, self._held)
        # A start is sent only once it is on disk with its provisional end, so that a crash cannot leave it open.
        if message is None or (message.content is not None and self.outbox.is_durable):
            return None
        return partial(self._send_queued, link, self.root, message)

    def _next_picture(self) -> _Job | None:
        if (link := self._usable_link()) is None or self._due_state() or self.outbox.first(Delivery.EVENT, self._held):
            return None
        if message := self.outbox.first(Delivery.PICTURE, self._held):
            return partial(self._send_queued, link, self.root, message)
        return partial(self._send_live, link, self.root) if self._live else None

    def _next_write(self) -> _Job | None:
        return self._write if self.outbox.needs_sync and time.monotonic() >= self._next_sync else None

    def _write(self) -> None:
        self.outbox.sync()
        self._next_sync = time.monotonic() + RETRY_SECONDS if self.outbox.problem else 0.0

    def _send_state(self, link: Link, topic: Topic, payload: bytes) -> None:
        refusal = link.urgent.send(topic, payload)
        # A refusal to clear a topic is not retried: the topic is then no longer this device's.
        if not payload or self._is_taken(topic, refusal):
            with self._changed:
                if link is self._link:
                    self._states.acknowledge(topic, payload)

    def _send_expiring(self, link: Link, root: str) -> None:
        with self._changed:
            deadline, topic, content = next(filter(None, self._expiring.values())).popleft()
        if time.monotonic() < deadline:
            link.urgent.send(topic.under(root), _encode(content))

    def _send_queued(self, link: Link, root: str, message: QueuedMessage) -> None:
        topic, absolute = message.topic, message.topic.under(root)
        try:
            content = self.outbox.read(message)
        except StorageError as cause:
            if not self.outbox.is_hung:  # What is in memory then goes first.
                self._hold(topic, f"the outbox cannot be read ({cause})")
            return
        if content is None:
            return
        limit = self._limit(link, absolute)
        if message.attempts > MAX_ATTEMPTS:
            limit = min(limit, SMALL_BYTES)
        payload = as_sent(content, message.queued, Moment.now(), limit) if isinstance(content, Event) else content
        if len(payload) > limit:
            self._warn(topic, f"a message of {len(payload):,} bytes is too large, and was dropped")
            self.outbox.remove(message, is_lost=True)
        elif self._is_taken(topic, link.send(absolute, payload)):
            self.outbox.remove(message)
        else:
            message.attempts = min(message.attempts, 1)  # It was answered, so its size did not break the link.

    def _send_live(self, link: Link, root: str) -> None:
        with self._changed:
            topic = next(iter(self._live))
            content, privacy = self._live.pop(topic)
        if privacy != self.outbox.privacy_of(topic):
            return
        if len(payload := _encode(content)) <= self._limit(link, topic.under(root)):
            link.send(topic.under(root), payload)
        else:
            self._warn(topic, f"a message of {len(payload):,} bytes is too large, and was dropped")

    def _limit(self, link: Link, topic: Topic) -> int:
        return min(self.settings.max_payload_kb * 1000, link.room(topic))

    def _is_taken(self, topic: Topic, refusal: str | None) -> bool:
        if refusal:
            self._hold(topic, f"the broker refuses it ({refusal}); check its ACL")
        elif topic.delivery is not Delivery.PICTURE:
            self._warned.discard(topic)
        return not refusal

    def _hold(self, topic: Topic, problem: str) -> None:
        self._warn(topic, problem)
        with self._changed:
            self._held[topic] = time.monotonic() + RETRY_SECONDS

    def _warn(self, topic: Topic, problem: str) -> None:
        if topic not in self._warned:
            self._warned.add(topic)
            logger.warning("Cannot publish %s: %s", topic.under(self.root).name, problem)

    def _report_health(self) -> None:
        health = OutboxHealth(storage="disk" if self.outbox.is_durable else "memory", dropped=self.outbox.dropped)
        self._states.set(OUTBOX.under(self.root), _encode(health))


def _encode(content: Content) -> bytes:
    text = content.to_json() if isinstance(content, Record) else content
    return text.encode() if isinstance(text, str) else text
