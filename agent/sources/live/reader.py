"""Keeps one live source connected, on a thread that can be given up."""

import logging
import random
import threading
import time
from collections import deque
from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass

from agent.errors import UserError
from agent.sources.frame import Frame
from agent.sources.live.base import LiveSource

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 30.0
STEADY_SECONDS = 10.0
"""A connection that gave frames for this long has earned a quick retry."""
DEADLINE_TIMEOUTS = 4
"""Opening, probing and the first read may each take one timeout, so only a read that ignores them gets this far."""


@dataclass(frozen=True, slots=True)
class Arrival:
    frame: Frame
    at: float
    """On the monotonic clock."""
    number: int
    """Rises by one for each frame that the source had, whether or not it could be used."""


class Reader:
    """Holds the last `depth` frames, and calls `wake` from its own thread when there is a new one."""

    def __init__(self, source: LiveSource, depth: int, wake: Callable[[], None]) -> None:
        self.source = source
        self.recent: deque[Arrival] = deque(maxlen=depth)
        self.problem: str | None = None
        self.has_ended = False
        self._wake = wake
        self._abandoned: list[threading.Thread] = []
        self._start()

    @property
    def abandoned(self) -> int:
        """Threads that were given up and are still stuck."""
        return sum(thread.is_alive() for thread in self._abandoned)

    def is_present(self, now: float) -> bool:
        return bool(self.recent) and now - self.recent[-1].at <= self.source.timeout

    def supervise(self, now: float) -> None:
        """Replace a read that is past its deadline. Python cannot end a thread, so it is left to end by itself."""
        if not self.has_ended and now - self._alive_at > DEADLINE_TIMEOUTS * self.source.timeout:
            self._complain("a read is stuck, and was abandoned")
            self._dismissed.set()
            self._abandoned = [thread for thread in (*self._abandoned, self._thread) if thread.is_alive()]
            self._start()

    def dismiss(self) -> None:
        self._dismissed.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _start(self) -> None:
        self._alive_at = time.monotonic()
        self._dismissed = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(self._dismissed,), name="reader", daemon=True)
        self._thread.start()

    def _run(self, dismissed: threading.Event) -> None:
        retry = FIRST_RETRY_SECONDS
        while True:
            began = time.monotonic()
            problem = self._attempt(dismissed)
            if dismissed.is_set():
                return
            if problem is None:
                self.has_ended = True
                self._wake()
                return
            self._complain(problem)
            if self.recent and self.recent[-1].at - began >= STEADY_SECONDS:
                retry = FIRST_RETRY_SECONDS
            # At random, so that the cameras of one recorder do not all return at once.
            pause, retry = retry * random.uniform(0.75, 1), min(2 * retry, LAST_RETRY_SECONDS)
            self._alive_at = time.monotonic() + pause
            if dismissed.wait(pause):
                return

    def _attempt(self, dismissed: threading.Event) -> str | None:
        """Read one connection to its end, and say what went wrong."""
        offset = None
        try:
            with closing(self.source.connect()) as frames:
                for frame in frames:
                    if dismissed.is_set():
                        break
                    self._alive_at = now = time.monotonic()
                    if frame is not None:
                        if offset is None:
                            offset = (self.recent[-1].number + 1 if self.recent else 0) - frame.index
                        self.recent.append(Arrival(frame, now, offset + frame.index))
                        self.problem = None
                        self._wake()
        except UserError as cause:
            return str(cause)
        except OSError as cause:
            return str(cause.strerror)
        except Exception as cause:  # noqa: BLE001 - a camera must come back, whatever its data did to a library
            return f"unexpected {type(cause).__name__}"  # Its text could hold the URL.
        return None

    def _complain(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            logger.warning("%s: %s; trying again", self.source.name, problem)
