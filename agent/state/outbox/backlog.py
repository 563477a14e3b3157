"""The order in which waiting letters leave, and the order in which they are given up."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterator

from agent.mqtt.topics import Delivery, Topic
from agent.state.outbox.queued import PICTURE, Letter


class Backlog:
    """Each topic is a queue of its own, so that one which the broker refuses holds up no other."""

    def __init__(self) -> None:
        self.bytes = 0
        self._arrivals = 0
        self._order: dict[Letter, int] = {}
        self._queues: dict[Topic, OrderedDict[Letter, None]] = defaultdict(OrderedDict)
        self._kinds: dict[str, OrderedDict[Letter, None]] = defaultdict(OrderedDict)
        self._starts: dict[str, Letter] = {}
        self._whole: OrderedDict[str, list[Letter]] = OrderedDict()

    def __len__(self) -> int:
        return len(self._order)

    def __contains__(self, letter: Letter) -> bool:
        return letter in self._order

    def __iter__(self) -> Iterator[Letter]:
        return iter(self._order)

    def add(self, letter: Letter) -> None:
        self._arrivals += 1
        self._order[letter] = self._arrivals
        self._queues[letter.topic][letter] = self._kinds[letter.kind][letter] = None
        self.bytes += letter.size
        if letter.kind == "start":
            self._starts[letter.event] = letter
        elif letter.kind == "end" and letter.event in self._starts:
            self._whole[letter.event] = [self._starts[letter.event], letter]
        elif letter.kind == "tamper":
            self._whole[letter.event] = [letter]

    def remove(self, letter: Letter) -> None:
        del self._order[letter], self._queues[letter.topic][letter], self._kinds[letter.kind][letter]
        self.bytes -= letter.size
        if letter.kind in ("start", "tamper"):
            self._starts.pop(letter.event, None)
            self._whole.pop(letter.event, None)

    def heads(self) -> list[Letter]:
        return [next(iter(queue)) for queue in self._queues.values() if queue]

    def first(self, delivery: Delivery, is_held: Callable[[Topic], bool]) -> Letter | None:
        heads = [head for head in self.heads() if head.topic.delivery is delivery and not is_held(head.topic)]
        return min(heads, key=self._order.__getitem__, default=None)

    def least_needed(self, *, in_memory: bool) -> list[Letter]:
        """The oldest picture, else update, else event. No event that is open, or may have been heard to start."""
        for kind in (PICTURE, "update"):
            for letter in self._kinds[kind]:
                if letter.payload is not None or not in_memory:
                    return [letter]
        for letters in self._whole.values():
            if not letters[0].attempts and (letters[0].payload is not None or not in_memory):
                return letters
        return []
