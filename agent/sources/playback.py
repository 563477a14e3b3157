"""Plays a recording as a camera would."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from agent.sources.frame import Frame, Source
from agent.sources.input import POLL_SECONDS, FrameInput, RecentProblem

MAX_LAG_SECONDS = 0.5


class Playback(FrameInput):
    """Gives each frame at its own time, and skips frames when the consumer falls behind. With `reopen`, it loops."""

    is_live = False

    def __init__(
        self, source: Source, reopen: Callable[[], Source] | None = None, *, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._source = source
        self._reopen = reopen
        self._clock = clock
        self._frames = self._passes()
        self._pending: Frame | None = None
        self._has_ended = False
        self._woken = threading.Event()
        self._origin: float | None = None
        """The clock's time at the recording's time 0."""
        self._returned: Frame | None = None
        """The frame that the consumer is working on."""
        self._idle_since = 0.0
        self._behind = RecentProblem()

    @property
    def has_ended(self) -> bool:
        return self._has_ended

    @property
    def problems(self) -> Mapping[str, str]:
        detail = self._behind.detail(self._clock())
        return {"behind": detail} if detail else {}

    def wake(self) -> None:
        self._woken.set()

    def close(self) -> None:
        self._source.close()

    def poll(self) -> Frame | None:
        if self._returned is not None:
            self._idle_since = self._clock()
            # Timing starts after the first frame, which may have had to wait for the compiler.
            if self._origin is None:
                self._origin = self._idle_since - self._returned.t
            self._returned = None
        frame, self._pending = self._pending or next(self._frames, None), None
        if frame is None:
            self._has_ended = True
            return None
        now = self._clock()
        lag = 0.0 if self._origin is None else now - (self._origin + frame.t)
        if lag < 0 and (self._woken.wait(min(-lag, POLL_SECONDS)) or -lag > POLL_SECONDS):
            self._woken.clear()
            self._pending = frame
            return None
        # Where even decoding cannot keep up, some frames must still get through.
        if lag > MAX_LAG_SECONDS and now - self._idle_since < MAX_LAG_SECONDS:
            self.dropped += 1
            self._behind.report("frames of the recording are skipped, since this device cannot keep up", now)
            return None
        self.arrived = self.captured = self._clock()
        self._returned = frame
        return frame

    def _passes(self) -> Iterator[Frame]:
        """The recording once, or over and over with times and numbers that keep rising."""
        start_t, start_index = 0.0, 0
        while True:
            latest = None
            for frame in self._source:
                latest = replace(frame, t=start_t + frame.t, index=start_index + frame.index) if start_index else frame
                yield latest
            if self._reopen is None or latest is None:
                return
            start_t, start_index = latest.t + 1 / self._source.fps, latest.index + 1
            self._source.close()
            self._source = self._reopen()
