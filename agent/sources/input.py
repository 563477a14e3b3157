"""How the daemon takes frames from a camera, live or recorded."""

from abc import ABC, abstractmethod
from collections.abc import Mapping

from agent.sources.frame import Frame

POLL_SECONDS = 0.25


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
