"""Keeps a link to the broker, with its subscriptions, and replaces it when it breaks or the settings change."""

import logging
import secrets
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import NamedTuple, Protocol

from paho.mqtt.client import MQTTMessage, topic_matches_sub

from agent.backoff import Backoff
from agent.mqtt.commands import RateLimit
from agent.mqtt.connection import LinkError
from agent.mqtt.link import ECHO_SECONDS, Link, no_echo
from agent.mqtt.login import Login
from agent.mqtt.topics import AVAILABLE, INSTANCE, roll_call
from agent.topic import Topic

logger = logging.getLogger(__name__)

MIN_RETRY_SECONDS = 1.0
MAX_RETRY_SECONDS = 15.0

_CLEARING_SECONDS = 3.0
_DUPLICATE_SECONDS = 60.0  # Between two reports of a second daemon with this name.

type Handler = Callable[[MQTTMessage], None]


class Sender(Protocol):
    """What a session needs of the publisher."""

    def use(self, link: Link | None) -> None: ...
    def move(self, root: str) -> list[Topic]: ...
    def repeat_states(self) -> None: ...
    def publish(self, topic: Topic, content: str) -> None: ...


class _Subscription(NamedTuple):
    handler: Handler
    retain_as_published: bool = False
    is_needed: bool = True


class _Route(NamedTuple):
    """What a link is made for. The link is replaced when any of this changes."""

    login: Login
    root: str


