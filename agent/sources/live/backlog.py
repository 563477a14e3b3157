"""The frames that have come and wait their turn, bounded in seconds and in bytes."""

from collections import deque
from dataclasses import dataclass, replace

from agent.sources.frame import Frame
from agent.sources.live.clock import MAX_LAG_SECONDS

MAX_BYTES = 64 * 2**20
_FULL_PICTURES_SHARE = 0.25
"""Past this share of the bytes, a frame keeps only what detection needs."""


@dataclass(frozen=True, slots=True)
class Arrival:
    frame: Frame
    at: float
    """On the monotonic clock."""
    captured: float
    """On the same clock."""
    number: int
    """Rises by one for each frame that the source had, whether or not it could be used."""
    connection: int
    """Rises by one with each attempt to connect."""
    size: int = 0
    """The bytes that it counts for in a backlog."""


class Backlog:
    """First in, first out. Its owner guards it with a lock."""

    def __init__(self) -> None:
        self._arrivals: deque[Arrival] = deque()
        self._bytes = 0

    @property
    def oldest(self) -> Arrival | None:
        return self._arrivals[0] if self._arrivals else None

    @property
    def fullness(self) -> float:
        """From 0 to 1: the larger of its shares of the byte limit and the time limit."""
        if len(self._arrivals) < 2:
            return 0.0
        seconds = self._arrivals[-1].captured - self._arrivals[0].captured
        return max(self._bytes / MAX_BYTES, seconds / MAX_LAG_SECONDS)

    def add(self, arrival: Arrival) -> bool:
        """False if other frames had to make room."""
        frame, size = arrival.frame, arrival.frame.image.nbytes
        if frame.unscaled is not None and self._bytes > _FULL_PICTURES_SHARE * MAX_BYTES:
            frame = frame.without_full_image()
        elif frame.unscaled is not None:
            size += frame.size[0] * frame.size[1] * frame.image[0, 0].nbytes
        self._arrivals.append(replace(arrival, frame=frame, size=size))
        self._bytes += size
        count = len(self._arrivals)
        while arrival.captured - self._arrivals[0].captured > MAX_LAG_SECONDS:
            self.pop()
        while self._bytes > MAX_BYTES and len(self._arrivals) > 1:
            self._thin()
        return len(self._arrivals) == count

    def pop(self) -> Arrival:
        self._bytes -= self._arrivals[0].size
        return self._arrivals.popleft()

    def _thin(self) -> None:
        """Drop the frame that leaves the shortest hole: detection copes with a lower rate, not with a gap."""
        times = [arrival.captured for arrival in self._arrivals]
        place = min(range(1, len(times) - 1), key=lambda at: times[at + 1] - times[at - 1], default=0)
        self._bytes -= self._arrivals[place].size
        del self._arrivals[place]
