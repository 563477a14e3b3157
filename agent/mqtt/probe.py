"""Tries the broker once, without disturbing an agent that is running."""

import secrets
from contextlib import closing

from agent.config import Settings
from agent.errors import UserError
from agent.mqtt.connection import Connection, LinkError, Options
from agent.mqtt.login import Login
from agent.mqtt.topics import Delivery, DeviceTopics, Topic
from agent.service.identity import default_device_name

_KEEPALIVE_SECONDS = 10


def probe_broker(settings: Settings) -> str:
    """Say what was found. Raises a `UserError` with the cause if the device could not publish."""
    address = settings.mqtt.broker
    if address is None:
        return "none is configured, so `run` starts the embedded one"
    login = Login.read(address, settings.mqtt)
    topics = DeviceTopics(settings.mqtt.prefix, settings.device or default_device_name())
    options = Options(f"swc{secrets.token_hex(8)}", _KEEPALIVE_SECONDS)
    try:
        with closing(Connection.negotiate(login, options)) as connection:
            # Agents ignore an empty message here. It goes at QoS 1, so that a refusal is reported.
            refusal = connection.send(Topic(topics.instance.name, Delivery.EVENT), "")
    except LinkError as cause:
        raise UserError(f"cannot publish to {address}: {cause}") from None
    if refusal:
        raise UserError(f"{address} refuses messages ({refusal}); its ACL should allow {topics.root}/#")
    if connection.mqtt5:
        return f"{address} takes messages under {topics.root}/, over MQTT 5"
    return f"{address} is reachable over MQTT 3.1.1, which does not tell whether an ACL refuses messages"
