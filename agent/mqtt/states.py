"""Retained states: the current value of each, and which of them the broker has yet to get."""

import json

from agent.mqtt.facts import read_fact
from agent.mqtt.outbox import Outbox
from agent.mqtt.topics import Delivery, Layout, Topic, is_topic_name

_FACT = "retained"


class RetainedStates:
    """The caller does the locking. An empty payload clears a topic, which is forgotten once that is done."""

    def __init__(self, outbox: Outbox) -> None:
        self._outbox = outbox
        self._values: dict[Topic, bytes] = {}
        names = filter(is_topic_name, read_fact(outbox.recall(_FACT), list[str]))
        self._laid_out = {Topic(name, Delivery.STATE) for name in names}
        self.unsent: dict[Topic, bytes] = {}

    def set(self, topic: Topic, payload: bytes) -> None:
        if self._values.get(topic) != payload:
            self._values[topic] = self.unsent[topic] = payload

    def lay_out(self, layout: Layout) -> None:
        """Give new topics their first value, and clear those of cameras, zones and lines that have gone."""
        for topic in self._laid_out - layout.states.keys():
            self.set(topic, b"")
        for topic, payload in layout.states.items():
            if payload is not None and not self._values.get(topic):
                self.set(topic, payload.encode())
        self._laid_out.update(layout.states)
        self._remember()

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
