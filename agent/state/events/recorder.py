"""Keeps the last seconds of frames in memory, and hands each event's to the store."""

from collections import deque
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import partial

from agent.config import DetectionSettings
from agent.pipeline import Observation, Pipeline
from agent.state.events.store import EventStore
from agent.state.events.stored_event import Header, frame_entry
from algorithms.arrays import Array
from algorithms.background import State

LEAD_IN_SECONDS = 3.0
"""The state is copied this often, and an event is stored from the copy before last."""
MAX_STRETCH_BYTES = 32_000_000
CLOSING_SECONDS = 0.25
"""How long `close` waits. The store's thread writes the rest by itself."""

_BEHIND = "the disk fell behind"


@dataclass(slots=True)
class _Stretch:
    """The pipeline's state at `t`, and the frames since."""

    t: float
    settings: DetectionSettings
    state: State
    frames: dict[str, Array] = field(default_factory=dict)


class Recorder:
    """The frame loop only keeps references. If the disk falls behind, the stored event is cut short."""

    def __init__(self, pipeline: Pipeline, store: EventStore) -> None:
        self._pipeline = pipeline
        self._store = store
        self._stretches: deque[_Stretch] = deque(maxlen=2)
        self._event_id: str | None = None
        self._recording = False

    @property
    def problem(self) -> str | None:
        """Why events are not being stored whole."""
        return self._store.problem

    def observation(self, observation: Observation) -> None:
        """Call with each observation, before the pipeline takes another frame."""
        name, image, t = frame_entry(observation.frame), observation.working_image, observation.frame.t
        if self._stretches:
            self._stretches[-1].frames[name] = image
        if self._recording and not self._store.thread.submit(partial(self._store.add, name, image), image.nbytes):
            self._store.thread.submit(partial(self._store.cut, _BEHIND))
            self._recording = False
        if observation.event_id != self._event_id:
            self._end()
            self._event_id = observation.event_id
            if observation.motion:
                self._begin(observation)
        if self._stretches and self._stretches[-1].settings is not self._pipeline.settings:
            self._stretches.clear()  # A stored event has one set of settings.
        latest = self._stretches[-1] if self._stretches else None
        if latest is None or t - latest.t >= LEAD_IN_SECONDS or len(latest.frames) * image.nbytes > MAX_STRETCH_BYTES:
            self._stretches.append(_Stretch(t, self._pipeline.settings, self._pipeline.state()))

    def interrupt(self) -> None:
        """Frames have stopped or changed their layout, so none from before may lead into a later event."""
        self._end()
        self._stretches.clear()

    def close(self) -> None:
        self._end("the store was closed during it" if self._pipeline.states.motion else None)
        self._store.thread.wait(CLOSING_SECONDS)

    def _begin(self, observation: Observation) -> None:
        store, settings = self._store, self._pipeline.settings
        header = Header(
            camera=store.camera, size=observation.frame.size, settings=settings, orientation=store.orientation
        )
        entries = {"header": header.entry()}
        if self._stretches:
            entries |= {f"state/{key}": array for key, array in self._stretches[0].state.items()}
        for stretch in self._stretches:
            entries |= stretch.frames
        entries[frame_entry(observation.frame)] = observation.working_image
        name = f"{observation.time or datetime.now(timezone.utc):%Y%m%dT%H%M%S%f}Z-{observation.event_id}"
        size = sum(array.nbytes for array in entries.values())
        self._recording = store.thread.submit(partial(store.begin, name, entries), size)
        if not self._recording:
            store.report(f"an event is not stored, since {_BEHIND}")

    def _end(self, cut: str | None = None) -> None:
        if self._recording:
            self._store.thread.submit(partial(self._store.end, cut))
            self._recording = False