class Session:
    def __init__(self, login: Login, root: str, sender: Sender) -> None:
        self.route = _Route(login, root)
        self.is_leaving = False
        """Set before this daemon says `offline` itself."""
        self.thread = threading.Thread(target=self._stay_connected, name="mqtt-link", daemon=True)
        self._sender = sender
        # The same for every connection, so that a new one replaces its predecessor, but never another daemon's.
        self._id = f"sw{secrets.token_hex(8)}"
        self._subscriptions: dict[str, _Subscription] = {}
        self._left_behind: list[Topic] = []
        self._roll_calls = RateLimit(3, 0.1)
        self._echo_due: float | None = None
        self._changed = threading.Condition()
        self._link: Link | None = None
        self._closed = False
        self._last_problem: str | None = None
        self._quiet_until = 0.0

    def reroute(self, login: Login, root: str) -> None:
        with self._changed:
            if (login, root) != self.route:
                self._sender.use(None)
                if root != self.route.root:
                    self._left_behind += self._sender.move(root)
                self.route, self._last_problem = _Route(login, root), None
                self._changed.notify_all()

    def subscribe(self, topic_filter: str, handler: Handler, *, retain_as_published: bool = False) -> None:
        """Replaces the filter's handler, if it has one. It runs on the network's thread, and must not wait."""
        with self._changed:
            self._subscriptions[topic_filter] = _Subscription(handler, retain_as_published)
            self._changed.notify_all()

    def unsubscribe(self, topic_filter: str) -> None:
        with self._changed:
            self._subscriptions.pop(topic_filter, None)
            self._changed.notify_all()

    def close(self, *, with_will: bool) -> None:
        with self._changed:
            link, self._link, self._closed = self._link, None, True
            self._changed.notify_all()  # The thread may be stuck connecting, so it is not joined.
        if link is not None:
            (link.abort if with_will else link.close)()

    def _stay_connected(self) -> None:
        backoff = Backoff(MIN_RETRY_SECONDS, MAX_RETRY_SECONDS)
        while not self._closed:
            with self._changed:
                began, route, self._left_behind = time.monotonic(), self.route, []
            client_id, will = route.login.client_id or self._id, (AVAILABLE.under(route.root), "offline")
            try:
                self._serve(Link(route.login, client_id, will, self._on_message, self._wake), route)
            except LinkError as cause:
                self._report(route, str(cause))
            except Exception:
                logger.exception("The connection to %s failed", route.login.address)
            if time.monotonic() - began > MAX_RETRY_SECONDS:
                backoff.reset()
            with self._changed:
                if self._changed.wait_for(partial(self._is_over, route), backoff.pause()):
                    backoff.reset()

    def _is_over(self, route: _Route) -> bool:
        return self._closed or self.route is not route

    def _serve(self, link: Link, route: _Route) -> None:
        """Use the link until it breaks, which raises `LinkError`, the route changes, or `close` takes it over."""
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
                    self._sender.use(link)
            while self._await_subscriptions(link, route, subscribed):
                subscribed = self._follow_subscriptions(link, subscribed)
            if not self._closed:
                self._clear_old_root(link)
        finally:
            with self._changed:
                is_ours, self._link = self._link is link, None
            if is_ours:
                self._sender.use(None)
                link.abort()  # The will says `offline`, which stays true if a new login turns out to be wrong.

    def _greet(self, link: Link) -> None:
        login, root = self.route
        logger.info("Connected to %s, over MQTT %s", login.address, "5" if link.urgent.mqtt5 else "3.1.1")
        if not link.urgent.retains:
            logger.warning("%s retains no messages, so a new subscriber hears a state when it changes", login.address)
        self._last_problem = None
        self._echo_due = None if link.urgent.mqtt5 else time.monotonic() + ECHO_SECONDS
        link.urgent.send(INSTANCE.under(root), self._id)

    def _all_subscriptions(self) -> dict[str, _Subscription]:
        with self._changed:
            root = self.route.root
            return {
                INSTANCE.under(root).name: _Subscription(self._on_instance),
                AVAILABLE.under(root).name: _Subscription(self._on_available),
                roll_call(root.rpartition("/")[0]).name: _Subscription(self._on_roll_call, is_needed=False),
            } | self._subscriptions

    def _await_subscriptions(self, link: Link, route: _Route, subscribed: dict[str, bool]) -> bool:
        """Wait until the subscriptions should change. False once the route is over."""
        with self._changed:
            while not self._is_over(route):
                if link.problem:
                    raise LinkError(link.problem)
                if _options(self._all_subscriptions()) != subscribed:
                    return True
                due = self._echo_due
                if due is not None and due <= time.monotonic():
                    due = self._echo_due = None
                    logger.error("%s %s", route.login.address, no_echo(route.root))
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

    def _clear_old_root(self, link: Link) -> None:
        """Clear an old root over the old link, since the new one may have another broker, or no right to that root."""
        if not self._left_behind:
            return
        deadline = threading.Timer(_CLEARING_SECONDS, link.abort)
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
        """Each daemon says its id on connecting, and answers another's, so that both learn of the clash."""
        other, now = bytes(message.payload), time.monotonic()
        if other == self._id.encode():
            self._echo_due = None
        if message.retain or other in (b"", self._id.encode()) or now < self._quiet_until:
            return
        self._quiet_until = now + _DUPLICATE_SECONDS
        logger.error("Another agent is publishing under %s/; give each its own device name", self.route.root)
        self._sender.publish(INSTANCE, self._id)

    def _on_available(self, message: MQTTMessage) -> None:
        # The will of the run before a power cut comes late, when the broker finally gives up on that connection.
        # And a copy of this device that is given its own name clears the topics of the name that it had.
        if message.payload in (b"offline", b"") and not message.retain and not self.is_leaving:
            self._sender.repeat_states()

    def _on_roll_call(self, message: MQTTMessage) -> None:
        if not message.retain and self._roll_calls.allows():
            self._sender.repeat_states()

    def _report(self, route: _Route, problem: str) -> None:
        """Log a problem once, however many retries meet it."""
        if problem != self._last_problem and not self._is_over(route):
            self._last_problem = problem
            logger.warning("Cannot publish to %s: %s. Still detecting, and retrying", route.login.address, problem)


def _options(subscriptions: dict[str, _Subscription]) -> dict[str, bool]:
    return {topic_filter: each.retain_as_published for topic_filter, each in subscriptions.items()}
