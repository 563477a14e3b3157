"""One camera's thread: frames from its input, through its pipeline, to its sinks."""

import logging
import threading
import time
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from agent.config import CameraSettings
from agent.daemon.detectors import PoseFinder
from agent.daemon.preparation import Prepared
from agent.errors import UserError
from agent.messages import Event
from agent.mqtt.publisher import Publisher
from agent.pipeline import Pipeline, Sink
from agent.report import REPORTERS
from agent.report.health import HealthReporter
from agent.report.pictures import PictureReporter, RequestedPictures
from agent.report.stats import StatsReporter
from agent.sources import Frame
from agent.state.checkpoints import shows_same_view
from agent.state.directory import StateDirectory

logger = logging.getLogger(__name__)

STARTING_SECONDS = 3.0
"""A camera may take this long over its first frame before that is a problem."""
STUCK_SECONDS = 10.0

_PAUSE_AFTER_ERROR = 1.0
_ERROR_LISTED_SECONDS = 30.0


class Worker:
    """Other threads read it, or `submit` an action. `apply` and `relearn` are called from such an action."""

    def __init__(self, name: str, prepared: Prepared, publisher: Publisher, state: StateDirectory) -> None:
        assert prepared.input is not None
        self.name = name
        self.plan, self.input = prepared.plan, prepared.input
        self.stopping = threading.Event()
        self.failure: Exception | None = None
        self.has_ended = False
        self.is_online: bool | None = None
        """None until the first frame, or until the source is given up for offline."""
        self.latest: Frame | None = None
        """The latest frame that had all of the camera's bands."""
        self._overrides = state.overrides
        self._settings = state.overrides.camera(name)
        pipeline = self.pipeline = Pipeline(self._settings, name, new_id=lambda: uuid.uuid4().hex)
        pipeline.start_from(prepared.empty_scene)
        pipeline.is_detecting = state.overrides.is_detecting(name)
        self.health = HealthReporter(publisher, name, pipeline)
        self.requests = RequestedPictures(publisher, name, pipeline)
        self._stats = StatsReporter(publisher, name, pipeline)
        self.reporters = [*(each(publisher, name, pipeline) for each in REPORTERS), self.health, self.requests]
        self._checkpoints = state.checkpoints(name, pipeline)
        self._poses = PoseFinder(name, pipeline, prepared.detector)
        # Counts come first, since they give the pipeline the states that are reported.
        self._sinks: list[Sink] = [*state.sinks(name, pipeline), *self.reporters, self._checkpoints, self._poses]
        self._actions: deque[Callable[[], None]] = deque()
        self._began = time.monotonic()
        self._busy_since: float | None = None
        self._layout: tuple[object, ...] | None = None
        self._lacks_bands = False
        self._input_problems: Mapping[str, str] = {}
        self._last_error: tuple[float, str] | None = None
        self._dropped_earlier = 0
        self._last: tuple[float, int, float] | None = None  # The last frame's time and number, and when it came.
        self._offset: tuple[float, int] | None = None  # Added to those of the present input.
        self.thread = threading.Thread(target=self._run, name=f"camera-{name}", daemon=True)
        for sink in self._sinks:
            sink.reconfigure(self._settings)

    def stalled_for(self) -> float:
        """Seconds spent on the present frame. Waiting for a camera does not count."""
        since = self._busy_since
        return 0.0 if since is None else time.monotonic() - since

    def problems(self) -> dict[str, str] | None:
        """Why the camera is not fully watched, by cause. None in the first moments, while that is not known."""
        if self.has_ended:
            return {"error": _describe(self.failure)} if self.failure else {"offline": "its source has ended"}
        pipeline, problems, now = self.pipeline, dict(self._input_problems), time.monotonic()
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
        if failures := [problem for sink in self._sinks if (problem := sink.problem)]:
            problems["storage"] = "; ".join(failures)
        return problems

    def stop(self, *, is_removed: bool = False) -> None:
        """A removed camera sends no last picture, since it may be back under another name with a privacy region."""
        if is_removed:
            self._sinks = [sink for sink in self._sinks if not isinstance(sink, PictureReporter)]
        self.stopping.set()
        self.input.wake()

    def submit(self, action: Callable[[], None]) -> None:
        """Run `action` on the camera's thread between two frames, even while the camera is absent."""
        self._actions.append(action)
        self.input.wake()

    def apply(self, prepared: Prepared | None = None) -> None:
        """Follow the settings in force. Tracks and the open event run on, unless the picture is another."""
        before, self._settings = self._settings, self._overrides.camera(self.name)
        is_detecting = self._overrides.is_detecting(self.name)
        if self.pipeline.is_detecting and not is_detecting:
            self._interrupt(self.pipeline.finish("detection_off"))
        self.pipeline.is_detecting = is_detecting
        if prepared and prepared.detector:
            self._poses.detector = prepared.detector
        self._reconfigure()  # First, so that the end of an event brings no picture from before a new privacy region.
        if is_new_view := not shows_same_view(before, self._settings):
            self.relearn("reload")
        if prepared and prepared.input:
            self.input.close()
            self._dropped_earlier += self.input.dropped
            self.input, self._offset = prepared.input, None
            if is_new_view:
                self.pipeline.start_from(prepared.empty_scene)

    def relearn(self, reason: str = "relearn") -> None:
        self._interrupt(self.pipeline.finish(reason) + self.pipeline.relearn())

    def _run(self) -> None:
        """Work until the source ends, fails or is stopped. Whichever it is, the open event gets its end."""
        try:
            reason = "error"
            try:
                while not self.stopping.is_set() and not self.input.has_ended:
                    self._step(self.input.poll())
                reason = "shutdown" if self.stopping.is_set() else "end_of_source"
            finally:
                self._go_offline(reason)
                self._stats.report(self._dropped_earlier + self.input.dropped)
            self._checkpoints.save()
        except Exception as fault:
            self.failure = fault  # The supervisor reports it as the camera's problem.
            if not isinstance(fault, UserError):
                logger.exception("%s has stopped", self.name)
        finally:
            self.input.close()
            for sink in self._sinks:
                sink.close()
            self.has_ended = True

    def _step(self, frame: Frame | None) -> None:
        self._busy_since = time.monotonic()
        self._input_problems = self.input.problems
        try:
            if frame is not None:
                self._process(self._on_own_clock(frame))
            elif self.is_online is not False and self.input.is_stalled:
                self._go_offline("stalled")
            self._act()  # After the frame, which was read under the old settings.
        except Exception as fault:
            if not self.input.is_live or isinstance(fault, UserError):
                raise
            self._start_afresh(fault)
            self._act()  # A reload must get through even if every frame fails.
        if self._stats.is_due:
            self._stats.report(self._dropped_earlier + self.input.dropped)
        self._busy_since = None

    def _act(self) -> None:
        while self._actions:
            self._actions.popleft()()

    def _on_own_clock(self, frame: Frame) -> Frame:
        """Times and numbers run on when a reload replaces the input."""
        now = time.monotonic()
        if self._offset is None:
            t, index, then = self._last or (frame.t, -1, now)
            self._offset = t + now - then - frame.t, index + 1
        if self._offset[1]:
            frame = replace(frame, t=frame.t + self._offset[0], index=frame.index + self._offset[1])
        self._last = frame.t, frame.index, now
        return frame

    def _process(self, frame: Frame) -> None:
        if is_new := (layout := (frame.size, frame.image.shape[2:], frame.image.dtype)) != self._layout:
            if self._layout is not None:  # What was learned at another size, or on other bands, no longer applies.
                self.relearn("resized")
            self._layout, self._lacks_bands = layout, "sensor_lost" in self._input_problems
            self._reconfigure()
            self._checkpoints.restore(frame)
        self.latest = None if self._lacks_bands else frame
        waited = timedelta(seconds=time.monotonic() - self.input.captured)
        observation = self.pipeline.process(frame, datetime.now(UTC) - waited)
        if is_new or not self.is_online:
            logger.info("%s: watching %dx%d", self.name, *frame.size)
            self.is_online = True
            self.health.status(is_online=True)
        for sink in self._sinks:
            sink.write(observation)
        self._stats.count_frame(self.input.arrived)

    def _reconfigure(self) -> None:
        events = self.pipeline.reconfigure(_without_thermal(self._settings) if self._lacks_bands else self._settings)
        for sink in self._sinks:
            sink.reconfigure(self._settings)
        if events:
            self._interrupt(events)

    def _start_afresh(self, fault: Exception) -> None:
        """A bug that one frame meets must not blind a live camera for good."""
        logger.error("%s: starting afresh after an error: %s", self.name, fault, exc_info=fault)
        self._last_error = time.monotonic(), _describe(fault)
        self.relearn("error")
        self._busy_since = None
        self.stopping.wait(_PAUSE_AFTER_ERROR)

    def _go_offline(self, reason: str) -> None:
        self.is_online = False
        self._interrupt(self.pipeline.finish(reason))
        self.health.status(is_online=False)

    def _interrupt(self, events: Sequence[Event]) -> None:
        for sink in self._sinks:
            sink.interrupt(events)


def _without_thermal(settings: CameraSettings) -> CameraSettings:
    """While a stack lacks the bands of a source that has never come, `thermal` would name the wrong ones."""
    kept = [part for part in settings.model.split(",") if part.partition("=")[0].strip() != "thermal"]
    return settings.model_copy(update={"model": ",".join(kept)})


def _describe(fault: Exception) -> str:
    """Only our own messages are known to hold no password."""
    return str(fault) if isinstance(fault, UserError) else f"a bug ({type(fault).__name__}); see the log"
