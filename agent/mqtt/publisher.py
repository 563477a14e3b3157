"""The agent's way to the broker."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from agent.config.broker import BrokerAddress
from agent.config.mqtt import MqttSettings
from agent.mqtt.commands import RateLimit
from agent.mqtt.connection import LinkError
from agent.mqtt.dispatcher import Dispatcher
from agent.mqtt.link import ECHO_SECONDS, Link, no_echo
from agent.mqtt.login import Login
from agent.mqtt.states import roll_call
from agent.mqtt.topics import DeviceTopics, Layout, Topic
from agent.state.outbox.outbox import Outbox

logger = logging.getLogger(__name__)

MIN_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 15.0
FLUSH_SECONDS = 3.0

_TWIN_SECONDS = 60.0  # Between two reports of a second agent.

Handler = Callable[[MQTTMessage], None]


class _Subscription(NamedTuple):
    handler: Handler
    retain_as_published: bool = False
    is_needed: bool = True


class _Route(NamedTuple):
    """What a link is made for. It is replaced when any of this changes."""

    login: Login
    topics: DeviceTopics


class Publisher:
    """Sends messages in the background, and reconnects by itself. `publish` waits for neither network nor disk.

    Without a `state_dir`, messages wait in memory only.
    """

    def __init__(
        self,
        address: BrokerAddress,
        topics: DeviceTopics,
        settings: MqttSettings | None = None,
        state_dir: Path | None = None,
        layout: Layout | None = None,
    ) -> None:
        settings, layout = settings or MqttSettings(), layout or Layout({}, {})
        self._route = _Route(Login.read(address, settings), topics)
        self.outbox = Outbox(state_dir, int(settings.outbox_mb * 1e6), layout.privacy)
        self._dispatcher = Dispatcher(self.outbox, topics, settings.max_payload_kb * 1000)
        self._dispatcher.lay_out(layout)
        # The same for every connection, so that a new one replaces its predecessor, but never another agent's.
        self._id = f"sw{secrets.token_hex(8)}"
        self._subscriptions: dict[str, _Subscription] = {}
        self._left_behind: list[Topic] = []
        self._roll_calls = RateLimit(3, 0.1)
        self._echo_due: float | None = None
        self._changed = threading.Condition()
        self._link: Link | None = None
        self._leaving = self._closed = False
        self._last_problem: str | None = None
        self._quiet_until = 0.0
        self._thread = threading.Thread(target=self._stay_connected, name="mqtt-link", daemon=True)

    def __enter__(self) -> "Publisher":
        self.publish(self._route.topics.available, "online")
        self._dispatcher.start()
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A clean disconnection sends no will. `offline` goes last, since subscribers may stop listening at it.
        self._leaving = True
        self.outbox.sync()  # A disk that hangs must not use up the time that the last events have to leave.
        if flushed := self._dispatcher.flush(FLUSH_SECONDS):
            self.publish(self._route.topics.available, "offline")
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
            logger.warning("%d messages have not reached %s, and %s", waiting, self._route.login.address, fate)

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

    @property
    def storage_problem(self) -> str | None:
        """Why the outbox's disk cannot be used, while it fails or hangs."""
        return self.outbox.problem

    def reconfigure(self, address: BrokerAddress, topics: DeviceTopics, settings: MqttSettings) -> None:
        """Follow new settings, and then call `lay_out`. Raises a `UserError`, and changes nothing, if a file is bad.

        States keep their values under a new root, and whatever is still published under the old one goes there too.
        """
        login = Login.read(address, settings)
        self._dispatcher.limit(int(settings.outbox_mb * 1e6), settings.max_payload_kb * 1000)
        with self._changed:
            is_moved = topics.root != self._route.topics.root
            if is_moved or login != self._route.login:
                self._dispatcher.use(None)
                if is_moved:
                    self._left_behind += self._dispatcher.move(topics)
                self._route, self._last_problem = _Route(login, topics), None
                self._changed.notify_all()

    def publish(self, topic: Topic, payload: str | bytes) -> None:
        """A state that has not changed is not sent again; an empty one clears its topic."""
        self._dispatcher.put(topic, payload.encode() if isinstance(payload, str) else payload)

    def lay_out(self, layout: Layout) -> None:
        """Follow new settings. Call it once no camera works under the old ones."""
        self._dispatcher.lay_out(layout)

    def repeat_states(self) -> None:
        self._dispatcher.repeat_states()

    def subscribe(self, topic_filter: str, handler: Handler, *, retain_as_published: bool = False) -> None:
        """Replaces the filter's handler, if it has one. It runs on the network's thread, and must not wait."""
        with self._changed:
            self._subscriptions[topic_filter] = _Subscription(handler, retain_as_published)
            self._changed.notify_all()

    def unsubscribe(self, topic_filter: str) -> None:
        with self._changed:
            self._subscriptions.pop(topic_filter, None)
            self._changed.notify_all()

    def remember(self, name: str, value: str) -> None:
        """Keep a small fact across restarts. It reaches the disk in the background."""
        self._dispatcher.remember(name, value)

    def recall(self, name: str) -> str | None:
        return self.outbox.recall(name)

    def _stay_connected(self) -> None:
        pause = MIN_RETRY_SECONDS
        while not self._closed:
            with self._changed:
                began, route, self._left_behind = time.monotonic(), self._route, []
            client_id, will = route.login.client_id or self._id, (route.topics.available, "offline")
            try:
                self._serve(Link(route.login, client_id, will, self._on_message, self._wake), route)
            except LinkError as cause:
                self._report(route, str(cause))
            except Exception:
                logger.exception("The connection to %s failed", route.login.address)
            if time.monotonic() - began > MAX_RETRY_SECONDS:
                pause = MIN_RETRY_SECONDS
            pause = MIN_RETRY_SECONDS if self._rest(route, pause) else min(2 * pause, MAX_RETRY_SECONDS)

    def _is_over(self, route: _Route) -> bool:
        return self._closed or self._route is not route

    def _rest(self, route: _Route, seconds: float) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: self._is_over(route), seconds)

    def _serve(self, link: Link, route: _Route) -> None:
        """Use the link until it breaks, which raises `LinkError`, the route changes, or `__exit__` takes it over."""
        with self._changed:
            is_wanted = not self._is_over(route)
            self._link = link if is_wanted else None
        if not is_wanted:
            link.close()
            return
        try:
            subscribed = self._follow_subscriptions(link, {})
            self._greet(link)
            with self._changed:
                if not self._is_over(route):
                    self._dispatcher.use(link)
            while self._await_subscriptions(link, route, subscribed):
                subscribed = self._follow_subscriptions(link, subscribed)
            if not self._closed:
                self._vacate(link)
        finally:
            with self._changed:
                is_ours, self._link = self._link is link, None
            if is_ours:
                self._dispatcher.use(None)
                link.abort()  # The will says `offline`, which stays true if a new login turns out to be wrong.

    def _greet(self, link: Link) -> None:
        login, topics = self._route
        logger.info("Connected to %s, over MQTT %s", login.address, "5" if link.urgent.mqtt5 else "3.1.1")
        if not link.urgent.retains:
            logger.warning("%s retains no messages, so a new subscriber hears a state when it changes", login.address)
        self._last_problem = None
        self._echo_due = None if link.urgent.mqtt5 else time.monotonic() + ECHO_SECONDS
        link.urgent.send(topics.instance, self._id)

    def _all_subscriptions(self) -> dict[str, _Subscription]:
        with self._changed:
            topics = self._route.topics
            return {
                topics.instance.name: _Subscription(self._on_instance),
                topics.available.name: _Subscription(self._on_available),
                roll_call(topics.root.rpartition("/")[0]).name: _Subscription(self._on_roll_call, is_needed=False),
            } | self._subscriptions

    def _await_subscriptions(self, link: Link, route: _Route, subscribed: dict[str, bool]) -> bool:
        """Wait until others are wanted. False once the route is over."""
        with self._changed:
            while not self._is_over(route):
                if link.problem:
                    raise LinkError(link.problem)
                if _options(self._all_subscriptions()) != subscribed:
                    return True
                due = self._echo_due
                if due is not None and due <= time.monotonic():
                    due = self._echo_due = None
                    logger.error("%s %s", route.login.address, no_echo(route.topics))
                self._changed.wait(due and due - time.monotonic())
        return False

    def _follow_subscriptions(self, link: Link, subscribed: dict[str, bool]) -> dict[str, bool]:
        wanted = self._all_subscriptions()
        for topic_filter in subscribed.keys() - wanted.keys():
            link.urgent.unsubscribe(topic_filter)
        for topic_filter, (_, as_published, is_needed) in wanted.items():
            if subscribed.get(topic_filter) != as_published:
                refusal = link.urgent.subscribe(topic_filter, retain_as_published=as_published)
                if refusal and is_needed:
                    logger.warning("Cannot subscribe to %s: %s; check the broker's ACL", topic_filter, refusal)
        return _options(wanted)

    def _vacate(self, link: Link) -> None:
        """Clear an old root over the old link, since the new one may have another broker, or no right to that root."""
        if not self._left_behind:
            return
        deadline = threading.Timer(FLUSH_SECONDS, link.abort)
        deadline.start()
        with suppress(LinkError):
            for topic in list(self._left_behind):
                link.urgent.send(topic, b"")
            link.close()
        deadline.cancel()

    def _wake(self) -> None:
        with self._changed:
            self._changed.notify_all()

    def _on_message(self, message: MQTTMessage) -> None:
        for topic_filter, subscription in self._all_subscriptions().items():
            if topic_matches_sub(topic_filter, message.topic):
                try:
                    subscription.handler(message)
                except Exception:
                    logger.exception("A callback failed")

    def _on_instance(self, message: MQTTMessage) -> None:
        """Each agent says its id on connecting, and answers another's, so that both learn of the clash."""
        other, now = bytes(message.payload), time.monotonic()
        if other == self._id.encode():
            self._echo_due = None
        if message.retain or other in (b"", self._id.encode()) or now < self._quiet_until:
            return
        self._quiet_until = now + _TWIN_SECONDS
        topics = self._route.topics
        logger.error("Another agent is publishing under %s/; give each its own device name", topics.root)
        self.publish(topics.instance, self._id)

    def _on_available(self, message: MQTTMessage) -> None:
        # The will of the run before a power cut comes late, when the broker finally gives up on that connection.
        # And a copy of this device that is given its own name clears the topics of the name that it had.
        if message.payload in (b"offline", b"") and not message.retain and not self._leaving:
            self.repeat_states()

    def _on_roll_call(self, message: MQTTMessage) -> None:
        if not message.retain and self._roll_calls.allows():
            self.repeat_states()

    def _report(self, route: _Route, problem: str) -> None:
        """Log a problem once, however many retries meet it."""
        if problem != self._last_problem and not self._is_over(route):
            self._last_problem = problem
            logger.warning("Cannot publish to %s: %s. Still detecting, and retrying", route.login.address, problem)


def _options(subscriptions: dict[str, _Subscription]) -> dict[str, bool]:
    return {topic_filter: each.retain_as_published for topic_filter, each in subscriptions.items()}
