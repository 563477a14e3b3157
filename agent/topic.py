"""What a topic is: its name, how its messages are delivered, and what the manual says of it."""

import re
from dataclasses import dataclass, field
from enum import Enum, auto


class Delivery(Enum):
    """How a message is treated on its way to the broker."""

    STATE = auto()
    """Retained and acknowledged. Only the latest value waits, and it is sent again on every connection."""
    EVENT = auto()
    """Acknowledged. Each one waits in the outbox, in order."""
    PICTURE = auto()
    """Like an event, but sent after them, and the first to go when the outbox is full."""
    LIVE = auto()
    """Sent once at most. Only the latest value waits."""
    EXPIRING = auto()
    """Sent once at most, ahead of events and pictures, and dropped if it has waited for some seconds."""
    REPLY = auto()
    """Like an expiring one, but behind those and in a queue of its own, since anyone can provoke a reply."""


@dataclass(frozen=True, slots=True)
class Topic:
    """A camera's topics are declared by their last levels, such as `zone/{name}`, and completed with `of`."""

    name: str
    """Relative to the device's root, such as `door/motion`, unless it `is_absolute`."""
    delivery: Delivery
    payload: str = field(default="", compare=False)
    sent: str = field(default="", compare=False)
    """With `payload`, its row in the manual."""
    shows_scene: bool = field(default=False, compare=False)
    """Whether the payload must be discarded when the camera's privacy regions change."""
    camera: str | None = None
    """Whose scene the payload shows, if it does."""
    is_absolute: bool = False

    @property
    def qos(self) -> int:
        return 0 if self.delivery in (Delivery.LIVE, Delivery.EXPIRING, Delivery.REPLY) else 1

    @property
    def retained(self) -> bool:
        return self.delivery is Delivery.STATE

    def of(self, camera: str, name: str = "") -> Topic:
        levels = f"{camera}/{self.name.format(name=name)}"
        return Topic(levels, self.delivery, camera=camera if self.shows_scene else None)

    def under(self, root: str) -> Topic:
        if self.is_absolute:
            return self
        return Topic(f"{root}/{self.name}", self.delivery, camera=self.camera, is_absolute=True)


def is_topic_name(name: str) -> bool:
    """Whether a name from the disk could be one of ours. A broker hangs up on some others."""
    return re.fullmatch(r"[A-Za-z0-9_/-]+", name) is not None
