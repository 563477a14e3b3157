"""A broker inside the process, for trying stillwatch out. It listens on loopback only."""

import asyncio
import logging
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from amqtt.broker import Broker
from amqtt.errors import BrokerError
from amqtt.session import Session

from agent.errors import UserError
from agent.mqtt.address import BrokerAddress

LOOPBACK = "127.0.0.1"

_DRAIN_SECONDS = 0.2
_SHUTDOWN_SECONDS = 1.0


class _Broker(Broker):  # type: ignore[misc]
    async def _publish_retained_messages_for_subscription(
        self, subscription: tuple[str, int], session: Session
    ) -> None:
        # amqtt would send each new client what is retained for the subscriptions of all the others.
        subscribers = self._subscriptions.get(subscription[0], ())
        if any(subscriber.client_id == session.client_id for subscriber, _ in subscribers):
            await super()._publish_retained_messages_for_subscription(subscription, session)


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
    with suppress(asyncio.TimeoutError):
        await asyncio.wait_for(broker.shutdown(), _SHUTDOWN_SECONDS)
    leftovers = asyncio.all_tasks() - {asyncio.current_task()}
    for task in leftovers:
        task.cancel()
    await asyncio.gather(*leftovers, return_exceptions=True)
