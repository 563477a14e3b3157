"""A broker inside the process, for trying stillwatch out. It listens on loopback only."""

import asyncio
import logging
import socket
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

from amqtt.broker import Broker
from amqtt.errors import BrokerError
from amqtt.session import Session

from agent.config.broker import BrokerAddress
from agent.errors import UserError
from agent.state.outbox import parse_event

LOOPBACK = "127.0.0.1"

RETURN_SECONDS = 600.0
"""How long subscribers may take to come back. Paho's wait between attempts grows to two minutes."""

_MAX_CRASH_ENDS = 1000
_DRAIN_SECONDS = 0.2
_SHUTDOWN_SECONDS = 1.0


class _CrashEnd(NamedTuple):
    topic: str
    payload: bytes
    until: float
    heard_by: set[str]


class _Broker(Broker):  # type: ignore[misc]
    """A crash takes this broker and its sessions along, so the ends that follow are kept for those who come back."""

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__(config)
        self._crash_ends: deque[_CrashEnd] = deque(maxlen=_MAX_CRASH_ENDS)

    async def _broadcast_message(
        self, session: Session | None, topic: str, data: bytes | None, force_qos: int | None = None
    ) -> None:
        if data and topic.endswith("/event") and _is_crash_end(data):
            present = {
                subscriber.client_id
                for topic_filter, subscribers in self._subscriptions.items()
                if self._matches(topic, topic_filter)
                for subscriber, _ in subscribers
            }
            self._crash_ends.append(_CrashEnd(topic, bytes(data), time.monotonic() + RETURN_SECONDS, present))
        await super()._broadcast_message(session, topic, data, force_qos)

    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        topic_filter, qos = subscription
        # amqtt would send each new client what is retained for the subscriptions of all the others.
        if all(other.client_id != session.client_id for other, _ in self._subscriptions.get(topic_filter, ())):
            return
        for end in list(self._crash_ends):
            is_owed = time.monotonic() < end.until and session.client_id not in end.heard_by
            if is_owed and self._matches(end.topic, topic_filter) and (handler := self._get_handler(session)):
                # As for retained messages: a client that leaves meanwhile must not raise here.
                sending = asyncio.ensure_future(handler.mqtt_publish(end.topic, end.payload, min(qos, 1), retain=False))
                await asyncio.wait([sending])
                if not sending.cancelled() and sending.exception() is None:
                    end.heard_by.add(session.client_id)
        await super()._publish_retained_messages_for_subscription(subscription, session)


def _is_crash_end(payload: bytes) -> bool:
    return b'"crash"' in payload and (event := parse_event(payload)) is not None and event.reason == "crash"


def free_port() -> int:
    """A port on loopback that nothing listens on."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        return int(probe.getsockname()[1])


@contextmanager
def embedded_broker(port: int) -> Iterator[BrokerAddress]:
    """Serve anonymous clients of this machine for as long as the context lasts."""
    # These log every connection, and a traceback for a busy port, which is reported below.
    for library in ("amqtt", "transitions"):
        logging.getLogger(library).setLevel(logging.CRITICAL)
    address = BrokerAddress(LOOPBACK, port)
    loop = asyncio.new_event_loop()
    thread = threading.Thread(target=loop.run_forever, name="embedded-broker", daemon=True)
    thread.start()
    try:
        broker = asyncio.run_coroutine_threadsafe(_start(address), loop).result()
        try:
            yield address
        finally:
            asyncio.run_coroutine_threadsafe(_stop(broker), loop).result()
    finally:
        loop.call_soon_threadsafe(loop.stop)
        thread.join()
        loop.close()


async def _start(address: BrokerAddress) -> Broker:
    broker = _Broker(
        {
            "listeners": {"default": {"type": "tcp", "bind": f"{address.host}:{address.port}"}},
            "plugins": {"amqtt.plugins.authentication.AnonymousAuthPlugin": {"allow_anonymous": True}},
        }
    )
    try:
        await broker.start()
    except BrokerError as error:
        raise UserError(
            f"cannot start the embedded broker ({error.__cause__}). "
            f"If a broker already runs there, use it with: stillwatch run --broker {address}"
        ) from None
    return broker


async def _stop(broker: Broker) -> None:
    # amqtt acknowledges a message before it passes it on, and discards what it still holds when it stops.
    await asyncio.sleep(_DRAIN_SECONDS)
    with suppress(TimeoutError):
        await asyncio.wait_for(broker.shutdown(), _SHUTDOWN_SECONDS)
    leftovers = asyncio.all_tasks() - {asyncio.current_task()}
    for task in leftovers:
        task.cancel()
    await asyncio.gather(*leftovers, return_exceptions=True)
