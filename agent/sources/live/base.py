"""The base class of every live source."""

import time
from abc import ABC, abstractmethod
from collections.abc import Generator

from agent.config.cameras import SourceSettings
from agent.sources.frame import Frame, WorkingSize
from agent.sources.live.clock import Rate

HEARTBEAT_SECONDS = 0.25

type Frames = Generator[Frame | None]
"""What one connection to a source gives."""


class LiveSource(ABC):
    """Building one checks its settings, and touches no device or network."""

    name: str
    """Safe to log."""
    accepts_size = False
    """Whether it honours the setting `size`, which is otherwise refused."""
    accepts_view = False
    """The same for `view`."""

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        self.settings = settings
        self.timeout = max(settings.timeout, 3 / settings.fps if settings.fps else 0)
        self._working_size = working_size
        self._rate = Rate()
        self._last_came = self._elapsed = self._next_due = 0.0

    @abstractmethod
    def connect(self) -> Frames:
        """Open the device and yield its frames. It runs on a thread of its own, and is closed like any generator.

        Number the frames from 0; a skipped number counts as a dropped frame. `t` is ignored: the reader times each
        frame by its arrival and its `stamp`. While there is no frame, yield None every `HEARTBEAT_SECONDS`, to show
        that the read is not stuck. Raise a `UserError` to be connected again, or return to end the source for good.
        """

    def _is_due(self) -> bool:
        """Call for each frame that comes: whether to keep it, to limit the rate to `fps`. Jitter is tolerated."""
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
