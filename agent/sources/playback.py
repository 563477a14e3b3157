"""Plays a recording as a camera would."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace

from agent.sources import Frame, Source
from agent.sources.live.notice import Notice

MAX_LAG_SECONDS = 0.5


class Playback:
    """Gives each frame at its own time, and skips frames when the consumer falls behind. With `reopen`, it loops."""

    def __init__(
        self,
        source: Source,
        stop: threading.Event,
        reopen: Callable[[], Source] | None = None,
        *,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._source = source
        self._stop = stop
        self._reopen = reopen
        self._clock = clock
        self.dropped = 0
        self._behind = Notice()

    @property
    def problems(self) -> Mapping[str, str]:
        """Why the recording is not fully watched: a detail for each cause."""
        detail = self._behind.read(self._clock())
        return {"behind": detail} if detail else {}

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
                self._behind.post("frames of the recording are skipped, since this device cannot keep up", now)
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
            if self._reopen is None or latest is None:
                return
            start_t, start_index = latest.t + 1 / self._source.fps, latest.index + 1
            self._source.close()
            self._source = self._reopen()
