"""The agent's way to the broker."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from pathlib import Path

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from agent.config.mqtt import MqttSettings
from agent.mqtt.address import BrokerAddress
from agent.mqtt.connection import LinkError
from agent.mqtt.dispatcher import Dispatcher
from agent.mqtt.link import Link
from agent.mqtt.login import Login
from agent.mqtt.outbox import Outbox
from agent.mqtt.topics import DeviceTopics, Layout, Topic

logger = logging.getLogger(__name__)

MIN_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 15.0
FLUSH_SECONDS = 3.0

_TWIN_SECONDS = 60.0  # Between two reports of a second agent.

Handler = Callable[[MQTTMessage], None]


class Publisher:
    """Sends messages in the background, and reconnects by itself. `publish` waits for neither network nor disk.

    Without a `state_dir`, messages wait in memory only. `earlier` is the outbox from before a reload.
    """

    def __init__(
        self,
        address: BrokerAddress,
        topics: DeviceTopics,
        settings: MqttSettings | None = None,
        state_dir: Path | None = None,
        layout: Layout | None = None,
        *,
        earlier: Outbox | None = None,
    ) -> None:
        settings, layout = settings or MqttSettings(), layout or Layout({}, {})
        self._login = Login.read(address, settings)
        self._topics = topics
        capacity = int(settings.outbox_mb * 1e6)
        if earlier is not None and earlier.folder == state_dir and not earlier.is_durable:
            self.outbox = earlier  # It holds what the disk could not take.
            earlier.reopen(capacity, layout.privacy)
        else:
            self.outbox = Outbox(state_dir, capacity, layout.privacy)
        self._dispatcher = Dispatcher(self.outbox, topics, settings.max_payload_kb * 1000)
        self._dispatcher.lay_out(layout)
        # The same for every connection, so that a new one replaces its predecessor, but never another agent's.
        self._id = f"sw{secrets.token_hex(8)}"
        self._handlers: dict[str, Handler] = {
            topics.instance.name: self._on_instance,
            topics.available.name: self._on_available,
        }
        self._as_published: set[str] = set()
        self._changed = threading.Condition()
        self._link: Link | None = None
        self._leaving = self._closed = False
        self._last_problem: str | None = None
        self._quiet_until = 0.0
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt-link", daemon=True)

    def __enter__(self) -> "Publisher":
        self.publish(self._topics.available, "online")
        self._dispatcher.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A clean disconnection sends no will. `offline` goes last, since subscribers may stop listening at it.
        self._leaving = True
        if flushed := self._dispatcher.flush(FLUSH_SECONDS):
            self.publish(self._topics.available, "offline")
            flushed = self._dispatcher.flush(FLUSH_SECONDS)
        with self._changed:
            link, self._link, self._closed = self._link, None, True
            self._changed.notify_all()  # The link's thread may be stuck connecting, so it is not joined.
        if link is not None:
            (link.close if flushed else link.abort)()
        self._dispatcher.stop()
        self.outbox.close()
        if waiting := len(self.outbox):
            fate = "wait for the next start" if self.outbox.is_durable else "are lost when this process ends"
            logger.warning("%d messages have not reached %s, and %s", waiting, self._login.address, fate)

    @property
    def is_alive(self) -> bool:
        """Whether all its threads are running. An absent broker does not count."""
        return self._thread.is_alive() and self._dispatcher.is_alive

    @property
    def backlog(self) -> int:
        """Messages that the broker does not have yet."""
        return self._dispatcher.backlog

    @property
    def dropped(self) -> int:
        """Event messages and snapshots that were given up."""
        return self.outbox.dropped

    def publish(self, topic: Topic, payload: str | bytes) -> None:
        """A state that has not changed is not sent again; an empty one clears its topic."""
        self._dispatcher.put(topic, payload.encode() if isinstance(payload, str) else payload)

    def lay_out(self, layout: Layout) -> None:
        """Follow new settings. Call it once no camera works under the old ones."""
        self._dispatcher.lay_out(layout)

    def repeat_states(self) -> None:
        self._dispatcher.repeat_states()

    def subscribe(self, topic_filter: str, handler: Handler, *, retain_as_published: bool = False) -> None:
        """Call before entering. The handler runs on the network's thread, and must not wait."""
        self._handlers[topic_filter] = handler
        if retain_as_published:
            self._as_published.add(topic_filter)

    def remember(self, name: str, value: str) -> None:
        """Keep a small fact across restarts. It reaches the disk in the background."""
        self._dispatcher.remember(name, value)

    def recall(self, name: str) -> str | None:
        return self.outbox.recall(name)

    def _stay_connected(self) -> None:
        pause = MIN_RETRY_SECONDS
        while not self._closed:
            began = time.monotonic()
            try:
                self._serve(Link(self._login, self._id, self._topics.available, self._on_message, self._wake))
            except LinkError as cause:
                self._report(str(cause))
            except Exception:
                logger.exception("The connection to %s failed", self._login.address)
            if time.monotonic() - began > MAX_RETRY_SECONDS:
                pause = MIN_RETRY_SECONDS
            with self._changed:
                self._changed.wait_for(lambda: self._closed, pause)
            pause = min(2 * pause, MAX_RETRY_SECONDS)

    def _serve(self, link: Link) -> None:
        """Use the link until it breaks, which raises `LinkError`, or until `__exit__` takes it over."""
        with self._changed:
            is_wanted = not self._closed
            self._link = link if is_wanted else None
        if not is_wanted:
            link.close()
            return
        try:
            self._greet(link)
            self._dispatcher.use(link)
            with self._changed:
                self._changed.wait_for(lambda: self._closed or link.problem)
            if not self._closed:
                raise LinkError(link.problem)
        finally:
            with self._changed:
                is_ours, self._link = self._link is link, None
            if is_ours:
                self._dispatcher.use(None)
                link.abort()

    def _greet(self, link: Link) -> None:
        logger.info("Connected to %s, over MQTT %s", self._login.address, "5" if link.urgent.mqtt5 else "3.1.1")
        self._last_problem = None
        for topic_filter in self._handlers:
            if refusal := link.urgent.subscribe(topic_filter, retain_as_published=topic_filter in self._as_published):
                logger.warning("Cannot subscribe to %s: %s; check the broker's ACL", topic_filter, refusal)
        link.urgent.send(self._topics.instance, self._id)

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _on_message(self, message: MQTTMessage) -> None:
        for topic_filter, handler in self._handlers.items():
            if topic_matches_sub(topic_filter, message.topic):
                try:
                    handler(message)
                except Exception:
                    logger.exception("A callback failed")

    def _on_instance(self, message: MQTTMessage) -> None:
        """Each agent says its id on connecting, and answers another's, so that both learn of the clash."""
        other, now = bytes(message.payload), time.monotonic()
        if message.retain or other in (b"", self._id.encode()) or now < self._quiet_until:
            return
        self._quiet_until = now + _TWIN_SECONDS
        logger.error("Another agent is publishing under %s/; give each its own device name", self._topics.root)
        self.publish(self._topics.instance, self._id)

    def _on_available(self, message: MQTTMessage) -> None:
        # The will of the run before a power cut comes late, when the broker finally gives up on that connection.
        if message.payload == b"offline" and not message.retain and not self._leaving:
            self.repeat_states()

    def _report(self, problem: str) -> None:
        """Log a problem once, however many retries meet it."""
        if problem != self._last_problem and not self._closed:
            self._last_problem = problem
            logger.warning("Cannot publish to %s: %s. Still detecting, and retrying", self._login.address, problem)
