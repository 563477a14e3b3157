"""One camera's life, from its first frame to its last message."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Iterator
from datetime import datetime, timezone
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from agent.config import CameraSettings, MqttSettings
from agent.errors import UserError
from agent.messages import Stats
from agent.mqtt.publisher import Publisher
from agent.mqtt.reporter import CameraReporter
from agent.mqtt.requests import PictureRequests
from agent.mqtt.topics import CameraTopics
from agent.pipeline import Pipeline
from agent.service.checkpoints import Checkpoints
from agent.service.meter import Meter
from agent.service.playback import Playback
from agent.service.recorder import Recorder
from agent.service.store import open_store
from agent.sources import Frame, Source, WorkingSize
from agent.sources.empty_scene import read_empty_scene
from agent.sources.live.feed import Feed
from algorithms.background import ModelError

if TYPE_CHECKING:
    from agent.service.pose_thread import PoseThread
    from algorithms.parts import PartDetector

logger = logging.getLogger(__name__)

_PAUSE_AFTER_ERROR = 1.0

SourceOpener = Callable[[CameraSettings, WorkingSize], Source]


class Camera:
    """A source and its pipeline. Building one reports a wrong model or source, and needs no broker."""

    def __init__(
        self, name: str, settings: CameraSettings, stop: threading.Event, opener: SourceOpener, state_dir: Path
    ) -> None:
        self.name = name
        self.stop = stop
        self._pose_thread: PoseThread | None = None
        self.pipeline = Pipeline(settings, name, new_id=lambda: uuid.uuid4().hex)
        self.pipeline.start_from(read_empty_scene(settings, self.pipeline.working_size))
        store = open_store(state_dir, name, settings)
        self.recorder = None if store is None else Recorder(self.pipeline, store)
        open_source = partial(opener, settings, self.pipeline.working_size)
        source = open_source()
        self.input = (
            source if isinstance(source, Feed) else Playback(source, stop, open_source if settings.loop else None)
        )

    def find_poses_with(self, detector: "PartDetector") -> None:
        from agent.service.pose_thread import PoseThread

        self._pose_thread = PoseThread(detector, self.name, self.pipeline.settings.parts_budget)
        self.pipeline.find_poses_with(self._pose_thread)

    def frames(self) -> Iterator[Frame | None]:
        """Until the source ends or is stopped. While a live one is silent, None comes a few times a second."""
        if isinstance(self.input, Feed):
            while not self.stop.is_set() and not self.input.has_ended:
                yield self.input.poll()
        else:
            yield from self.input

    def close(self) -> None:
        if self._pose_thread is not None:
            self._pose_thread.close()
        self.input.close()
        if self.recorder is not None:
            self.recorder.close()


class Worker:
    """Passes a camera's frames through its pipeline to the publisher."""

    def __init__(
        self,
        camera: Camera,
        publisher: Publisher,
        topics: CameraTopics,
        settings: MqttSettings,
        *,
        checkpoints: Checkpoints | None = None,
    ) -> None:
        self._camera = camera
        self._feed = camera.input if isinstance(camera.input, Feed) else None
        self._publisher = publisher
        self._checkpoints = checkpoints
        self._reporter = CameraReporter(
            publisher.publish,
            topics,
            settings.mask_interval,
            events_only=settings.events_only,
            home_assistant=settings.home_assistant,
        )
        self.requests = PictureRequests(publisher.publish, topics, home_assistant=settings.home_assistant)
        self._stats_interval = settings.stats_interval
        self._actions: deque[Callable[[Pipeline], None]] = deque()
        self._meter = Meter(since=time.monotonic())
        self._frames = 0
        self._layout: tuple[object, ...] | None = None
        self._is_online: bool | None = None
        self._absent: list[str] = []
        self._busy_since: float | None = None

    @property
    def abandoned_reads(self) -> int:
        """Threads that are still stuck in a read which was given up."""
        return self._feed.abandoned_reads if self._feed else 0

    @property
    def is_offline(self) -> bool:
        return self._is_online is False

    def stalled_for(self) -> float:
        """Seconds spent on the present frame. Waiting for a camera does not count."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def submit(self, action: Callable[[Pipeline], None]) -> None:
        """Run `action` on the camera's thread between two frames, even while the camera is absent."""
        self._actions.append(action)
        if self._feed:
            self._feed.wake()

    def run(self) -> None:
        """Work until the source ends, fails or is stopped. Whichever it is, the open event gets its end."""
        self._reporter.states(self._camera.pipeline.states)
        reason = "error"
        try:
            for frame in self._camera.frames():
                self._busy_since = time.monotonic()
                try:
                    self._step(frame, self._busy_since)
                except Exception as fault:
                    if self._feed is None or isinstance(fault, UserError | ModelError):
                        raise
                    self._start_afresh(fault)
                self._busy_since = None
            reason = "shutdown" if self._camera.stop.is_set() else "end_of_source"
        finally:
            self._busy_since = None
            self.end_event(reason)
            self._report_stats()
            self._reporter.offline()
        if self._checkpoints:
            self._checkpoints.save(self._camera.pipeline)

    def _start_afresh(self, fault: Exception) -> None:
        """A bug that one frame meets must not blind a live camera for good."""
        logger.error("%s: starting afresh after an error: %s", self._camera.name, fault, exc_info=fault)
        self.end_event("error")
        self._camera.pipeline.relearn()
        self._busy_since = None
        self._camera.stop.wait(_PAUSE_AFTER_ERROR)

    def _step(self, frame: Frame | None, now: float) -> None:
        while self._actions:
            self._act(self._actions.popleft())
        if self._feed and (absent := self._feed.absent) != self._absent:
            self._note_absence(absent, is_stalled=self._feed.is_stalled)
        if frame is not None:
            self._process(frame, self._feed.arrived if self._feed else now)
        if now - self._meter.since >= self._stats_interval:
            self._report_stats()

    def _act(self, action: Callable[[Pipeline], None]) -> None:
        try:
            action(self._camera.pipeline)
        except UserError as cause:
            logger.warning("%s: %s", self._camera.name, cause)
        self._reporter.states(self._camera.pipeline.states)

    def _note_absence(self, absent: list[str], *, is_stalled: bool) -> None:
        if absent:
            logger.warning("%s: no frames from %s", self._camera.name, ", ".join(absent))
        self._absent = absent
        if is_stalled and self._is_online is not False:
            self._is_online = False
            self.end_event("stalled")
            self._reporter.offline()

    def _process(self, frame: Frame, arrived: float) -> None:
        pipeline = self._camera.pipeline
        if is_new := (layout := (frame.size, frame.image.shape[2:], frame.image.dtype)) != self._layout:
            self._change_layout(frame)
            self._layout = layout
        observation = pipeline.process(frame, datetime.now(timezone.utc))
        if is_new or not self._is_online:
            logger.info("%s: watching %dx%d", self._camera.name, *frame.size)
        if not self._is_online:
            self._is_online = True
            self._reporter.online()
        if self._frames == 0:
            arrived = time.monotonic()  # Loading the kernels is start-up, not latency.
            self._meter = Meter(since=arrived)
        self._reporter.observation(observation)
        self.requests.observation(observation)
        self._frames += 1
        self._meter.add(time.monotonic() - arrived)
        if self._camera.recorder is not None:
            self._camera.recorder.observation(observation)
        if self._checkpoints:
            self._checkpoints.offer(pipeline)

    def _change_layout(self, frame: Frame) -> None:
        """What was learned at one size, or on other bands, says nothing about the next."""
        if self._layout is not None:
            self.end_event("resized")
            self._camera.pipeline.relearn()
        if self._checkpoints:
            self._checkpoints.restore(self._camera.pipeline, frame)

    def end_event(self, reason: str) -> None:
        """Call from the camera's thread, as a submitted action does."""
        self._reporter.events(self._camera.pipeline.finish(reason))
        self._reporter.states(self._camera.pipeline.states)
        if self._camera.recorder is not None:
            self._camera.recorder.interrupt()

    def _report_stats(self) -> None:
        now = time.monotonic()
        meter, self._meter = self._meter, Meter(since=now)
        stats = Stats(
            camera=self._camera.name,
            time=datetime.now(timezone.utc),
            fps=meter.fps(now),
            latency_ms=meter.latency_ms,
            max_latency_ms=meter.max_latency_ms,
            frames=self._frames,
            dropped_frames=self._camera.input.dropped,
            suppressed=dict(self._camera.pipeline.suppressed),
            outbox=self._publisher.backlog,
            dropped_messages=self._publisher.dropped,
        )
        self._reporter.stats(stats)
