"""One connection to the broker, from its handshake until it breaks."""

import socket
import ssl
import threading
from collections.abc import Callable
from contextlib import suppress
from typing import NamedTuple

from paho.mqtt.client import Client, MQTTMessage
from paho.mqtt.enums import CallbackAPIVersion, MQTTErrorCode, MQTTProtocolVersion
from paho.mqtt.packettypes import PacketTypes
from paho.mqtt.properties import Properties
from paho.mqtt.reasoncodes import ReasonCode
from paho.mqtt.subscribeoptions import SubscribeOptions

from agent.mqtt.login import Login
from agent.topic import Topic

HANDSHAKE_SECONDS = 10.0

_SEND_BUFFER_BYTES = 8192  # Linux doubles it, which makes two seconds' worth at 64 kbit/s.
_LARGEST_INCOMING = 1_000_000
_LARGEST_PACKET = 2**28 - 1
_UNSUPPORTED_VERSION = 0x84
_BAD_CLIENT_ID, _BAD_LOGIN, _NOT_AUTHORIZED = 0x85, 0x86, 0x87


class LinkError(Exception):
    """The connection could not be made, or is gone."""


class _NotUnderstoodError(LinkError):
    """The broker took the connection but gave no usable answer, as some do that lack MQTT 5."""


class RefusedError(LinkError):
    """The broker answered the handshake with a refusal."""

    def __init__(self, reason: ReasonCode, login: Login) -> None:
        self.reason = str(reason)
        secret = "user name and password" if login.address.password or not login.tls else "login or certificate"
        advice = {
            _BAD_CLIENT_ID: "; set a client_id that it allows",
            _BAD_LOGIN: "; check the user name and password",
            _NOT_AUTHORIZED: f"; check the {secret}, and whether it asks for a certain client_id",
        }
        super().__init__(f"it refused the connection ({reason}){advice.get(reason.value, '')}")


class Options(NamedTuple):
    client_id: str
    keepalive: int
    will: tuple[Topic, str] | None = None
    on_message: Callable[[MQTTMessage], None] | None = None
    on_lost: Callable[[], None] | None = None


