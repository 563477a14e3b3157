"""One camera's thread, from its first frame to its last message."""

import logging
import threading
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timezone

from agent.config import CameraSettings, MqttSettings
from agent.daemon.camera import Camera
from agent.daemon.meter import Meter
from agent.daemon.preparation import Prepared
from agent.errors import UserError
from agent.messages import Event, Stats
from agent.mqtt.publisher import Publisher
from agent.mqtt.topics import CameraTopics
from agent.pipeline.blanking import privacy_fingerprint
from agent.report.reporter import CameraReporter
from agent.report.requests import PictureRequests
from agent.sources import Frame
from agent.state.counts import StoredCounts

logger = logging.getLogger(__name__)

STARTING_SECONDS = 3.0
"""A camera may take this long over its first frame before that is a problem."""
STUCK_SECONDS = 10.0

_PAUSE_AFTER_ERROR = 1.0
_ERROR_LISTED_SECONDS = 30.0


class Worker:
    """Passes a camera's frames through its pipeline to the publisher. Other threads read it, or `submit` to it."""

    def __init__(self, camera: Camera, publisher: Publisher, topics: CameraTopics, settings: MqttSettings) -> None:
        self.camera = camera
        self.topics = topics
        self.failure: Exception | None = None
        self.has_ended = False
        self.is_online: bool | None = None
        """None until the first frame, or until the source is given up for offline."""
        self.requests = PictureRequests(publisher.publish, topics, home_assistant=settings.home_assistant)
        self._publisher = publisher
        self._settings = settings
        self._reporter = CameraReporter(publisher.publish, topics, settings)
        self._counts = StoredCounts(publisher, camera.name)
        self._actions: deque[Callable[[], None]] = deque()
        self._began = time.monotonic()
        self._meter = Meter(since=self._began)
        self._frames = 0
        self._busy_since: float | None = None
        self._source_problems: Mapping[str, str] = {}
        self._last_error: tuple[float, str] | None = None
        self._thread = threading.Thread(target=self._run, name=f"camera-{camera.name}", daemon=True)
        camera.pipeline.count_from(self._counts.of(camera.settings.lines))

    @property
    def abandoned_reads(self) -> int:
        """Threads that are still stuck in a read which was given up."""
        return feed.abandoned_reads if (feed := self.camera.feed) else 0

    def stalled_for(self) -> float:
        """Seconds spent on the present frame. Waiting for a camera does not count."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def problems(self) -> dict[str, str] | None:
        """Why the camera is not fully watched, by cause. None in the first moments, while that is not known."""
        if self.has_ended:
            return {"error": _describe(self.failure)} if self.failure else {"offline": "its source has ended"}
        pipeline, problems, now = self.camera.pipeline, dict(self._source_problems), time.monotonic()
        if self.is_online is None and not problems:
            if now - self._began < STARTING_SECONDS:
                return None
            problems["offline"] = "no frame has come yet"
        if self.stalled_for() > STUCK_SECONDS:
            problems["stuck"] = f"one frame has taken over {STUCK_SECONDS:g} s"
        if (error := self._last_error) and now - error[0] < _ERROR_LISTED_SECONDS:
            problems["error"] = error[1]
        if not pipeline.is_detecting:
            problems["paused"] = "a command has switched detection off"
        if pipeline.states.dark:
            problems["dark"] = "the picture is too dark to show anyone without a light"
        if cause := pipeline.states.tamper:
            problems["tamper"] = f"the camera is {cause}"
        if storage := self.camera.storage_problem:
            problems["storage"] = storage
        return problems

    def start(self) -> None:
        self._thread.start()

    def stop(self) -> None:
        self.camera.stop.set()

    def join(self, seconds: float | None = None) -> bool:
        self._thread.join(seconds)
        return not self._thread.is_alive()

    def submit(self, action: Callable[[], None]) -> None:
        """Run `action` on the camera's thread between two frames, even while the camera is absent."""
        self._actions.append(action)
        if feed := self.camera.feed:
            feed.wake()

    def reconfigure(self, settings: CameraSettings, *, is_detecting: bool, prepared: Prepared | None = None) -> None:
        """Call from a submitted action, like the next two."""
        camera = self.camera
        if privacy_fingerprint(settings) != privacy_fingerprint(camera.settings):
            self._reporter.forget_pictures()
        events = camera.finish("detection_off") if camera.pipeline.is_detecting and not is_detecting else []
        camera.pipeline.is_detecting = is_detecting
        events += camera.reconfigure(settings, prepared)
        camera.pipeline.count_from(self._counts.of(settings.lines))
        self._report(events)

    def publish_under(self, topics: CameraTopics, settings: MqttSettings) -> None:
        self.topics, self._settings = topics, settings
        self.requests = PictureRequests(self._publisher.publish, topics, home_assistant=settings.home_assistant)
        self._reporter.reconfigure(topics, settings)
        self._report(())
        if self.is_online is not None:
            self._reporter.status(is_online=self.is_online)

    def relearn(self) -> None:
        self._report(self.camera.relearn())

    def _run(self) -> None:
        """Work until the source ends, fails or is stopped. Whichever it is, the open event gets its end."""
        camera = self.camera
        try:
            reason = "error"
            try:
                self._watch()
                reason = "shutdown" if camera.stop.is_set() else "end_of_source"
            finally:
                self._busy_since = None
                self._go_offline(reason)
                self._report_stats()
            camera.save()
        except Exception as fault:  # noqa: BLE001 - the supervisor reports it
            self.failure = fault
        finally:
            camera.close()
            self.has_ended = True

    def _watch(self) -> None:
        self._report(())
        for frame in self.camera.frames():
            self._busy_since = time.monotonic()
            try:
                self._step(frame, self._busy_since)
            except Exception as fault:
                if self.camera.feed is None or isinstance(fault, UserError):
                    raise
                self._start_afresh(fault)
            self._busy_since = None

    def _start_afresh(self, fault: Exception) -> None:
        """A bug that one frame meets must not blind a live camera for good."""
        logger.error("%s: starting afresh after an error: %s", self.camera.name, fault, exc_info=fault)
        self._last_error = time.monotonic(), _describe(fault)
        self._report(self.camera.relearn("error"))
        self._busy_since = None
        self.camera.stop.wait(_PAUSE_AFTER_ERROR)
        self._act()

    def _step(self, frame: Frame | None, now: float) -> None:
        feed = self.camera.feed
        self._source_problems = self.camera.input.problems
        if frame is not None:
            self._process(frame, feed.arrived if feed else now)
        elif feed and self.is_online is not False and feed.is_stalled:
            self._go_offline("stalled")
        self._act()  # After the frame, which was read under the old settings.
        if now - self._meter.since >= self._settings.stats_interval:
            self._report_stats()

    def _act(self) -> None:
        while self._actions:
            self._actions.popleft()()

    def _process(self, frame: Frame, arrived: float) -> None:
        if (ended := self.camera.fit(frame)) is not None:
            self._report(ended)
        observation = self.camera.process(frame)
        if ended is not None or not self.is_online:
            logger.info("%s: watching %dx%d", self.camera.name, *frame.size)
            self.is_online = True
            self._reporter.status(is_online=True)
        if self._frames == 0:
            arrived = time.monotonic()  # Loading the kernels is start-up, not latency.
            self._meter = Meter(since=arrived)
        self._counts.keep(observation.states.lines)
        self._reporter.observation(observation)
        self.requests.observation(observation)
        self._frames += 1
        self._meter.add(time.monotonic() - arrived)
        self.camera.store(observation)

    def _go_offline(self, reason: str) -> None:
        self.is_online = False
        self._report(self.camera.finish(reason))
        self._reporter.status(is_online=False)

    def _report(self, events: Sequence[Event]) -> None:
        self._reporter.events(events)
        self._counts.keep((states := self.camera.pipeline.states).lines)
        self._reporter.states(states)

    def _report_stats(self) -> None:
        now = time.monotonic()
        meter, self._meter = self._meter, Meter(since=now)
        stats = Stats(
            camera=self.camera.name,
            time=datetime.now(timezone.utc),
            fps=meter.fps(now),
            latency_ms=meter.latency_ms,
            max_latency_ms=meter.max_latency_ms,
            frames=self._frames,
            dropped_frames=self.camera.dropped,
            suppressed=dict(self.camera.pipeline.suppressed),
            outbox=self._publisher.backlog,
            dropped_messages=self._publisher.dropped,
        )
        self._reporter.stats(stats)


def _describe(fault: Exception) -> str:
    """Only our own messages are known to hold no password."""
    return str(fault) if isinstance(fault, UserError) else f"a bug ({type(fault).__name__}); see the log"
