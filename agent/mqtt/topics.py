"""Every topic's name, quality of service and place in the outbox."""

from dataclasses import dataclass
from enum import Enum, auto


class Delivery(Enum):
    """How a message is treated on its way to the broker."""

    STATE = auto()
    """Retained and acknowledged. Only the latest value waits, and it is sent again on every connection."""
    EVENT = auto()
    """Acknowledged. Each one waits, in order."""
    PICTURE = auto()
    """Like an event, but sent after them, and few are kept."""
    LIVE = auto()
    """Sent once at most. Only the latest value waits."""


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    delivery: Delivery

    @property
    def qos(self) -> int:
        return 0 if self.delivery is Delivery.LIVE else 1

    @property
    def retained(self) -> bool:
        return self.delivery is Delivery.STATE


class DeviceTopics:
    """The topics under `<prefix>/<device>`."""

    def __init__(self, prefix: str, device: str) -> None:
        self.root = f"{prefix}/{device}"
        self.available = Topic(f"{self.root}/available", Delivery.STATE)


class CameraTopics:
    """The topics under `<prefix>/<device>/<camera>`."""

    def __init__(self, device: DeviceTopics, camera: str) -> None:
        root = self._root = f"{device.root}/{camera}"
        self.status = Topic(f"{root}/status", Delivery.STATE)
        self.motion = Topic(f"{root}/motion", Delivery.STATE)
        self.tamper = Topic(f"{root}/tamper", Delivery.STATE)
        self.event = Topic(f"{root}/event", Delivery.EVENT)
        self.snapshot = Topic(f"{root}/snapshot", Delivery.PICTURE)
        self.objects = Topic(f"{root}/objects", Delivery.LIVE)
        self.mask = Topic(f"{root}/mask", Delivery.LIVE)
        self.stats = Topic(f"{root}/stats", Delivery.LIVE)

    def zone(self, name: str) -> Topic:
        return Topic(f"{self._root}/zone/{name}", Delivery.STATE)

    def line(self, name: str) -> Topic:
        return Topic(f"{self._root}/line/{name}", Delivery.STATE)