class Connection:
    """Never reconnects: paho would resend its old messages behind the current ones. Calls wait for their answer."""

    def __init__(self, login: Login, options: Options, *, mqtt5: bool, trial: bool = False) -> None:
        self.mqtt5 = mqtt5
        self.max_packet = _LARGEST_PACKET
        self.retains = True
        """False if the broker says that it keeps no retained messages. They are then sent as plain ones."""
        self.problem: str | None = None
        """Why it is gone, once it is."""
        self._on_lost = options.on_lost
        # Never held while calling paho, which calls back with its own locks held.
        self._changed = threading.Condition()
        self._welcome: ReasonCode | None = None
        self._answers: dict[int, ReasonCode] = {}
        self._client = self._make_client(login, options)
        # Paho would gather up to 256 MB before a command's size could be checked.
        limits = Properties(PacketTypes.CONNECT)  # type: ignore[no-untyped-call]
        limits.MaximumPacketSize = _LARGEST_INCOMING
        # A broker without MQTT 5 may misread a handshake that has properties, and then never answer it.
        properties = limits if mqtt5 and not trial else None
        try:
            self._client.connect(login.address.host, login.address.port, options.keepalive, properties=properties)
        except ssl.SSLCertVerificationError as cause:
            raise LinkError(f"its certificate is not trusted ({cause.verify_message}); check ca_file") from None
        except OSError as cause:
            raise LinkError(str(cause)) from None
        self._client.loop_start()
        self._await_welcome(login)

    @classmethod
    def negotiate(cls, login: Login, options: Options) -> Connection:
        """Use MQTT 5 if the broker has it, since 3.1.1 cannot report a refused message."""
        bare = Options(options.client_id, options.keepalive)

        def has_mqtt5() -> bool:
            with suppress(_NotUnderstoodError):
                cls(login, bare, mqtt5=True, trial=True).close()
                return True
            return False

        if has_mqtt5():
            return cls(login, options, mqtt5=True)
        # A broker that was only starting or frozen must not be taken for an old one, so once it answers, ask again.
        cls(login, bare, mqtt5=False).close()
        return cls(login, options, mqtt5=has_mqtt5())

    def send(self, topic: Topic, payload: str | bytes) -> str | None:
        """The broker's reason, if it refuses. At QoS 0, this waits only until the kernel has the message."""
        return self._await_answer(
            self._client.publish(topic.name, payload, topic.qos, topic.retained and self.retains).mid
        )

    def subscribe(self, topic_filter: str, qos: int = 1, *, retain_as_published: bool = False) -> str | None:
        """The broker's reason, if it refuses. Only MQTT 5 can keep the retain flag of a message that is new."""
        options = SubscribeOptions(qos, retainAsPublished=retain_as_published) if self.mqtt5 else qos
        return self._await_answer(self._client.subscribe([(topic_filter, options)])[1])  # type: ignore[arg-type]

    def unsubscribe(self, topic_filter: str) -> None:
        self._await_answer(self._client.unsubscribe(topic_filter)[1])

    def close(self) -> None:
        """Leave politely, so that the broker discards the will. Nothing may be in flight."""
        self._on_lost = None
        self._client.disconnect()
        with self._changed:
            self._changed.wait_for(lambda: self.problem, 1.0)
        self.abort()

    def abort(self) -> None:
        """Break the link, so that the broker sends the will. Calls that are waiting raise `LinkError`."""
        self._on_lost = None
        self._lose("the connection was closed")
        self._client.cut()
        with suppress(AttributeError):  # Paho forgets its thread as that ends, perhaps just before it would join it.
            self._client.loop_stop()
        # The callbacks make a cycle, which would keep paho's sockets open until the next garbage collection.
        client = self._client
        client.on_connect = client.on_disconnect = client.on_publish = client.on_message = None
        client.on_subscribe = client.on_unsubscribe = None

    def _make_client(self, login: Login, options: Options) -> _GuardedClient:
        protocol = MQTTProtocolVersion.MQTTv5 if self.mqtt5 else MQTTProtocolVersion.MQTTv311
        client = _GuardedClient(
            CallbackAPIVersion.VERSION2, options.client_id, protocol=protocol, reconnect_on_failure=False
        )
        if options.will:
            topic, payload = options.will
            client.will_set(topic.name, payload, topic.qos, topic.retained)
        if login.address.username:
            client.username_pw_set(login.address.username, login.address.password)
        if login.tls:
            client.tls_set_context(login.tls)
        client.on_socket_open = _tune_socket
        client.on_connect = lambda _client, _data, _flags, reason, properties: self._on_welcome(reason, properties)
        client.on_disconnect = lambda _client, _data, _flags, reason, _properties: self._lose(
            f"the connection was closed ({reason})"
        )
        client.on_publish = lambda _client, _data, mid, reason, _properties: self._on_answer(mid, reason)
        client.on_subscribe = lambda _client, _data, mid, reasons, _properties: self._on_answer(mid, reasons[0])
        client.on_unsubscribe = lambda _client, _data, mid, _reasons, _properties: self._on_answer(
            mid, ReasonCode(PacketTypes.UNSUBACK)
        )
        if receive := options.on_message:
            client.on_message = lambda _client, _data, message: receive(message)
        return client

    def _await_welcome(self, login: Login) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._welcome is not None or self.problem, HANDSHAKE_SECONDS)
        welcome, closed = self._welcome, self.problem
        if welcome is not None and not welcome.is_failure:
            return
        self.abort()
        if welcome is None and closed:
            raise _NotUnderstoodError("it closed the connection; check whether it needs mqtts:// or a cert_file")
        if welcome is None:
            raise _NotUnderstoodError("it does not answer")
        if welcome.value == _UNSUPPORTED_VERSION:
            raise _NotUnderstoodError("it speaks neither MQTT 5 nor 3.1.1")
        raise RefusedError(welcome, login)

    def _await_answer(self, mid: int | None) -> str | None:
        with self._changed:
            self._changed.wait_for(lambda: mid is None or mid in self._answers or self.problem)
            if mid is None or mid not in self._answers:
                raise LinkError(self.problem or "the connection was closed")
            answer = self._answers.pop(mid)
        return str(answer) if answer.is_failure else None

    def _on_welcome(self, reason: ReasonCode, properties: Properties | None) -> None:
        with self._changed:
            self._welcome = reason
            self.max_packet = getattr(properties, "MaximumPacketSize", _LARGEST_PACKET)
            self.retains = bool(getattr(properties, "RetainAvailable", True))
            self._changed.notify_all()

    def _on_answer(self, mid: int, reason: ReasonCode) -> None:
        with self._changed:
            self._answers[mid] = reason
            self._changed.notify_all()

    def _lose(self, problem: str) -> None:
        with self._changed:
            self.problem = self.problem or problem
            self._changed.notify_all()
        if on_lost := self._on_lost:
            on_lost()


class _GuardedClient(Client):
    def cut(self) -> None:
        if isinstance(link := self.socket(), socket.socket):
            with suppress(OSError):
                socket.socket.shutdown(link, socket.SHUT_RDWR)  # SSLSocket's own would let paho write in the clear.

    def loop_read(self, max_packets: int = 1) -> MQTTErrorCode:
        """A packet that paho cannot parse would end its thread, and leave a connection that only seems to be up."""
        try:
            return super().loop_read(max_packets)
        except Exception:  # noqa: BLE001
            self.cut()
            self.disconnect()
            return MQTTErrorCode.MQTT_ERR_SUCCESS


def _tune_socket(_client: Client, _data: object, link: object) -> None:
    if isinstance(link, socket.socket):
        # Nagle's algorithm would hold a message back until the one before it was acknowledged, some 40 ms.
        link.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
        # The kernel would take megabytes, which on a slow link are minutes of stale masks in the way of an OFF.
        link.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _SEND_BUFFER_BYTES)
