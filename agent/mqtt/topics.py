"""Every topic's name, quality of service and place in the outbox."""

import re
from collections.abc import Mapping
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
    FLEETING = auto()
    """Sent once at most, ahead of events and pictures, and only while it is news."""
    REPLY = auto()
    """Like what is fleeting, but behind it and in a queue of its own, since anyone can provoke one."""


@dataclass(frozen=True, slots=True)
class Topic:
    name: str
    delivery: Delivery
    camera: str | None = None
    """Whose view the payload shows, if it is subject to privacy regions."""

    @property
    def qos(self) -> int:
        return 0 if self.delivery in (Delivery.LIVE, Delivery.FLEETING, Delivery.REPLY) else 1

    @property
    def retained(self) -> bool:
        return self.delivery is Delivery.STATE


def is_topic_name(name: str) -> bool:
    """Whether a name from the disk could be one of ours. A broker hangs up on some others."""
    return re.fullmatch(r"[A-Za-z0-9_/-]+", name) is not None


class DeviceTopics:
    """The topics under `<prefix>/<device>`."""

    def __init__(self, prefix: str, device: str) -> None:
        self.name = device
        self.root = f"{prefix}/{device}"
        self.available = Topic(f"{self.root}/available", Delivery.STATE)
        self.outbox = Topic(f"{self.root}/outbox", Delivery.STATE)
        self.instance = Topic(f"{self.root}/instance", Delivery.LIVE)


class CameraTopics:
    """The topics under `<prefix>/<device>/<camera>`."""

    def __init__(self, device: DeviceTopics, camera: str) -> None:
        root = self.root = f"{device.root}/{camera}"
        self.status = Topic(f"{root}/status", Delivery.STATE)
        self.problem = Topic(f"{root}/problem", Delivery.STATE)
        self.motion = Topic(f"{root}/motion", Delivery.STATE)
        self.tamper = Topic(f"{root}/tamper", Delivery.STATE)
        self.event = Topic(f"{root}/event", Delivery.EVENT, camera)
        self.snapshot = Topic(f"{root}/snapshot", Delivery.PICTURE, camera)
        self.objects = Topic(f"{root}/objects", Delivery.LIVE, camera)
        self.mask = Topic(f"{root}/mask", Delivery.LIVE, camera)
        self.stats = Topic(f"{root}/stats", Delivery.LIVE)
        self.preview = Topic(f"{root}/preview", Delivery.LIVE, camera)
        self.error = Topic(f"{root}/error", Delivery.REPLY)
        self.ha_event = Topic(f"{root}/ha/alarm", Delivery.FLEETING)
        self.ha_count = Topic(f"{root}/ha/count", Delivery.STATE)
        self.ha_snapshot = Topic(f"{root}/ha/image", Delivery.LIVE, camera)
        self.ha_mask = Topic(f"{root}/ha/foreground", Delivery.LIVE, camera)

    def command(self, name: str) -> str:
        return f"{self.root}/{name}/set"

    def state(self, setting: str) -> Topic:
        return Topic(f"{self.root}/{setting}/state", Delivery.STATE)

    def zone(self, name: str) -> Topic:
        return Topic(f"{self.root}/zone/{name}", Delivery.STATE)

    def line(self, name: str) -> Topic:
        return Topic(f"{self.root}/line/{name}", Delivery.STATE)


@dataclass(frozen=True, slots=True)
class Layout:
    """What the settings say should be on the broker."""

    states: Mapping[Topic, str | None]
    """Every camera's retained topics, with the payload that each has before the first frame, if any."""
    privacy: Mapping[str, str]
    """The fingerprint of each camera's privacy regions."""
