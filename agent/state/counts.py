"""Line counts that outlast restarts, reloads, and deleting a line by mistake."""

from collections.abc import Iterable, Mapping
from datetime import datetime, timezone

from pydantic import TypeAdapter

from agent.messages import LineCounts
from agent.mqtt.publisher import Publisher
from agent.state.outbox.metadata import read_fact

MAX_LINES = 128
"""Of one camera, deleted ones included. Those that were deleted longest ago are forgotten."""


class StoredCounts:
    """Kept in the outbox, whose disk is written anyway for the update that reports a crossing."""

    def __init__(self, publisher: Publisher, camera: str) -> None:
        self._publisher = publisher
        self._key = f"counts/{camera}"
        self._known = read_fact(publisher.recall(self._key), dict[str, LineCounts])
        self._latest: Mapping[str, LineCounts] | None = None

    def of(self, lines: Iterable[str]) -> dict[str, LineCounts]:
        """A line that was never counted starts now."""
        return {name: self._known.get(name) or LineCounts(since=datetime.now(timezone.utc)) for name in lines}

    def keep(self, counts: Mapping[str, LineCounts]) -> None:
        if counts is self._latest or not counts:
            return
        self._latest = counts
        deleted = [(name, count) for name, count in self._known.items() if name not in counts]
        self._known = dict([*deleted, *counts.items()][-MAX_LINES:])
        text = TypeAdapter(dict[str, LineCounts]).dump_json(self._known, by_alias=True).decode()
        self._publisher.remember(self._key, text)
