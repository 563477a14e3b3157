"""Retained states: the current value of each, and which of them the broker has yet to get."""

import json
from collections.abc import Iterable
from dataclasses import replace

from agent.mqtt.topics import AVAILABLE, OUTBOX
from agent.state.outbox import Outbox
from agent.topic import Delivery, Topic, is_topic_name

_KEY = "retained"


def clearing_order(topic: Topic) -> bool:
    """`available` goes last: a device that still has the name restores its states when it sees that cleared."""
    return topic.name.endswith(f"/{AVAILABLE.name}")


class RetainedStates:
    """Topics are absolute, and the caller does the locking. An empty payload clears a topic.

    The topics that the broker may hold are listed in the outbox, so that a later run can clear them.
    """

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._values: dict[Topic, bytes] = {}
        names = list(filter(is_topic_name, outbox.recall(_KEY, list[str])))
        # Version 0.1.0 listed only the cameras' topics.
        roots = {name.rsplit("/", 3)[0] for name in names if name.endswith("/detection/state")}
        names += [topic.under(root).name for root in roots for topic in (AVAILABLE, OUTBOX)]
        self._known = {Topic(name, Delivery.STATE, is_absolute=True) for name in names}
        self.unsent: dict[Topic, bytes] = {}

    def set(self, topic: Topic, payload: bytes) -> None:
        if self._values.get(topic) != payload:
            self._values[topic] = self.unsent[topic] = payload

    def keep_only(self, topics: Iterable[Topic]) -> None:
        """Clear all others: those of cameras, zones, lines and device names that have gone."""
        wanted = set(topics)
        for topic in self._known - wanted:
            self.set(topic, b"")
        self._known |= wanted
        self._remember()

    def move(self, old_root: str, new_root: str) -> list[Topic]:
        """Carry the values over to a new root. Gives the old topics, which are cleared.

        So are those outside the root, such as Home Assistant's, since they point into the old one.
        """
        old, values = sorted({*self._values, *self._known}, key=clearing_order), dict(self._values)
        for topic in old:
            self.set(topic, b"")
        for topic, payload in values.items():
            if payload and topic.name.startswith(f"{old_root}/"):
                self.set(new := replace(topic, name=new_root + topic.name.removeprefix(old_root)), payload)
                self._known.add(new)
        self._known.update(old)
        self._remember()
        return old

    def repeat(self) -> None:
        self.unsent = dict(self._values)

    def acknowledge(self, topic: Topic, payload: bytes) -> None:
        if self.unsent.get(topic) == payload:
            del self.unsent[topic]
            if not payload:
                del self._values[topic]
                self._known.discard(topic)
                self._remember()

    def _remember(self) -> None:
        self._outbox.remember(_KEY, json.dumps(sorted(topic.name for topic in self._known)))
