"""Tries the broker once, without disturbing a daemon that is running."""

import secrets
import threading
from contextlib import closing

from agent.config import Settings
from agent.errors import UserError
from agent.mqtt.connection import LinkError
from agent.mqtt.link import ECHO_SECONDS, Link, no_echo
from agent.mqtt.login import Login
from agent.mqtt.topics import INSTANCE, root_of
from agent.topic import Delivery, Topic


def probe_broker(settings: Settings) -> str:
    """Say what was found. Raises a `UserError` with the cause if the device could not publish."""
    address = settings.mqtt.broker
    if address is None:
        return "none is configured, so `run` starts the embedded one"
    login = Login.read(address, settings.mqtt)
    root = root_of(settings)
    client_id = f"{login.client_id}-check" if login.client_id else f"swc{secrets.token_hex(6)}"
    # Daemons ignore an empty message here, so it can stand in for their will, and for their events.
    will, event = (Topic(INSTANCE.name, delivery).under(root) for delivery in (Delivery.STATE, Delivery.EVENT))
    echo = threading.Event()
    try:
        with closing(Link(login, client_id, (will, ""), lambda _: echo.set(), lambda: None)) as link:
            connection = link.urgent
            if not connection.mqtt5:
                connection.subscribe(event.name)
            if refusal := connection.send(event, ""):
                raise UserError(f"{address} refuses messages ({refusal}); its ACL should allow {root}/#")
            if not connection.mqtt5 and not echo.wait(ECHO_SECONDS):
                raise UserError(f"{address} {no_echo(root)}")
    except LinkError as cause:
        raise UserError(f"cannot publish to {address}: {cause}") from None
    found = f"{address} takes messages under {root}/, over MQTT {'5' if connection.mqtt5 else '3.1.1'}"
    return found if connection.retains else f"{found}, but retains none"
