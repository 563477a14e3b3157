"""Decides which waiting message goes next, and what becomes of it."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import partial

from agent.messages import OutboxHealth
from agent.mqtt.connection import LinkError
from agent.mqtt.link import SMALL_BYTES, Link
from agent.mqtt.states import RetainedStates, clearing_order
from agent.mqtt.topics import Delivery, DeviceTopics, Layout, Topic
from agent.state.outbox.clock import Moment
from agent.state.outbox.database import StorageError
from agent.state.outbox.outbox import Outbox
from agent.state.outbox.queued import PICTURE, Letter, as_sent

logger = logging.getLogger(__name__)

RETRY_SECONDS = 10.0
"""Before a refused topic or a failed disk is tried again."""
MAX_ATTEMPTS = 3
"""Some brokers hang up on a message that is too large. After this many tries, its size is taken for the cause."""
FLEETING_SECONDS = 5.0
MAX_FLEETING = 64

_Job = Callable[[], None]


class Dispatcher:
    """States, events, pictures and the disk each have a thread, so that none waits for a slower one's answer."""

    def __init__(self, outbox: Outbox, topics: DeviceTopics, max_payload: int) -> None:
        self._outbox = outbox
        self._topics = topics
        self._roots = {topics.root}  # All that this run has had.
        self._max_payload = max_payload
        lock = threading.RLock()
        self._changed = threading.Condition(lock)  # Guards all below. Never held while waiting for disk or broker.
        self._states = RetainedStates(outbox)
        self._live: dict[Topic, bytes] = {}
        self._privacy: Mapping[str, str] = {}
        self._fleeting: dict[Delivery, deque[tuple[float, Topic, bytes]]] = {
            delivery: deque(maxlen=MAX_FLEETING) for delivery in (Delivery.FLEETING, Delivery.REPLY)
        }
        self._link: Link | None = None
        self._held: dict[Topic, float] = {}
        self._warned: set[Topic] = set()
        self._next_sync = 0.0
        self._busy = 0
        self._closed = False
        lanes = {"states": self._next_state, "events": self._next_event, "pictures": self._next_picture}
        lanes["disk"] = self._next_write
        self._bells = {choose: threading.Condition(lock) for choose in lanes.values()}
        self._idle: set[Callable[[], _Job | None]] = set()
        self._threads = [
            threading.Thread(target=self._work, args=(choose,), name=f"mqtt-{name}", daemon=True)
            for name, choose in lanes.items()
        ]

    @property
    def backlog(self) -> int:
        with self._changed:
            return len(self._states.unsent) + len(self._outbox) + len(self._live)

    @property
    def is_alive(self) -> bool:
        return all(thread.is_alive() for thread in self._threads)

    def start(self) -> None:
        self._report_health()
        for thread in self._threads:
            thread.start()

    def stop(self) -> None:
        """Close the link first: a thread may be waiting for it."""
        with self._changed:
            self._closed = True
            self._wake()
        for thread in self._threads:
            thread.join()

    def put(self, topic: Topic, payload: bytes) -> None:
        with self._changed:
            topic = self._current(topic)
            if topic.delivery is Delivery.STATE:
                self._states.set(topic, payload)
            elif topic.delivery is Delivery.LIVE:
                self._live[topic] = payload
            elif topic.delivery in self._fleeting:
                self._fleeting[topic.delivery].append((time.monotonic() + FLEETING_SECONDS, topic, payload))
            else:
                self._outbox.put(topic, payload)
                self._report_health()
            self._wake()

    def lay_out(self, layout: Layout) -> None:
        with self._changed:
            self._states.lay_out(layout, self._topics)
            self._outbox.set_privacy(layout.privacy)
            if layout.privacy != self._privacy:
                self._privacy = layout.privacy
                self._live = {topic: payload for topic, payload in self._live.items() if topic.camera is None}
            self._wake()

    def limit(self, capacity: int, max_payload: int) -> None:
        with self._changed:
            self._max_payload = max_payload
            self._outbox.resize(capacity)
            self._report_health()
            self._wake()

    def move(self, topics: DeviceTopics) -> list[Topic]:
        """Send everything under another root from now on. Gives the retained topics that are left behind."""
        with self._changed:
            self._topics = topics
            self._roots.add(topics.root)
            self._live = {self._current(topic): payload for topic, payload in self._live.items()}
            for waiting in self._fleeting.values():
                for index, (deadline, topic, payload) in enumerate(list(waiting)):
                    waiting[index] = deadline, self._current(topic), payload
            return self._states.move(self._current)

    def remember(self, name: str, value: str) -> None:
        with self._changed:
            self._outbox.remember(name, value)
            self._wake()

    def repeat_states(self) -> None:
        with self._changed:
            self._states.repeat()
            self._wake()

    def use(self, link: Link | None) -> None:
        with self._changed:
            self._link = link
            self._held.clear()
            self.repeat_states()

    def flush(self, seconds: float) -> bool:
        """Whether the broker got everything in time."""
        with self._changed:
            return self._changed.wait_for(lambda: not self.backlog and not self._busy, seconds)

    def _wake(self) -> None:
        """Only the threads that now have a job: a switch of threads costs more than looking on their behalf."""
        for choose in [choose for choose in self._idle if self._closed or choose()]:
            self._idle.remove(choose)
            self._bells[choose].notify()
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
                self._bells[choose].wait(min(deadlines, default=None))
                self._idle.discard(choose)
        return None

    def _current(self, topic: Topic) -> Topic:
        """The topic under the present root. A letter's may be from an earlier run, whose root is not known."""
        is_letter = topic.delivery in (Delivery.EVENT, Delivery.PICTURE)
        if is_letter and (root := topic.name.rpartition(f"/{topic.camera}/")[0]):
            return self._rerooted(topic, root)
        roots = [root for root in self._roots if topic.name.startswith(f"{root}/")]
        return self._rerooted(topic, max(roots, key=len)) if roots else topic

    def _rerooted(self, topic: Topic, root: str) -> Topic:
        return topic if root == self._topics.root else replace(topic, name=self._topics.root + topic.name[len(root) :])

    def _first(self, delivery: Delivery) -> Letter | None:
        return self._outbox.first(delivery, lambda topic: bool(self._held) and self._current(topic) in self._held)

    def _usable_link(self) -> Link | None:
        return None if self._link is None or self._link.problem else self._link

    def _due_state(self) -> Topic | None:
        """`available` goes last, since it vouches for the others."""
        due = (topic for topic in self._states.unsent if topic not in self._held)
        return min(due, key=lambda topic: (topic == self._topics.available, clearing_order(topic)), default=None)

    def _next_state(self) -> _Job | None:
        link, topic = self._usable_link(), self._due_state()
        if link and not topic and any(self._fleeting.values()):
            return partial(self._send_fleeting, link)
        return partial(self._send_state, link, topic, self._states.unsent[topic]) if link and topic else None

    def _next_event(self) -> _Job | None:
        if (link := self._usable_link()) is None or self._due_state():
            return None
        letter = self._first(Delivery.EVENT)
        # Nobody may hear of a start before its end is on disk.
        if letter is None or (letter.payload is not None and self._outbox.is_durable):
            return None
        return partial(self._send_letter, link, letter, self._current(letter.topic))

    def _next_picture(self) -> _Job | None:
        if (link := self._usable_link()) is None or self._due_state() or self._first(Delivery.EVENT):
            return None
        if letter := self._first(Delivery.PICTURE):
            return partial(self._send_letter, link, letter, self._current(letter.topic))
        return partial(self._send_live, link) if self._live else None

    def _next_write(self) -> _Job | None:
        return self._write if self._outbox.needs_sync and time.monotonic() >= self._next_sync else None

    def _write(self) -> None:
        self._outbox.sync()
        self._next_sync = time.monotonic() + RETRY_SECONDS if self._outbox.problem else 0.0

    def _send_state(self, link: Link, topic: Topic, payload: bytes) -> None:
        # A topic that may not be cleared is no longer this device's.
        refusal = link.urgent.send(topic, payload)
        if not payload or self._is_taken(topic, refusal):
            with self._changed:
                if link is self._link:
                    self._states.settle(topic, payload)

    def _send_fleeting(self, link: Link) -> None:
        with self._changed:
            deadline, topic, payload = next(filter(None, self._fleeting.values())).popleft()
        if time.monotonic() < deadline:
            link.urgent.send(topic, payload)

    def _send_letter(self, link: Link, letter: Letter, topic: Topic) -> None:
        try:
            payload = self._outbox.read(letter)
        except StorageError as cause:
            if not self._outbox.is_hung:  # What is in memory then goes first.
                self._hold(topic, f"the outbox cannot be read ({cause})")
            return
        if payload is None:
            return
        limit = min(self._max_payload if letter.attempts <= MAX_ATTEMPTS else SMALL_BYTES, link.room(topic))
        if letter.kind != PICTURE:
            payload = as_sent(payload, letter.queued, Moment.now(), limit)
        if len(payload) > limit:
            self._warn(topic, f"a message of {len(payload):,} bytes is too large, and was dropped")
            self._outbox.remove(letter, is_lost=True)
        elif self._is_taken(topic, link.send(topic, payload)):
            self._outbox.remove(letter)
        else:
            letter.attempts = min(letter.attempts, 1)  # It was answered, so its size did not break the link.

    def _send_live(self, link: Link) -> None:
        with self._changed:
            if (topic := next(iter(self._live), None)) is None:
                return
            payload = self._live.pop(topic)
        if len(payload) <= min(self._max_payload, link.room(topic)):
            link.send(topic, payload)
        else:
            self._warn(topic, f"a message of {len(payload):,} bytes is too large, and was dropped")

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
            logger.warning("Cannot publish %s: %s", topic.name, problem)

    def _report_health(self) -> None:
        health = OutboxHealth(storage="disk" if self._outbox.is_durable else "memory", dropped=self._outbox.dropped)
        self._states.set(self._topics.outbox, health.model_dump_json(by_alias=True).encode())
