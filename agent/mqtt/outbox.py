"""Messages that wait for the broker, in bounded memory."""

from collections import deque
from typing import NamedTuple

from agent.mqtt.topics import Delivery, Topic

MAX_EVENTS = 2000
MAX_PICTURES = 20


class Letter(NamedTuple):
    topic: Topic
    payload: str | bytes


class Outbox:
    """Gives out states first, then events, pictures and live values. The caller does the locking.

    A full queue loses its oldest entry, so a `start` that is delivered always gets its `end`.
    """

    def __init__(self) -> None:
        self._states: dict[Topic, Letter] = {}
        self._latest: dict[Delivery, dict[Topic, Letter]] = {Delivery.STATE: {}, Delivery.LIVE: {}}
        self._queues: dict[Delivery, deque[Letter]] = {
            Delivery.EVENT: deque(maxlen=MAX_EVENTS),
            Delivery.PICTURE: deque(maxlen=MAX_PICTURES),
        }
        self.dropped = 0

    def __len__(self) -> int:
        return sum(map(len, self._latest.values())) + sum(map(len, self._queues.values()))

    def put(self, letter: Letter) -> None:
        topic = letter.topic
        if topic.retained:
            self._states[topic] = letter
        if topic.delivery in self._latest:
            self._latest[topic.delivery][topic] = letter
        else:
            queue = self._queues[topic.delivery]
            self.dropped += len(queue) == queue.maxlen
            queue.append(letter)

    def take(self) -> Letter:
        """Remove the most urgent letter. Raises LookupError if there is none."""
        for delivery in Delivery:
            if latest := self._latest.get(delivery):
                return latest.pop(next(iter(latest)))
            if queue := self._queues.get(delivery):
                return queue.popleft()
        raise LookupError("the outbox is empty")

    def repeat_states(self) -> None:
        """Queue every state again, since a broker that restarted may have forgotten them."""
        self._latest[Delivery.STATE] = dict(self._states)
