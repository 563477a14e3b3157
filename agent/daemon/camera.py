"""One camera's source, pipeline and stores, kept in step with its settings."""

import math
import threading
import time
import uuid
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime, timedelta, timezone
from pathlib import Path
from typing import TYPE_CHECKING

from agent.config import CameraSettings
from agent.daemon.preparation import Prepared
from agent.errors import UserError
from agent.messages import Event
from agent.pipeline import Observation, Pipeline
from agent.pipeline.blanking import privacy_fingerprint
from agent.sources import Frame
from agent.sources.live.feed import Feed
from agent.sources.playback import Playback
from agent.state.checkpoints import Checkpoints, shows_same_view
from agent.state.events.recorder import Recorder
from agent.state.events.store import open_store

if TYPE_CHECKING:
    from agent.daemon.pose_thread import PoseThread
    from algorithms.parts import PartDetector


class Camera:
    """It needs no broker. Methods that can end an event return its `end`. Call them from one thread."""

    def __init__(self, name: str, settings: CameraSettings, prepared: Prepared, state_dir: Path) -> None:
        self.name = name
        self.settings = settings
        self.stop = threading.Event()
        self.pipeline = Pipeline(settings, name, new_id=lambda: uuid.uuid4().hex)
        self.pipeline.start_from(prepared.empty_scene)
        self.input = self._input_of(prepared)
        self._state_dir = state_dir
        self._checkpoints = Checkpoints(state_dir / "checkpoints", name, settings)
        self._recorder: Recorder | None = None
        self._store_problem: str | None = None
        self._open_store()
        self._detector: PartDetector | None = prepared.detector
        self._pose_thread: PoseThread | None = None
        self._start_poses()
        self._layout: tuple[object, ...] | None = None
        self._is_partial = False
        self._dropped_earlier = 0
        self.latest: Frame | None = None
        """The latest frame that had all of the camera's bands."""

    @property
    def feed(self) -> Feed | None:
        return self.input if isinstance(self.input, Feed) else None

    @property
    def dropped(self) -> int:
        return self._dropped_earlier + self.input.dropped

    @property
    def storage_problem(self) -> str | None:
        recorder = self._recorder
        return self._store_problem or (recorder and recorder.problem) or self._checkpoints.problem

    def frames(self) -> Iterator[Frame | None]:
        """Until the source ends or is stopped. While a live one is silent, None comes a few times a second."""
        last, last_at = None, -math.inf
        while True:
            source, start = self.input, None
            for frame in self._poll(source) if isinstance(source, Feed) else source:
                if frame is None:
                    yield None
                else:
                    if start is None:  # Times and numbers run on when a reload changes the source.
                        start = (last.t + time.monotonic() - last_at - frame.t, last.index + 1) if last else (0.0, 0)
                    last = replace(frame, t=start[0] + frame.t, index=start[1] + frame.index) if start[1] else frame
                    last_at = time.monotonic()
                    yield last
                if self.input is not source:
                    break
            else:
                return

    def fit(self, frame: Frame) -> list[Event] | None:
        """None if the frame has the size and bands of the last. What was learned on others says nothing about it."""
        if (layout := (frame.size, frame.image.shape[2:], frame.image.dtype)) == self._layout:
            return None
        events = [] if self._layout is None else self.relearn("resized")
        self._layout, self._is_partial = layout, "sensor_lost" in self.input.problems
        events += self.pipeline.reconfigure(self._usable(self.settings))
        self._checkpoints.restore(self.pipeline, frame)
        return events

    def process(self, frame: Frame) -> Observation:
        self.latest = None if self._is_partial else frame
        waited = time.monotonic() - feed.captured if (feed := self.feed) else 0.0
        return self.pipeline.process(frame, datetime.now(timezone.utc) - timedelta(seconds=waited))

    def store(self, observation: Observation) -> None:
        if self._recorder is not None:
            self._recorder.observation(observation)
        self._checkpoints.offer(self.pipeline)

    def finish(self, reason: str) -> list[Event]:
        if self._recorder is not None:
            self._recorder.interrupt()
        return self.pipeline.finish(reason)

    def relearn(self, reason: str = "relearn") -> list[Event]:
        return self.finish(reason) + self.pipeline.relearn()

    def reconfigure(self, settings: CameraSettings, prepared: Prepared | None = None) -> list[Event]:
        """Change only what differs. Tracks and the open event run on, unless the picture is another."""
        before, self.settings = self.settings, settings
        is_new_view = not shows_same_view(before, settings)
        events = self.relearn("reload") if is_new_view else []
        events += self.pipeline.reconfigure(self._usable(settings))
        if prepared and prepared.source:
            self.input.close()
            self._dropped_earlier, self.input = self.dropped, self._input_of(prepared)
            if is_new_view:
                self.pipeline.start_from(prepared.empty_scene)
        self._checkpoints.reconfigure(settings)
        if is_new_view or _storage(before) != _storage(settings):
            try:
                self._open_store()
            except UserError as cause:
                self._store_problem = str(cause)
        if (prepared and prepared.detector) or _poses(before) != _poses(settings):
            self._detector = ((prepared and prepared.detector) or self._detector) if settings.parts_model else None
            self._start_poses()
        return events

    def save(self) -> None:
        self._checkpoints.save(self.pipeline)

    def close(self) -> None:
        if self._pose_thread is not None:
            self._pose_thread.close()
        self.input.close()
        if self._recorder is not None:
            self._recorder.close()

    def _poll(self, feed: Feed) -> Iterator[Frame | None]:
        while not self.stop.is_set() and not feed.has_ended:
            yield feed.poll()

    def _input_of(self, prepared: Prepared) -> Feed | Playback:
        assert prepared.source is not None
        source = prepared.source
        return source if isinstance(source, Feed) else Playback(source, self.stop, prepared.reopen)

    def _usable(self, settings: CameraSettings) -> CameraSettings:
        """While a stack lacks the bands of a source that has never come, `thermal` would name the wrong ones."""
        if not self._is_partial:
            return settings
        kept = [part for part in settings.model.split(",") if part.partition("=")[0].strip() != "thermal"]
        return settings.model_copy(update={"model": ",".join(kept)})

    def _open_store(self) -> None:
        if self._recorder is not None:
            self._recorder.close()
        self._recorder = self._store_problem = None
        if store := open_store(self._state_dir, self.name, self.settings):
            self._recorder = Recorder(self.pipeline, store)

    def _start_poses(self) -> None:
        if self._pose_thread is not None:
            self._pose_thread.close()
        self._pose_thread = None
        if self._detector is not None:
            from agent.daemon.pose_thread import PoseThread

            self._pose_thread = PoseThread(self._detector, self.name, self.settings.parts_budget)
        self.pipeline.find_poses_with(self._pose_thread)


def _storage(settings: CameraSettings) -> object:
    return settings.store_mb, privacy_fingerprint(settings)


def _poses(settings: CameraSettings) -> object:
    return bool(settings.parts_model), settings.parts_budget
