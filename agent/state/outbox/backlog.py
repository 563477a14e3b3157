"""The order in which waiting messages leave, and the order in which they are given up."""

from collections import OrderedDict, defaultdict
from collections.abc import Container, Iterator

from agent.state.outbox.queued import PICTURE, QueuedMessage
from agent.topic import Delivery, Topic


class Backlog:
    """Each topic is a queue of its own, so that one which the broker refuses holds up no other."""

    def __init__(self) -> None:
        self.bytes = 0
        self._arrivals = 0
        self._order: dict[QueuedMessage, int] = {}
        self._queues: dict[Topic, OrderedDict[QueuedMessage, None]] = defaultdict(OrderedDict)
        self._kinds: dict[str, OrderedDict[QueuedMessage, None]] = defaultdict(OrderedDict)
        self._starts: dict[str, QueuedMessage] = {}
        self._whole: OrderedDict[str, list[QueuedMessage]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._order)

    def __contains__(self, message: QueuedMessage) -> bool:
        return message in self._order

    def __iter__(self) -> Iterator[QueuedMessage]:
        return iter(self._order)

    def add(self, message: QueuedMessage) -> None:
        self._arrivals += 1
        self._order[message] = self._arrivals
        self._queues[message.topic][message] = self._kinds[message.kind][message] = None
        self.bytes += message.size
        if message.kind == "start":
            self._starts[message.event] = message
        elif message.kind == "end" and message.event in self._starts:
            self._whole[message.event] = [self._starts[message.event], message]
        elif message.kind == "tamper":
            self._whole[message.event] = [message]

    def remove(self, message: QueuedMessage) -> None:
        del self._order[message], self._queues[message.topic][message], self._kinds[message.kind][message]
        self.bytes -= message.size
        if message.kind in ("start", "tamper"):
            self._starts.pop(message.event, None)
            self._whole.pop(message.event, None)

    def heads(self) -> list[QueuedMessage]:
        return [next(iter(queue)) for queue in self._queues.values() if queue]

    def first(self, delivery: Delivery, held: Container[Topic]) -> QueuedMessage | None:
        heads = [head for head in self.heads() if head.topic.delivery is delivery and head.topic not in held]
        return min(heads, key=self._order.__getitem__, default=None)

    def least_needed(self, *, in_memory: bool) -> list[QueuedMessage]:
        """The oldest picture, else update, else event. No event that is open, or may have been heard to start."""
        for kind in (PICTURE, "update"):
            for message in self._kinds[kind]:
                if message.content is not None or not in_memory:
                    return [message]
        for messages in self._whole.values():
            if not messages[0].attempts and (messages[0].content is not None or not in_memory):
                return messages
        return []
