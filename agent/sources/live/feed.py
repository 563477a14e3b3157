"""A live camera as its consumer sees it: frames in order, on one clock that outlasts every reconnection."""

import math
import time
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from queue import Empty, SimpleQueue

from agent.errors import UserError
from agent.sources.frame import Frame, Source
from agent.sources.input import POLL_SECONDS, FrameInput, RecentProblem
from agent.sources.live.backlog import Arrival
from agent.sources.live.base import LiveSource
from agent.sources.live.reader import TOO_SLOW, Reader
from agent.sources.live.temporal_median import TemporalMedian
from agent.sources.stacking import Stacker, needs_stacker
from algorithms.background.protocol import DEFAULT_FPS

_SECONDS_TO_CLOSE = 2.0
_OVERDUE_SECONDS = 0.25
"""A frame that has waited for less is never skipped."""
_CATCH_UP = 1.5
"""A backlog is worked through at least this much faster than it was captured, so that alarms are soon prompt again."""
_GAP_SECONDS = 1.0
_GAP_INTERVALS = 2.5
"""A pause is reported as a gap from this many frame intervals on, or sooner if frames are known to be missing."""
_CROWDED = 0.5
"""Once a backlog is this full, a silent source is no longer waited for."""


class Feed(Source, FrameInput):
    """One source, or several stacked. The first that is present sets the pace. It connects at the first `poll`."""

    is_live = True

    def __init__(self, sources: Sequence[LiveSource]) -> None:
        self.fps = sources[0].settings.fps or DEFAULT_FPS
        self._sources = sources
        layers = [source.settings for source in sources]
        self._stacker = Stacker(layers) if needs_stacker(layers) else None
        self._longest_delay = max(source.settings.delay for source in sources)
        self._wakeups: SimpleQueue[None] = SimpleQueue()
        self._readers: list[Reader] = []
        self._absent: list[Reader] = []
        self._passed: defaultdict[Reader, deque[Arrival]] = defaultdict(deque)
        """For each source, the frames taken from its backlog that may still be stacked with another source's."""
        self._shown: dict[Reader, Arrival] = {}
        self._medians: defaultdict[Reader, TemporalMedian] = defaultdict(TemporalMedian)
        self._leader: Reader | None = None
        """The source whose frames set the pace."""
        self._origin = 0.0
        self._moment = -math.inf
        """The capture time of the leader's latest frame."""
        self._given = self._index = self._number = 0
        self._busy_since: float | None = None
        self._costs = deque([0.0], maxlen=2)
        """The seconds that the consumer spent on its last frames."""
        self._behind, self._gap = RecentProblem(), RecentProblem()

    @property
    def abandoned_reads(self) -> int:
        return sum(reader.abandoned for reader in self._readers)

    @property
    def has_ended(self) -> bool:
        return bool(self._readers) and all(reader.has_ended and not reader.oldest for reader in self._readers)

    @property
    def is_stalled(self) -> bool:
        """Whether no frame can be made: all sources are absent, or the first, which defines the picture, never came."""
        return self._is_blind_without(self._absent)

    @property
    def problems(self) -> Mapping[str, str]:
        now = time.monotonic()
        lost = [reader for reader in self._readers if reader in self._absent or reader.has_never_worked]
        frozen = [reader for reader in self._readers if reader.is_frozen and reader not in lost]
        reasons = {reader: reader.problem or reader.silence for reader in lost}
        reasons |= dict.fromkeys(frozen, "it repeats one picture")
        details = {"behind": self._behind.detail(now), "gap": self._gap.detail(now)}
        if self._is_blind_without(lost):
            details["offline"] = _describe(lost, reasons)
        elif reasons:
            details["frozen"] = _describe(frozen, reasons)
            details["sensor_lost"] = _describe(reasons, reasons) if lost or len(frozen) < len(self._readers) else ""
        return {cause: detail for cause, detail in details.items() if detail}

    def wake(self) -> None:
        if self._wakeups.empty():
            self._wakeups.put(None)

    def poll(self) -> Frame | None:
        if not self._readers:
            self._readers = [Reader(source, self.wake) for source in self._sources]
        if self._busy_since is not None:
            self._costs.append(time.monotonic() - self._busy_since)
            self._busy_since = None
        with suppress(Empty):
            self._wakeups.get(timeout=POLL_SECONDS)
        now = time.monotonic()
        for reader in self._readers:
            reader.supervise(now)
            # The first frame may have had to wait for the compiler, which is not falling behind.
            if (overload := reader.take_overload()) and self._given != 1:
                self._behind.report(f"{reader.source.name}: {overload}", now)
        self._absent = [reader for reader in self._readers if reader.is_silent(now) and not self._has_frame(reader)]
        if (leader := self._choose_leader()) is None or (arrival := self._take(leader, now)) is None:
            return None
        if leader.oldest:
            self.wake()
        self._busy_since = now
        return self._give(leader, arrival, now)

    def __iter__(self) -> Iterator[Frame]:
        """For a short look. Unlike `poll`, it gives up when the camera is absent."""
        while not self.has_ended:
            if frame := self.poll():
                yield frame
            elif self.is_stalled:
                raise UserError(self.problems["offline"])

    def close(self) -> None:
        deadline = time.monotonic() + _SECONDS_TO_CLOSE
        for reader in self._readers:
            reader.stop()
        for reader in self._readers:
            reader.join(max(deadline - time.monotonic(), 0))

    def _is_blind_without(self, readers: Sequence[Reader]) -> bool:
        return len(readers) == len(self._sources) or any(
            reader is self._readers[0] and not reader.latest for reader in readers
        )

    def _has_frame(self, reader: Reader) -> bool:
        return (oldest := reader.oldest) is not None and oldest is not self._shown.get(reader)

    def _choose_leader(self) -> Reader | None:
        """A silent source is waited for, with the others' frames in their backlogs, until those fill up."""
        present = [reader for reader in self._readers if reader not in self._absent]
        # Starting without a source that is merely slower to connect would mean learning everything twice.
        if not all(reader.latest for reader in present):
            return None
        is_urgent = len(present) > 1 and any(reader.fullness > _CROWDED for reader in present)
        is_over = all(reader.has_ended for reader in present)
        return next((reader for reader in present if reader.oldest or not (is_urgent or is_over)), None)

    def _take(self, leader: Reader, now: float) -> Arrival | None:
        """The oldest frame. If the consumer was slow on its last two, overdue frames are skipped at even steps."""
        if leader is not self._leader:
            self._passed[leader].extend(leader.take_until(self._moment))
        is_starting = self._given < 2
        due = math.inf if is_starting else self._moment + _CATCH_UP * min(self._costs)
        arrival = leader.take()
        while arrival and arrival.captured < due and now - arrival.at > _OVERDUE_SECONDS and leader.oldest:
            arrival = leader.take()
            if not is_starting:
                self._behind.report(f"{leader.source.name}: {TOO_SLOW}", now)
        return arrival

    def _give(self, leader: Reader, arrival: Arrival, now: float) -> Frame | None:
        skipped = arrival.number - self._number - 1 if leader is self._leader and self._given > 1 else 0
        if not self._given:
            self._origin = arrival.captured
        self._leader, self._number, self._moment = leader, arrival.number, max(arrival.captured, self._moment)
        self.arrived, self.captured = arrival.at, self._moment - self._longest_delay
        self.dropped += skipped
        t, index = round(self._moment - self._origin, 6), self._index + skipped
        if self._stacker is None:
            self._note_gap(leader, arrival, leader, now)
            frame: Frame | None = Frame(arrival.frame.image, t, index, arrival.frame.size, arrival.frame.unscaled)
        else:
            self._passed[leader].append(arrival)
            frame = self._stacker.stack([self._layer(reader, leader, now) for reader in self._readers], t, index)
        self._given, self._index = self._given + 1, index + 1
        return frame

    def _layer(self, reader: Reader, leader: Reader, now: float) -> Frame | None:
        """What a source adds to the stack: its nearest frame, or its empty scene while it is absent."""
        if (arrival := self._nearest(reader, leader)) is None:
            return None
        self._note_gap(reader, arrival, leader, now)
        if len(self._readers) > 1:
            self._medians[reader].add(arrival.frame, arrival.captured)
        return self._medians[reader].frame() if reader in self._absent else arrival.frame

    def _nearest(self, reader: Reader, leader: Reader) -> Arrival | None:
        """Its frame that was captured nearest to the latest moment that all sources can have delivered."""
        passed, due = self._passed[reader], self._moment - self._longest_delay + reader.source.settings.delay
        coming = None
        if reader is not leader:
            passed.extend(reader.take_until(self._moment))
            coming = reader.oldest
        while len(passed) > 1 and passed[1].captured <= due:
            passed.popleft()
        return min(filter(None, (*passed, coming)), key=lambda arrival: abs(arrival.captured - due), default=None)

    def _note_gap(self, reader: Reader, arrival: Arrival, leader: Reader, now: float) -> None:
        last, self._shown[reader] = self._shown.get(reader), arrival
        if last is None or self._given < 2:
            return
        step, usual = arrival.captured - last.captured, max(reader.interval, leader.interval)
        is_missing = reader is leader and arrival.number > last.number + 1
        is_broken = is_missing or arrival.connection != last.connection
        if step - usual >= _GAP_SECONDS and (is_broken or step > _GAP_INTERVALS * usual > 0):
            seconds = round(step - usual)
            self._gap.report(f"{reader.source.name}: {seconds} s were not watched", now, seconds)


def _describe(readers: Iterable[Reader], reasons: Mapping[Reader, str]) -> str:
    return "; ".join(f"{reader.source.name}: {reasons[reader]}" for reader in readers)
