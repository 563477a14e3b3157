"""Retained states: the current value of each, and which of them the broker has yet to get."""

import json
from collections.abc import Callable

from agent.mqtt.topics import Delivery, DeviceTopics, Layout, Topic, is_topic_name
from agent.state.outbox.metadata import read_fact
from agent.state.outbox.outbox import Outbox

_FACT = "retained"


def clearing_order(topic: Topic) -> bool:
    """`available` goes last: a device that still has the name restores its states when it sees that cleared."""
    return topic.name.endswith("/available")


def roll_call(prefix: str) -> Topic:
    """Asks all devices to repeat their states, where a broker does not give retained ones to a wildcard."""
    return Topic(f"{prefix}/roll-call", Delivery.LIVE)


class RetainedStates:
    """The caller does the locking. An empty payload clears a topic, which is forgotten once that is done."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._values: dict[Topic, bytes] = {}
        names = list(filter(is_topic_name, read_fact(outbox.recall(_FACT), list[str])))
        # Version 0.1.0 listed only the cameras' topics.
        roots = {name.rsplit("/", 3)[0] for name in names if name.endswith("/detection/state")}
        names += [f"{root}/{leaf}" for root in roots for leaf in ("available", "outbox")]
        self._laid_out = {Topic(name, Delivery.STATE) for name in names}
        self.unsent: dict[Topic, bytes] = {}

    def set(self, topic: Topic, payload: bytes) -> None:
        if self._values.get(topic) != payload:
            self._values[topic] = self.unsent[topic] = payload

    def lay_out(self, layout: Layout, device: DeviceTopics) -> None:
        """Give new topics their first value, and clear those of cameras, zones, lines and names that have gone."""
        wanted = {*layout.states, device.available, device.outbox}
        for topic in self._laid_out - wanted:
            self.set(topic, b"")
        for topic, payload in layout.states.items():
            if payload is not None and not self._values.get(topic):
                self.set(topic, payload.encode())
        self._laid_out.update(wanted)
        self._remember()

    def move(self, moved: Callable[[Topic], Topic]) -> list[Topic]:
        """Carry the values over to a new root. Gives the old topics, which are cleared.

        So are those outside the root, since they point into the old one.
        """
        old, values = sorted({*self._values, *self._laid_out}, key=clearing_order), dict(self._values)
        for topic in old:
            self.set(topic, b"")
        for topic, payload in values.items():
            if payload and (new := moved(topic)) != topic:
                self.set(new, payload)
                self._laid_out.add(new)
        self._laid_out.update(old)
        self._remember()
        return old

    def repeat(self) -> None:
        self.unsent = dict(self._values)

    def settle(self, topic: Topic, payload: bytes) -> None:
        if self.unsent.get(topic) == payload:
            del self.unsent[topic]
            if not payload:
                del self._values[topic]
                self._laid_out.discard(topic)
                self._remember()

    def _remember(self) -> None:
        self._outbox.remember(_FACT, json.dumps(sorted(topic.name for topic in self._laid_out)))
