"""The topics of a device as a whole. Those of a camera are declared by the reporters that publish them."""

from agent.config import Settings
from agent.config.identity import default_device_name
from agent.topic import Delivery, Topic

AVAILABLE = Topic(
    "available", Delivery.STATE, "`online`, `offline`", "On connecting and at exit. `offline` is also the will."
)
OUTBOX = Topic(
    "outbox",
    Delivery.STATE,
    '`{"schema": 1, "storage": "disk", "dropped": 0}`',
    "When storage changes between `disk` and `memory`, or a message is given up.",
)
INSTANCE = Topic("instance", Delivery.LIVE, "An id of this run", "On connecting, to find a second daemon of this name.")
DEVICE_TOPICS = (AVAILABLE, OUTBOX, INSTANCE)


def root_of(settings: Settings) -> str:
    """`<prefix>/<device>`."""
    return f"{settings.mqtt.prefix}/{settings.device or default_device_name()}"


def roll_call(prefix: str) -> Topic:
    """Asks all devices to repeat their states, where a broker does not give retained ones to a wildcard."""
    return Topic("roll-call", Delivery.LIVE).under(prefix)
