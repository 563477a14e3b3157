"""The pair of connections that a daemon keeps to its broker."""

from collections.abc import Callable
from contextlib import ExitStack
from dataclasses import replace

from paho.mqtt.client import MQTTMessage

from agent.mqtt.connection import Connection, LinkError, Options, RefusedError
from agent.mqtt.login import Login
from agent.topic import Delivery, Topic

KEEPALIVE_SECONDS = 30
ECHO_SECONDS = 10.0
SMALL_BYTES = 4096

_BULK_KEEPALIVE_SECONDS = 240  # A ping waits behind a picture, and the largest takes two minutes at 64 kbit/s.
_HEADER_BYTES = 16


def no_echo(root: str) -> str:
    """Under MQTT 3.1.1 a broker acknowledges what it refuses, so only a message that comes back proves anything."""
    return f"does not pass on this device's messages, which may be lost; its ACL should allow {root}/# both ways"


class Link:
    """MQTT cannot interrupt a message, so large ones have a connection of their own, where no OFF waits for them."""

    def __init__(
        self,
        login: Login,
        client_id: str,
        will: tuple[Topic, str],
        on_message: Callable[[MQTTMessage], None],
        on_lost: Callable[[], None],
    ) -> None:
        with ExitStack() as stack:
            # This one negotiates, since it has no will for a failed attempt to set off.
            options = Options(f"{client_id}-bulk", _BULK_KEEPALIVE_SECONDS, on_lost=on_lost)
            self.bulk = Connection.negotiate(login, options)
            stack.callback(self.bulk.abort)
            if not self.bulk.retains:
                will = replace(will[0], delivery=Delivery.EVENT), will[1]
            options = Options(client_id, KEEPALIVE_SECONDS, will, on_message, on_lost)
            try:
                self.urgent = Connection(login, options, mqtt5=self.bulk.mqtt5)
            except LinkError as cause:
                if self.bulk.problem:
                    raise
                reason = cause.reason if isinstance(cause, RefusedError) else "no reason given"
                raise LinkError(
                    f"it takes the login, but not a second connection with a retained will ({reason}); it must "
                    f"retain messages, allow the client id {client_id}, and its ACL should allow "
                    f"{will[0].name.rpartition('/')[0]}/#"
                ) from None
            stack.pop_all()

    @property
    def problem(self) -> str | None:
        """Why it is gone, once either connection is."""
        return self.urgent.problem or self.bulk.problem

    def room(self, topic: Topic) -> int:
        """The largest payload that the broker says it takes."""
        return self.bulk.max_packet - len(topic.name) - _HEADER_BYTES

    def send(self, topic: Topic, payload: bytes) -> str | None:
        """The broker's reason, if it refuses. Raises `LinkError`."""
        is_urgent = len(payload) <= SMALL_BYTES and (topic.qos > 0 or topic.camera is None)
        return (self.urgent if is_urgent else self.bulk).send(topic, payload)

    def close(self) -> None:
        self.bulk.close()
        self.urgent.close()

    def abort(self) -> None:
        self.urgent.abort()
        self.bulk.abort()
