"""How the daemon takes frames from a camera, live or recorded, and learns of its problems."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping

from agent.sources.frame import Frame

POLL_SECONDS = 0.25

LISTED_SECONDS = 30.0


class FrameInput(ABC):
    """One thread polls it. Any thread may call `wake`."""

    is_live: bool
    dropped = 0
    """Frames that were damaged, or skipped to catch up."""
    arrived = 0.0
    """When the frame last returned arrived, on the monotonic clock."""
    captured = 0.0
    """When it was captured, as near as can be told, on the same clock."""

    @abstractmethod
    def poll(self) -> Frame | None:
        """The next frame, or None if there is none within `POLL_SECONDS`."""

    @abstractmethod
    def wake(self) -> None:
        """Make `poll` return now."""

    @abstractmethod
    def close(self) -> None:
        """Release the files or devices."""

    @property
    @abstractmethod
    def has_ended(self) -> bool:
        """Whether no frame will ever come again."""

    @property
    @abstractmethod
    def problems(self) -> Mapping[str, str]:
        """Why the camera is not fully watched: a detail for each cause. Details seldom change, and are safe to log."""

    @property
    def is_stalled(self) -> bool:
        """Whether frames have been missing for longer than the source's timeout."""
        return False

    @property
    def abandoned_reads(self) -> int:
        """Threads that are still stuck in a read which was given up."""
        return 0


class RecentProblem:
    """Keeps a brief problem listed long enough to be seen. Only a worse case changes its text, as changes are sent."""

    def __init__(self) -> None:
        self._detail, self._severity, self._until = "", 0.0, -math.inf

    def report(self, detail: str, now: float, severity: float = 0.0) -> None:
        if now >= self._until or severity > self._severity:
            self._detail, self._severity = detail, severity
        self._until = now + LISTED_SECONDS

    def detail(self, now: float) -> str:
        """Empty when it is not listed."""
        return self._detail if now < self._until else ""
