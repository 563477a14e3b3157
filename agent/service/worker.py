"""One camera's life, from its first frame to its last message."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable
from datetime import datetime, timezone
from pathlib import Path

from agent.config import CameraSettings, MqttSettings
from agent.messages import Stats
from agent.mqtt.publisher import Publisher
from agent.mqtt.reporter import CameraReporter
from agent.mqtt.topics import CameraTopics
from agent.pipeline import Pipeline
from agent.service.checkpoints import Checkpoints
from agent.service.meter import Meter
from agent.service.playback import Playback
from agent.service.recorder import Recorder
from agent.service.store import open_store
from agent.sources import Frame, Source, WorkingSize, open_source

logger = logging.getLogger(__name__)

SourceOpener = Callable[[CameraSettings, WorkingSize], Source]


def open_camera(settings: CameraSettings, working_size: WorkingSize) -> Source:
    return open_source(settings.source, fps=settings.fps, working_size=working_size)


class Camera:
    """A source and its pipeline. Building one reports a wrong model or source, and needs no broker."""

    def __init__(
        self, name: str, settings: CameraSettings, stop: threading.Event, opener: SourceOpener, state_dir: Path | None
    ) -> None:
        self.name = name
        self.stop = stop
        self.pipeline = Pipeline(settings, name, new_id=lambda: uuid.uuid4().hex)
        store = open_store(state_dir, name, settings)
        self.recorder = None if store is None else Recorder(self.pipeline, store)
        self.playback = Playback(lambda: opener(settings, self.pipeline.working_size), stop, loop=settings.loop)

    def close(self) -> None:
        self.playback.close()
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
        self._checkpoints = checkpoints
        self._actions: deque[Callable[[Pipeline], None]] = deque()
        self._busy_since: float | None = None
        self.abandoned_reads = 0
        self._camera = camera
        self._publisher = publisher
        self._reporter = CameraReporter(publisher.publish, topics, settings.mask_interval)
        self._stats_interval = settings.stats_interval
        self._meter = Meter(since=time.monotonic())
        self._frames = 0

    def stalled_for(self) -> float:
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def submit(self, action: Callable[[Pipeline], None]) -> None:
        self._actions.append(action)

    def run(self) -> None:
        """Work until the source ends, fails or is stopped. Whichever it is, the open event gets its end."""
        self._reporter.states(self._camera.pipeline.states)
        reason = "error"
        try:
            for frame in self._camera.playback:
                self._busy_since = time.monotonic()
                while self._actions:
                    self._actions.popleft()(self._camera.pipeline)
                if self._checkpoints and not self._frames:
                    self._checkpoints.restore(self._camera.pipeline, frame)
                self._process(frame)
                if self._checkpoints:
                    self._checkpoints.offer(self._camera.pipeline)
                self._busy_since = None
            if self._checkpoints:
                self._checkpoints.save(self._camera.pipeline)
            reason = "shutdown" if self._camera.stop.is_set() else "end_of_source"
        finally:
            self._reporter.events(self._camera.pipeline.finish(reason))
            self._reporter.states(self._camera.pipeline.states)
            self._report_stats()
            self._reporter.offline()

    def _process(self, frame: Frame) -> None:
        arrived = time.monotonic()
        observation = self._camera.pipeline.process(frame, datetime.now(timezone.utc))
        if self._frames == 0:
            logger.info("%s: watching %dx%d", self._camera.name, *frame.size)
            self._reporter.online()
            arrived = time.monotonic()  # Loading the kernels is start-up, not latency.
            self._meter = Meter(since=arrived)
        self._reporter.observation(observation)
        if self._camera.recorder is not None:
            self._camera.recorder.observation(observation)
        self._frames += 1
        now = time.monotonic()
        self._meter.add(now - arrived)
        if now - self._meter.since >= self._stats_interval:
            self._report_stats()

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
            dropped_frames=self._camera.playback.dropped,
            suppressed=dict(self._camera.pipeline.suppressed),
            outbox=self._publisher.backlog,
            dropped_messages=self._publisher.dropped,
        )
        self._reporter.stats(stats)
