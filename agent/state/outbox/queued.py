"""Events and pictures that wait for the broker, and the changes that waiting makes to an event."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from pydantic import ValidationError

from agent.messages import Event, SentEvent
from agent.state.outbox.clock import Moment
from agent.topic import Topic

LATE_SECONDS = 2.0

PICTURE = "picture"
PROVISIONAL = "provisional"
"""An `end` that is sent only if the daemon dies before it has queued the real one."""

_BULKY_PARTS: tuple[dict[str, Any], ...] = ({"mask": None}, {"objects": (), "crossings": ()}, {"best_pose": None})
"""In the order in which they are left out of an event that is too large."""


@dataclass(eq=False, slots=True)
class QueuedMessage:
    key: str
    topic: Topic
    kind: str
    """An event's type, `PICTURE` or `PROVISIONAL`."""
    event: str
    """The event's id."""
    privacy: str
    """The fingerprint of its camera's privacy regions when it was queued."""
    queued: Moment
    size: int
    content: Event | bytes | None
    """None once it is on disk."""
    attempts: int = 0


def provisional_end(event: Event) -> Event:
    """The `end` that follows `event` if nothing else does."""
    ending = {"event_type": "end", "seq": event.seq + 1, "reason": "crash", "trigger": None, "continues": None}
    return event.model_copy(update=ending | {"zones": (), "objects": (), "crossings": (), "mask": None})


def parse_event(payload: bytes) -> Event | None:
    """None if it is damaged. SQLite keeps no checksums, so what comes back may not be what was stored."""
    try:
        return Event.model_validate_json(payload)
    except ValidationError:
        return None


def without_mask(event: Event) -> Event:
    return event.model_copy(update={"mask": None})


def as_sent(event: Event, queued: Moment, now: Moment, limit: int) -> bytes:
    """The event with its `delay` and its `time` put right, and without its bulky parts if it is over `limit` bytes."""
    fields = dict(event)
    if (age := queued.age(now)) >= LATE_SECONDS:
        fields["delay"] = age
    if not queued.is_credible(now):
        fields["clock"] = "unset"
    elif (step := queued.step(now)) and event.time:
        with suppress(OverflowError):  # A damaged time must not hold up the queue.
            fields |= {"time": event.time + timedelta(seconds=step), "clock": "corrected"}
    for omission in ({}, *_BULKY_PARTS):
        fields |= omission
        if len(payload := SentEvent(**fields).to_json().encode()) <= limit:
            break
    return payload
