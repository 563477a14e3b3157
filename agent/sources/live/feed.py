"""A live camera as its consumer sees it: always the newest frame, on one clock that outlasts every reconnection."""

import math
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from agent.errors import UserError
from agent.sources.frame import Frame, Source
from agent.sources.live.base import HEARTBEAT_SECONDS, LiveSource
from agent.sources.live.reader import Arrival, Reader
from agent.sources.stacking import Stacker
from algorithms.background.protocol import DEFAULT_FPS

_SECONDS_TO_CLOSE = 2.0
_FASTEST_FPS = 60


class Feed(Source):
    """One source, or several stacked. The first that is present sets the pace. It connects at the first `poll`."""

    def __init__(self, sources: Sequence[LiveSource], stacker: Stacker) -> None:
        self.fps = sources[0].settings.fps or DEFAULT_FPS
        self.dropped = 0
        """Frames that were damaged, or overtaken by a newer one."""
        self.arrived = 0.0
        """When the frame last given arrived, on the monotonic clock."""
        self.captured = 0.0
        """When it was captured, as near as can be told, on the same clock."""
        self._sources = sources
        self._stacker = stacker
        self._news: SimpleQueue[None] = SimpleQueue()
        self._readers: list[Reader] = []
        self._began = 0.0
        self._origin: float | None = None
        self._index = 0
        self._leader: Reader | None = None
        self._taken = -1
        self._present = [False] * len(sources)

    @property
    def abandoned_reads(self) -> int:
        return sum(reader.abandoned for reader in self._readers)

    @property
    def has_ended(self) -> bool:
        return bool(self._readers) and all(
            reader.has_ended and (not reader.recent or reader.recent[-1].at <= self.arrived) for reader in self._readers
        )

    @property
    def absent(self) -> list[str]:
        """The sources that have given no frame for their timeout."""
        waited = time.monotonic() - self._began
        return [
            reader.source.name
            for reader, is_present in zip(self._readers, self._present, strict=False)
            if not is_present and waited > reader.source.timeout
        ]

    @property
    def is_stalled(self) -> bool:
        """Whether no frame can be made: all sources are absent, or the first, which defines the picture, never came."""
        absent = self.absent
        return len(absent) == len(self._sources) or (self._sources[0].name in absent and not self._readers[0].recent)

    @property
    def problems(self) -> Mapping[str, str]:
        """Why the camera is not fully watched: a detail for each cause."""
        absent = self.absent
        reasons = "; ".join(
            f"{reader.source.name}: {reader.problem or 'no frame has come'}"
            for reader in self._readers
            if reader.source.name in absent
        )
        return {"offline" if self.is_stalled else "sensor_lost": reasons} if absent else {}

    def wake(self) -> None:
        """Make `poll` return now. Any thread may call it."""
        if self._news.empty():
            self._news.put(None)

    def poll(self) -> Frame | None:
        """The newest frame, or None if none comes in a moment."""
        if not self._readers:
            self._connect()
        with suppress(Empty):
            self._news.get(timeout=HEARTBEAT_SECONDS)
        now = time.monotonic()
        for reader in self._readers:
            reader.supervise(now)
        self._present = [reader.is_present(now) for reader in self._readers]
        if (leader := self._choose_leader(now)) is None or (newest := leader.recent[-1]).at <= self.arrived:
            return None
        # The first frame may have had to wait for the compiler, which is not falling behind.
        skipped = newest.number - self._taken - 1 if leader is self._leader and self._index > 1 else 0
        self.dropped += skipped
        self._leader, self._taken, self.arrived = leader, newest.number, newest.at
        self.captured = newest.at
        if self._origin is None:
            self._origin = newest.at
        index, self._index = self._index + skipped, self._index + skipped + 1
        return self._stacker.stack(self._partners(newest), round(newest.at - self._origin, 6), index)

    def __iter__(self) -> Iterator[Frame]:
        """For a short look. Unlike `poll`, it gives up when the camera is absent."""
        while not self.has_ended:
            if frame := self.poll():
                yield frame
            elif self.is_stalled:
                reader = self._readers[0]
                raise UserError(f"{reader.source.name}: {reader.problem or 'no frame has come'}")

    def close(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        for reader in self._readers:
            reader.dismiss()
        for reader in self._readers:
            reader.join(max(deadline - time.monotonic(), 0))

    def _connect(self) -> None:
        self._began = time.monotonic()
        longest = max(source.settings.delay for source in self._sources)
        for source in self._sources:
            lead = longest - source.settings.delay
            depth = 1 if len(self._sources) == 1 else 2 + math.ceil(lead * (source.settings.fps or _FASTEST_FPS))
            self._readers.append(Reader(source, depth, self.wake))

    def _choose_leader(self, now: float) -> Reader | None:
        if len(self._readers) == 1:
            return self._readers[0] if self._present[0] else None
        # Starting without a source that is merely slower to connect would mean learning everything twice.
        if any(not reader.recent and now - self._began <= reader.source.timeout for reader in self._readers):
            return None
        return next((reader for reader in self._readers if reader.is_present(now)), None)

    def _partners(self, newest: Arrival) -> list[Frame | None]:
        """Of each source, the frame captured nearest to the latest moment that all of them can have delivered."""
        if len(self._readers) == 1:
            return [newest.frame]
        moment = newest.at - max(source.settings.delay for source in self._sources)
        partners: list[Frame | None] = []
        for reader in self._readers:
            due = moment + reader.source.settings.delay
            nearest = min(reader.recent.copy(), key=lambda arrival: abs(arrival.at - due), default=None)
            partners.append(nearest.frame if nearest else None)
        return partners
