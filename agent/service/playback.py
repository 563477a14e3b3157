"""Plays a recording as a camera would."""

import threading
import time
from collections.abc import Callable, Iterator
from dataclasses import replace

from agent.sources import Frame, Source

MAX_LAG_SECONDS = 0.5


class Playback:
    """Gives each frame at its own time, and skips frames when the consumer falls behind.

    The source is opened at once, so that a wrong path is reported before anything has started.
    """

    def __init__(
        self,
        open_source: Callable[[], Source],
        stop: threading.Event,
        *,
        loop: bool = False,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._open_source = open_source
        self._source = open_source()
        self._stop = stop
        self._loop = loop
        self._clock = clock
        self.dropped = 0

    def close(self) -> None:
        self._source.close()

    def __iter__(self) -> Iterator[Frame]:
        frames = self._passes()
        if (first := next(frames, None)) is None:
            return
        yield first
        # The first frame may have had to wait for the compiler, which is no reason to skip the opening seconds.
        last_given = self._clock()
        origin = last_given - first.t
        for frame in frames:
            now = self._clock()
            lag = now - (origin + frame.t)
            if self._stop.wait(max(-lag, 0)):
                return
            # Where even decoding cannot keep up, some frames must still get through.
            if lag > MAX_LAG_SECONDS and now - last_given < MAX_LAG_SECONDS:
                self.dropped += 1
                continue
            yield frame
            last_given = self._clock()

    def _passes(self) -> Iterator[Frame]:
        """The recording once, or over and over with times and numbers that keep rising."""
        start_t, start_index = 0.0, 0
        while True:
            latest = None
            for frame in self._source:
                latest = replace(frame, t=start_t + frame.t, index=start_index + frame.index)
                yield latest
            if not self._loop or latest is None:
                return
            start_t, start_index = latest.t + 1 / self._source.fps, latest.index + 1
            self._source.close()
            self._source = self._open_source()
