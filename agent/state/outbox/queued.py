"""Events and pictures that wait for the broker, and the edits that waiting makes to an event."""

import json
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from agent.messages import format_time
from agent.mqtt.topics import Topic
from agent.state.outbox.clock import Moment

LATE_SECONDS = 2.0

PICTURE = "picture"
PROVISIONAL = "provisional"
"""An `end` that is sent only if the agent dies before it has queued the real one."""


@dataclass(eq=False, slots=True)
class Letter:
    key: str
    topic: Topic
    kind: str
    """An event's type, `PICTURE` or `PROVISIONAL`."""
    event: str
    privacy: str
    queued: Moment
    size: int
    payload: bytes | None
    """None once it is on disk."""
    attempts: int = 0


def provisional_end(event: dict[str, Any]) -> bytes:
    """The `end` that follows `event` if nothing else does."""
    ending = {"event_type": "end", "seq": event["seq"] + 1, "reason": "crash", "trigger": None, "continues": None}
    return _encode(event | ending | {"zones": [], "objects": [], "crossings": [], "mask": None})


def is_event(payload: bytes) -> bool:
    """SQLite keeps no checksums, so what comes back from the disk may not be what was stored."""
    try:
        return isinstance(json.loads(payload), dict)
    except (ValueError, RecursionError):
        return False


def without_mask(payload: bytes) -> bytes:
    """Nothing is left of a damaged event, since its mask cannot be told from the rest."""
    return _encode(json.loads(payload) | {"mask": None}) if is_event(payload) else b""


def as_sent(payload: bytes, queued: Moment, now: Moment, limit: int) -> bytes:
    """The event with its `delay` and its `time` put right, and without its bulky parts if it is over `limit` bytes."""
    event = json.loads(payload)
    if (age := queued.age(now)) >= LATE_SECONDS:
        event["delay"] = round(age, 3)
    if not queued.is_credible(now):
        event["clock"] = "unset"
    elif (step := queued.step(now)) and event.get("time"):
        with suppress(ValueError, OverflowError):  # A damaged time must not hold up the queue.
            stamped = datetime.fromisoformat(str(event["time"]).replace("Z", "+00:00"))
            event |= {"time": format_time(stamped + timedelta(seconds=step)), "clock": "corrected"}
    omissions: list[dict[str, Any]] = [{}, {"mask": None}, {"objects": [], "crossings": []}]
    for omission in omissions:
        event |= omission
        if len(payload := _encode(event)) <= limit:
            return payload
    event.pop("best_pose", None)
    return _encode(event)


def _encode(event: dict[str, Any]) -> bytes:
    return json.dumps(event, separators=(",", ":")).encode()
