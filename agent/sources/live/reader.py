"""Keeps one live source connected, on a thread that can be given up."""

import logging
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from typing import NamedTuple

from agent.backoff import Backoff
from agent.errors import UserError
from agent.sources.frame import Frame
from agent.sources.live.backlog import Arrival, Backlog
from agent.sources.live.base import LiveSource
from agent.sources.live.clock import CaptureClock
from agent.sources.live.freeze import FreezeDetector
from agent.sources.live.pace import FallingBehindError

logger = logging.getLogger(__name__)

FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS = 0.5, 30.0
STEADY_SECONDS = 10.0
"""A connection that gave frames for this long resets the backoff."""
DEADLINE_TIMEOUTS = 4
"""A read is stuck after this many timeouts. Opening, probing and the first read may each take one."""
TOO_SLOW = "frames are skipped, since detection cannot keep up; lower fps or max_pixels"


class _Untimed(NamedTuple):
    """The newest frame, while its capture time depends on whether a burst follows."""

    frame: Frame
    at: float
    number: int
    held_until: float


class Reader:
    """Keeps a backlog of timed frames, and calls `wake` from its own thread when one comes or the source ends."""

    def __init__(self, source: LiveSource, wake: Callable[[], None]) -> None:
        self.source = source
        self.problem: str | None = None
        self.has_ended = False
        self.latest: float | None = None
        """When the last frame arrived."""
        self._wake = wake
        self._began = time.monotonic()
        self._lock = threading.Lock()
        self._backlog, self._clock, self._freeze = Backlog(), CaptureClock(), FreezeDetector(source.timeout)
        self._untimed: _Untimed | None = None
        self._overload: str | None = None
        self._next_number = self._connection = 0
        self._abandoned: list[threading.Thread] = []
        self._start()

    @property
    def abandoned(self) -> int:
        """Threads that were given up and are still stuck."""
        return sum(thread.is_alive() for thread in self._abandoned)

    @property
    def has_never_worked(self) -> bool:
        return self.latest is None and self.problem is not None

    @property
    def silence(self) -> str:
        """What to say of an absence that has no known cause."""
        return "no frame has come" + ("" if self.latest is None else f" for {self.source.timeout:g} s")

    @property
    def is_frozen(self) -> bool:
        return self._freeze.is_frozen

    @property
    def interval(self) -> float:
        """The usual seconds between frames, or 0 until that is known."""
        fps = self.source.settings.fps
        return max(self._clock.interval or 0.0, 1 / fps if fps else 0.0)

    @property
    def oldest(self) -> Arrival | None:
        with self._lock:
            return self._backlog.oldest

    @property
    def fullness(self) -> float:
        with self._lock:
            return self._backlog.fullness

    def is_silent(self, now: float) -> bool:
        return now - (self._began if self.latest is None else self.latest) > self.source.timeout

    def take(self) -> Arrival | None:
        with self._lock:
            return self._backlog.pop() if self._backlog.oldest else None

    def take_until(self, captured: float) -> Iterator[Arrival]:
        while (oldest := self.oldest) and oldest.captured <= captured and (arrival := self.take()):
            yield arrival

    def take_overload(self) -> str | None:
        """Why frames were shed since the last call, if any were."""
        with self._lock:
            overload, self._overload = self._overload, None
        return overload

    def supervise(self, now: float) -> None:
        """Replace a read that is past its deadline. Python cannot end a thread, so it is left to end by itself."""
        with self._lock:
            if self._untimed and now >= self._untimed.held_until:
                self._enqueue()
        if not self.has_ended and now - self._alive_at > DEADLINE_TIMEOUTS * self.source.timeout:
            self._report("a read is stuck, and was abandoned")
            self._stopped.set()
            self._abandoned = [thread for thread in (*self._abandoned, self._thread) if thread.is_alive()]
            self._start()

    def stop(self) -> None:
        self._stopped.set()

    def join(self, seconds: float) -> None:
        self._thread.join(seconds)

    def _start(self) -> None:
        self._alive_at = time.monotonic()
        self._stopped = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(self._stopped,), name="reader", daemon=True)
        self._thread.start()

    def _run(self, stopped: threading.Event) -> None:
        backoff = Backoff(FIRST_RETRY_SECONDS, LAST_RETRY_SECONDS)
        while True:
            began = time.monotonic()
            problem = self._attempt(stopped)
            if stopped.is_set():
                return
            if problem is None:
                with self._lock:
                    self._enqueue()
                self.has_ended = True
                self._wake()
                return
            self._report(problem)
            if self.latest is not None and self.latest - began >= STEADY_SECONDS:
                backoff.reset()
            pause = backoff.pause()
            self._alive_at = time.monotonic() + pause
            if stopped.wait(pause):
                return

    def _attempt(self, stopped: threading.Event) -> str | None:
        """Read one connection to its end, and say what went wrong."""
        offset = None
        with self._lock:
            self._enqueue()
            self._clock.restart()
            self._connection += 1
        try:
            with closing(self.source.connect()) as frames:
                for frame in frames:
                    if stopped.is_set():
                        break
                    self._alive_at = now = time.monotonic()
                    if frame is not None:
                        if offset is None:
                            offset = self._next_number - frame.index
                        self._receive(frame, now, offset + frame.index)
        except FallingBehindError as cause:
            with self._lock:
                self._overload = str(cause)
            return str(cause)
        except UserError as cause:
            return str(cause)
        except OSError as cause:
            return str(cause.strerror)
        except Exception as cause:  # noqa: BLE001 - a camera must come back, whatever its data did to a library
            return f"unexpected {type(cause).__name__}"  # Its text could hold the URL.
        return None

    def _receive(self, frame: Frame, now: float, number: int) -> None:
        self._freeze.observe(frame, now)
        with self._lock:
            self._enqueue(opens_burst=self._untimed is not None and now < self._untimed.held_until)
            hold = self._clock.hold_time(now, frame.stamp)
            self._untimed = _Untimed(frame, now, number, now + hold)
            if not hold:
                self._enqueue()
            self.latest, self.problem, self._next_number = now, None, number + 1
        self._wake()

    def _enqueue(self, *, opens_burst: bool = False) -> None:
        """Give the untimed frame its capture time, and add it to the backlog. Call with the lock held."""
        if self._untimed is not None:
            (frame, at, number, _), self._untimed = self._untimed, None
            captured = self._clock.place(at, frame.stamp, opens_burst=opens_burst)
            if not self._backlog.add(Arrival(frame, at, captured, number, self._connection)):
                self._overload = TOO_SLOW

    def _report(self, problem: str) -> None:
        if problem != self.problem:
            self.problem = problem
            logger.warning("%s: %s; trying again", self.source.name, problem)
