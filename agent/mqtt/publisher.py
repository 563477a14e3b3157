"""The connection to the broker."""

import logging
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path

from paho.mqtt.client import Client
from paho.mqtt.enums import CallbackAPIVersion
from paho.mqtt.reasoncodes import ReasonCode

from agent.config.mqtt import MqttSettings
from agent.mqtt.address import BrokerAddress
from agent.mqtt.outbox import Letter, Outbox
from agent.mqtt.topics import DeviceTopics, Layout, Topic

logger = logging.getLogger(__name__)

KEEPALIVE_SECONDS = 30
MAX_RETRY_SECONDS = 15
FLUSH_SECONDS = 3.0


class Publisher:
    """Sends messages in the background, and reconnects by itself. `publish` never waits for the network.

    Paho is given one message at a time. Its own queue is unbounded, and after a reconnection it would resend old
    states behind the current ones.
    """

    def __init__(
        self,
        address: BrokerAddress,
        topics: DeviceTopics,
        settings: MqttSettings | None = None,
        state_dir: Path | None = None,
        layout: Layout | None = None,
    ) -> None:
        self._address = address
        self._available = topics.available
        # Guards all below. Never held while calling paho, which calls back with its own locks held.
        self._changed = threading.Condition()
        self._outbox = Outbox()
        self._connection: object | None = None
        self._sending = False
        self._delivered_mid: int | None = None
        self._closed = False
        self._last_problem: str | None = None
        self._sender = threading.Thread(target=self._send_until_closed, name="mqtt-sender", daemon=True)
        self._client = self._make_client()

    def __enter__(self) -> "Publisher":
        self.publish(self._available, "online")
        self._client.connect_async(self._address.host, self._address.port, KEEPALIVE_SECONDS)
        self._client.loop_start()
        self._sender.start()
        return self

    def __exit__(self, *_: object) -> None:
        # A clean disconnection sends no will. `offline` goes last, since subscribers may stop listening at it.
        flushed = self._flush()
        if flushed:
            self.publish(self._available, "offline")
            flushed = self._flush()
        with self._changed:
            self._closed = True
            self._changed.notify_all()
        self._sender.join()
        if flushed:
            self._client.disconnect()
            self._client.loop_stop()
        else:
            logger.warning("%d messages never reached %s", self.backlog, self._address)
            self._abandon()

    @property
    def backlog(self) -> int:
        """Messages that the broker does not have yet."""
        with self._changed:
            return len(self._outbox) + self._sending

    @property
    def dropped(self) -> int:
        """Events and pictures lost to a full outbox."""
        return self._outbox.dropped

    def publish(self, topic: Topic, payload: str | bytes) -> None:
        with self._changed:
            self._outbox.put(Letter(topic, payload))
            self._changed.notify_all()

    def _make_client(self) -> Client:
        client = Client(CallbackAPIVersion.VERSION2)
        client.will_set(self._available.name, "offline", self._available.qos, self._available.retained)
        client.reconnect_delay_set(max_delay=MAX_RETRY_SECONDS)
        if self._address.username:
            client.username_pw_set(self._address.username, self._address.password)
        if self._address.tls:
            client.tls_set()
        client.on_socket_open = _send_without_delay
        client.on_connect = lambda _client, _data, _flags, reason, _properties: self._on_connect(reason)
        client.on_connect_fail = lambda *_: self._on_connect_fail()
        client.on_disconnect = lambda *_: self._on_disconnect()
        client.on_publish = lambda _client, _data, mid, _reason, _properties: self._on_delivered(mid)
        return client

    def _flush(self) -> bool:
        with self._changed:
            return self._changed.wait_for(lambda: not self.backlog, FLUSH_SECONDS)

    def _abandon(self) -> None:
        """Break the link, so that the broker sends the will. Paho's thread may be stuck connecting: do not join it."""
        if isinstance(link := self._client.socket(), socket.socket):
            with suppress(OSError):
                link.shutdown(socket.SHUT_RDWR)
        self._client.disconnect()

    def _send_until_closed(self) -> None:
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._closed or (self._connection is not None and len(self._outbox)))
                if self._closed:
                    return
                letter, connection = self._outbox.take(), self._connection
                self._sending, self._delivered_mid = True, None
            self._deliver(letter, connection)

    def _deliver(self, letter: Letter, connection: object) -> None:
        topic = letter.topic
        mid = self._client.publish(topic.name, letter.payload, topic.qos, topic.retained).mid

        def settled() -> bool:
            # Paho resends QoS 1 on the next connection, but forgets QoS 0.
            return self._delivered_mid == mid or (topic.qos == 0 and self._connection is not connection)

        with self._changed:
            self._changed.wait_for(lambda: self._closed or settled())
            self._sending = not settled()
            self._changed.notify_all()

    def _on_delivered(self, mid: int) -> None:
        with self._changed:
            self._delivered_mid = mid
            self._changed.notify_all()

    def _on_connect(self, reason: ReasonCode) -> None:
        if reason.is_failure:
            self._report(f"it refused the connection ({reason}); check the user name and password")
            return
        logger.info("Connected to %s", self._address)
        with self._changed:
            self._connection, self._last_problem = object(), None
            self._outbox.repeat_states()
            self._changed.notify_all()

    def _on_connect_fail(self) -> None:
        # Paho passes no cause, but calls this while it handles the exception.
        self._report(str(sys.exc_info()[1]))

    def _on_disconnect(self) -> None:
        with self._changed:
            self._connection = None
            self._changed.notify_all()
        if not self._closed and self._last_problem is None:
            self._report("the connection was closed")

    def _report(self, problem: str) -> None:
        """Log a problem once, however many retries meet it."""
        if problem != self._last_problem:
            self._last_problem = problem
            logger.warning("Cannot publish to %s: %s. Still detecting, and retrying", self._address, problem)


def _send_without_delay(_client: Client, _data: object, link: object) -> None:
    # Nagle's algorithm would hold an event back until the mask before it was acknowledged, some 40 ms.
    if isinstance(link, socket.socket):
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
