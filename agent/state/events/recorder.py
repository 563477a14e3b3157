"""Keeps the last seconds of frames in memory, and hands each event's to the store."""

from collections import deque
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial

from agent.config import DetectionSettings
from agent.messages import Event
from agent.pipeline import Observation, Pipeline, Sink
from agent.state.events.late_regions import Regions
from agent.state.events.store import EventStore
from agent.state.events.stored_event import Header, frame_entry
from algorithms.arrays import Array
from algorithms.background import State

PRE_ROLL_SECONDS = 3.0
"""The state is copied this often, and an event is stored from the copy before last."""
MAX_PRE_ROLL_BYTES = 32_000_000
CLOSING_SECONDS = 0.25
"""How long `close` waits. The store's thread writes the rest by itself."""

_BEHIND = "the disk fell behind"


@dataclass(slots=True)
class _PreRoll:
    """The pipeline's state at `t`, and the frames since."""

    t: float
    settings: DetectionSettings
    state: State
    frames: dict[str, Array] = field(default_factory=dict)


class Recorder(Sink):
    """The frame loop only keeps references. If the disk falls behind, the stored event is cut short."""

    def __init__(self, pipeline: Pipeline, open_store: Callable[[DetectionSettings], EventStore | None]) -> None:
        self._pipeline = pipeline
        self._open_store = open_store
        self._pre_rolls: deque[_PreRoll] = deque(maxlen=2)
        self._event_id: str | None = None
        self._recording: EventStore | None = None  # The store, while it has the open event.
        self._store, self._opened_for = open_store(pipeline.settings), _store_settings(pipeline.settings)

    @property
    def problem(self) -> str | None:
        return store.problem if (store := self._store) else None

    def write(self, observation: Observation) -> None:
        if (store := self._store) is None:
            return
        name, image, t = frame_entry(observation.frame), observation.working_image, observation.frame.t
        if self._pre_rolls:
            self._pre_rolls[-1].frames[name] = image
        if self._recording and not store.thread.submit(partial(store.add, name, image), image.nbytes):
            store.thread.submit(partial(store.cut, _BEHIND))
            self._recording = None
        if observation.event_id != self._event_id:
            self._end()
            self._event_id = observation.event_id
            if observation.motion:
                self._begin(store, observation)
        if self._pre_rolls and self._pre_rolls[-1].settings is not self._pipeline.settings:
            self._pre_rolls.clear()  # A stored event has one set of settings.
        latest = self._pre_rolls[-1] if self._pre_rolls else None
        if not latest or t - latest.t >= PRE_ROLL_SECONDS or len(latest.frames) * image.nbytes > MAX_PRE_ROLL_BYTES:
            self._pre_rolls.append(_PreRoll(t, self._pipeline.settings, self._pipeline.state()))

    def interrupt(self, events: Sequence[Event]) -> None:  # noqa: ARG002
        """No frame from before the interruption may lead into a later event."""
        self._end()
        self._pre_rolls.clear()

    def reconfigure(self, settings: DetectionSettings) -> None:
        if (wanted := _store_settings(settings)) != self._opened_for:
            self.close()
            self._pre_rolls.clear()
            self._store, self._opened_for, self._event_id = self._open_store(settings), wanted, None

    def close(self) -> None:
        self._end("the store was closed during it" if self._pipeline.states.motion else None)
        if self._store is not None:
            self._store.thread.wait(CLOSING_SECONDS)

    def _begin(self, store: EventStore, observation: Observation) -> None:
        size, settings = observation.frame.size, self._pipeline.settings
        header = Header(camera=store.camera, size=size, settings=settings, orientation=store.orientation)
        entries = {"header": header.entry()}
        if self._pre_rolls:
            entries |= {f"state/{key}": array for key, array in self._pre_rolls[0].state.items()}
        for pre_roll in self._pre_rolls:
            entries |= pre_roll.frames
        entries[frame_entry(observation.frame)] = observation.working_image
        name = f"{observation.time or datetime.now(UTC):%Y%m%dT%H%M%S%f}Z-{observation.event_id}"
        if store.thread.submit(partial(store.begin, name, entries), sum(array.nbytes for array in entries.values())):
            self._recording = store
        else:
            store.report(f"an event is not stored, since {_BEHIND}")

    def _end(self, cut: str | None = None) -> None:
        if store := self._recording:
            store.thread.submit(partial(store.end, cut))
            self._recording = None


def _store_settings(settings: DetectionSettings) -> object:
    return settings.store_mb, Regions.of(settings)
