"""What every live source promises."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator
from typing import TypeAlias

from agent.config.cameras import SourceSettings
from agent.sources.frame import Frame, WorkingSize
from agent.sources.live.clock import Rate

HEARTBEAT_SECONDS = 0.25

Connection: TypeAlias = Generator[Frame | None, None, None]


class LiveSource(ABC):
    """Building one checks its settings, and touches no device or network."""

    name: str
    """Safe to log."""

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        self.settings = settings
        self.timeout = max(settings.timeout, 3 / settings.fps if settings.fps else 0)
        self._working_size = working_size
        self._rate = Rate()
        self._last_came = self._elapsed = self._next_due = 0.0

    @abstractmethod
    def connect(self) -> Connection:
        """Frames numbered from 0, where a gap counts as dropped. Whoever reads them sets their times, by any `stamp`.

        None means that there is no frame yet, but the read is not stuck. A `UserError` asks for another
        connection, and returning means that the source has ended for good.
        """

    def _is_due(self) -> bool:
        """Whether to take the frame that has just come. Jitter alone must not thin a source that keeps to `fps`."""
        if not self.settings.fps:
            return True
        now, interval = time.monotonic(), 1 / self.settings.fps
        waited, usual = now - self._last_came, self._rate.seconds or 0.0
        self._last_came = now
        self._rate.count(now)
        # The frames of a burst come at once, but were captured at the usual rate.
        self._elapsed += usual if waited < usual / 2 else waited
        if self._elapsed < self._next_due - interval:
            return False
        self._next_due = max(self._next_due, self._elapsed) + interval
        return True
