"""The dashboard's connection to the broker."""

import logging
import secrets
import threading
import time
from contextlib import closing

from paho.mqtt.client import MQTTMessage

from agent.backoff import Backoff
from agent.dashboard.fleet import Fleet
from agent.mqtt.connection import Connection, LinkError, Options
from agent.mqtt.login import Login
from agent.mqtt.topics import roll_call
from agent.topic import Delivery, Topic

logger = logging.getLogger(__name__)

RENEW_SECONDS = 5.0
"""How often previews are asked for again: a third of their lifetime, so that one lost request does no harm."""

ROLL_CALL_SECONDS = 2.0
"""How long retained states may take to come, before the devices are asked for them."""

_ROLL_CALL_AGAIN_SECONDS = 30.0
_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS = 1.0, 5.0
_SECONDS_TO_CLOSE = 2.0
_KEEPALIVE_SECONDS = 15


class BrokerClient:
    """Fills a fleet, connects again when the broker is lost, and keeps the watched cameras' previews going."""

    def __init__(self, login: Login, prefix: str, fleet: Fleet) -> None:
        self._login, self._prefix, self._fleet = login, prefix, fleet
        self._connection: Connection | None = None
        self._problem: str | None = None
        self._has_states = self._has_asked = False
        self._backoff = Backoff(_FIRST_RETRY_SECONDS, _LAST_RETRY_SECONDS)
        self._wakeup, self._closed = threading.Event(), threading.Event()
        self._thread = threading.Thread(target=self._run, name="dashboard-mqtt", daemon=True)
        self._thread.start()

    def command(self, camera: str, name: str, payload: str) -> str | None:
        """Send a command to a camera. Returns None, or why it could not be sent."""
        if (connection := self._connection) is None:
            return "the broker is away"
        try:
            refusal = connection.send(self._topic(camera, name, Delivery.EVENT), payload)
        except LinkError as cause:
            return str(cause)
        return refusal and f"the broker refused the command ({refusal}); check its ACL"

    def wake(self) -> None:
        """Start the previews of newly watched cameras now."""
        self._wakeup.set()

    def close(self) -> None:
        self._closed.set()
        self.wake()
        self._thread.join(_SECONDS_TO_CLOSE)  # A handshake with a silent broker is not worth waiting for.

    def _topic(self, camera: str, command: str, delivery: Delivery) -> Topic:
        return Topic(f"{self._prefix}/{camera}/{command}/set", delivery)

    def _receive(self, message: MQTTMessage) -> None:
        self._has_states |= message.retain or (self._has_asked and message.topic.endswith("/available"))
        # On paho's thread, so that a flood waits at the broker and not in a queue of ours.
        self._fleet.receive(message.topic[len(self._prefix) + 1 :], bytes(message.payload))

    def _run(self) -> None:
        chosen = self._login.client_id
        client_id = f"{chosen}-dashboard" if chosen else f"dashboard-{secrets.token_hex(6)}"
        options = Options(client_id, _KEEPALIVE_SECONDS, None, self._receive, self.wake)
        while not self._closed.is_set():
            try:
                with closing(Connection.negotiate(self._login, options)) as connection:
                    self._listen(connection)
            except LinkError as cause:
                self._connection = None
                self._report(f"{self._login.address}: {cause}")
            self._closed.wait(self._backoff.pause())

    def _listen(self, connection: Connection) -> None:
        self._fleet.set_problem(None)
        self._has_states = self._has_asked = False
        # At QoS 1, Mosquitto would queue a thousand of a fleet's retained states and drop the rest.
        if refusal := connection.subscribe(f"{self._prefix}/#", qos=0):
            raise LinkError(f"it refused the subscription ({refusal}); check its ACL")
        self._connection, self._problem = connection, None
        self._backoff.reset()
        logger.info("The dashboard is connected to %s", self._login.address)
        due: dict[str, float] = {}
        roll_call_due = time.monotonic() + ROLL_CALL_SECONDS
        while not self._closed.is_set():
            if connection.problem:
                raise LinkError(connection.problem)
            # AWS IoT Core gives no retained message to a wildcard, and some brokers retain nothing.
            if not self._has_states and roll_call_due <= time.monotonic():
                self._has_asked = True
                connection.send(roll_call(self._prefix), "")
                roll_call_due = time.monotonic() + _ROLL_CALL_AGAIN_SECONDS
            due = {camera: due.get(camera, 0.0) for camera in self._fleet.watched()}
            for camera, moment in due.items():
                if moment <= time.monotonic():
                    connection.send(self._topic(camera, "preview", Delivery.LIVE), "ON")
                    due[camera] = time.monotonic() + RENEW_SECONDS
            self._wakeup.wait(1.0)
            self._wakeup.clear()

    def _report(self, problem: str) -> None:
        if problem != self._problem:
            logger.warning("The dashboard cannot reach %s", problem)
        self._problem = problem
        self._fleet.set_problem(problem)
