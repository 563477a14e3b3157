"""Keeps the last seconds of frames in memory, and hands each event's to the store."""

from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from datetime import datetime, timezone
from functools import partial

import numpy as np

from agent.config import DetectionSettings
from agent.pipeline import Observation, Pipeline
from agent.service.clip import Header, frame_entry
from agent.service.store import EventStore
from algorithms.arrays import Array
from algorithms.background import State

LEAD_IN_SECONDS = 3.0
"""The state is copied this often, and an event is stored from the copy before last."""
MAX_STRETCH_BYTES = 32_000_000
MAX_BACKLOG_BYTES = 128_000_000

_NOT_STORED = {"settings": {"parts_model", "parts_budget"}}  # They name a file of this machine, and start no event.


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
        self._thread = ThreadPoolExecutor(1, thread_name_prefix="store")
        self._backlog: deque[tuple[Future[None], int]] = deque()
        self._backlog_bytes = 0

    @property
    def problem(self) -> str | None:
        """Why events are not being stored whole."""
        return self._store.problem

    def observation(self, observation: Observation) -> None:
        """Call with each observation, before the pipeline takes another frame."""
        name, image, t = frame_entry(observation.frame), observation.working_image, observation.frame.t
        if self._stretches:
            self._stretches[-1].frames[name] = image
        if self._recording and not self._submit(partial(self._store.add, name, image), image.nbytes):
            self._end()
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
        self._end()
        self._thread.shutdown()

    def _begin(self, observation: Observation) -> None:
        header = Header(camera=self._store.camera, size=observation.frame.size, settings=self._pipeline.settings)
        entries: dict[str, Array] = {"header": np.array(header.model_dump_json(exclude=_NOT_STORED))}
        if self._stretches:
            entries |= {f"state/{key}": array for key, array in self._stretches[0].state.items()}
        for stretch in self._stretches:
            entries |= stretch.frames
        entries[frame_entry(observation.frame)] = observation.working_image
        name = f"{observation.time or datetime.now(timezone.utc):%Y%m%dT%H%M%S%f}Z-{observation.event_id}"
        size = sum(array.nbytes for array in entries.values())
        self._recording = self._submit(partial(self._store.begin, name, entries), size)

    def _end(self) -> None:
        if self._recording:
            self._thread.submit(self._store.end)
            self._recording = False

    def _submit(self, write: Callable[[], None], size: int) -> bool:
        while self._backlog and self._backlog[0][0].done():
            written, written_size = self._backlog.popleft()
            self._backlog_bytes -= written_size
            written.result()
        if self._backlog and self._backlog_bytes + size > MAX_BACKLOG_BYTES:
            return False
        self._backlog.append((self._thread.submit(write), size))
        self._backlog_bytes += size
        return True
