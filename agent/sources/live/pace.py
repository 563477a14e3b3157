"""Notices a stream that arrives faster than it is decoded."""

import time
from collections.abc import Iterable, Iterator

from agent.errors import UserError

WINDOW_SECONDS = 12.0
"""Longer than a camera's opening burst, and long enough for the connection to reset its backoff."""
_LEAST_WAITING = 0.03
"""The share of the time that a decoder which keeps up spends waiting for packets."""


class FallingBehindError(UserError):
    """The stream is intact, but this device is too slow for it."""


def keeping_pace[Packet](packets: Iterable[Packet]) -> Iterator[Packet]:
    """Raises an error if the consumer hardly ever has to wait. A new connection then sheds the backlog.

    Timestamps would not tell: MJPEG has none, and a camera's clock drifts and jumps.
    """
    began = asked = time.monotonic()
    waited, worked = 0.0, time.thread_time()
    for packet in packets:
        now = time.monotonic()
        waited += now - asked - (time.thread_time() - worked)
        if now - began >= WINDOW_SECONDS:
            if waited < _LEAST_WAITING * (now - began):
                raise FallingBehindError("decoding cannot keep up; use the camera's substream, or lower its frame rate")
            began, waited = now, 0.0
        yield packet
        asked, worked = time.monotonic(), time.thread_time()
