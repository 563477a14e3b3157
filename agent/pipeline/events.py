"""When motion becomes an event, and when that event is over."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass

from agent.messages import EventType

# Timestamps are rounded, so 0.7 - 0.4 must count as 0.3 seconds.
TIME_TOLERANCE = 1e-6


@dataclass(frozen=True, slots=True)
class Transition:
    """An event's start or end, apart from the frame that it happened on."""

    event_type: EventType
    id: str
    seq: int
    duration: float
    reason: str | None = None


class EventTimer:
    """Starts an event after `min_duration` of unbroken presence, and ends it after `off_delay` of absence."""

    def __init__(self, min_duration: float, off_delay: float, new_id: Callable[[], str]) -> None:
        self._min_duration = min_duration - TIME_TOLERANCE
        self._off_delay = off_delay - TIME_TOLERANCE
        self._new_id = new_id
        self._first_seen: float | None = None
        self._last_seen = 0.0
        self.open_id: str | None = None
        self.suppressed: Counter[str] = Counter()

    def step(self, t: float, *, present: bool) -> list[Transition]:
        """Note whether anything is in view at `t` seconds."""
        if present:
            self._last_seen = t
            if self._first_seen is None:
                self._first_seen = t
            if self.open_id is None and t - self._first_seen >= self._min_duration:
                self.open_id = self._new_id()
                return [Transition("start", self.open_id, 0, t - self._first_seen)]
        elif self.open_id is None or t - self._last_seen >= self._off_delay:
            return self.close("quiet")
        return []

    def close(self, reason: str) -> list[Transition]:
        """End the open event, or give up on motion that has not yet become one."""
        event_id, first_seen = self.open_id, self._first_seen
        self.open_id = self._first_seen = None
        if first_seen is None:
            return []
        if event_id is None:
            self.suppressed["too_brief"] += 1
            return []
        return [Transition("end", event_id, 1, self._last_seen - first_seen, reason)]
