"""The one pipeline behind `run`, `replay` and `evaluate`."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING, cast

from agent.config import DetectionSettings, revise
from agent.errors import UserError
from agent.messages import Event, TrackPose
from agent.models import build_model
from agent.pipeline.admission import Admission
from agent.pipeline.blanking import Blanking
from agent.pipeline.events import EventTimer, News, Transition
from agent.pipeline.lines import Lines
from agent.pipeline.observation import Observation, States
from agent.pipeline.scaling import fit_within, in_layout_of, shrink
from agent.pipeline.zones import Zones
from agent.sources import Frame, Size
from algorithms.arrays import Array, Mask
from algorithms.background import BackgroundModel, Segmenter, State
from algorithms.objects.tracking import Track, Tracker
from algorithms.tamper import TamperDetector

if TYPE_CHECKING:
    from agent.pipeline.poses import Poses, PoseSearch

SETTLING_SECONDS = 10.0
"""A camera that was turned or blurred stays tampered with, but after this long it reports what it still sees."""

_SIGHTLESS = ("covered", "blinded")
_NO_SIZE = (1, 1)


class Pipeline:
    """One camera's frames in, observations out. The same frames always give the same observations.

    `new_id` names events, which are otherwise counted from 1. `model` stands in for the one that the settings name.
    Call every method from one thread.
    """

    def __init__(
        self,
        settings: DetectionSettings,
        camera: str = "camera",
        *,
        new_id: Callable[[], str] | None = None,
        model: Segmenter | None = None,
        new_tracker: Callable[[Size, float, float, float], Tracker] = Tracker,
    ) -> None:
        self.settings = settings
        self.is_detecting = True
        """While false, it still learns and notices tampering, but finds no object. `finish` before clearing it."""
        self._new_tracker = new_tracker
        self._camera = camera
        self._model = build_model(settings.model) if model is None else model
        self._configure_model()
        counter = itertools.count(1)
        self._new_id = new_id or (lambda: str(next(counter)))
        self._timer = EventTimer(settings.off_delay, settings.max_duration, self._new_id)
        self._admission, self._zones, self._lines = Admission(), Zones(), Lines()
        self._tamper = TamperDetector() if settings.tamper else None
        self._tamper_cause: str | None = None
        self._tamper_began = 0.0
        self._source_size: Size | None = None
        self._size = _NO_SIZE
        self._tracker: Tracker | None = None
        self._tracks: Sequence[Track] = ()
        self._suppressed_earlier: Counter[str] = Counter()
        self._latest: Observation | None = None
        self._empty_scene: Frame | None = None
        self._poses: Poses | None = None
        self._lay_out_places()

    @property
    def suppressed(self) -> Mapping[str, int]:
        """How often something in the mask became no object, by cause."""
        by_tracker = Counter() if self._tracker is None else self._tracker.suppressed
        return self._suppressed_earlier + by_tracker + self._admission.suppressed

    def working_size(self, width: int, height: int) -> Size:
        """The size at which the model sees such frames. A source that can scale while decoding should ask."""
        limit = self.settings.max_pixels
        return (width, height) if limit == "native" else fit_within((width, height), limit)

    def start_from(self, empty_scene: Frame | None) -> None:
        """Have the model start from this picture, if any. Call before the first frame; a restored state replaces it."""
        if empty_scene is not None and not hasattr(self._model, "start_from"):
            raise UserError(f"model '{self.settings.model}' has no start_from method, so it takes no background")
        self._empty_scene = empty_scene

    def find_poses_with(self, search: "PoseSearch") -> None:
        """Add poses to the objects and events. The settings alone do not, since a pipeline reads no file."""
        from agent.pipeline.poses import Poses

        self._poses = Poses(search)

    def process(self, frame: Frame, time: datetime | None = None) -> Observation:
        """Take the next frame. `time` only labels the messages: durations come from `frame.t`."""
        tracker = self._tracker if frame.size == self._source_size and self._tracker else self._fit(frame.size)
        t = frame.t
        frame, image = self._blanking.conceal(frame, shrink(frame.image, self._size))
        if self._poses is not None:
            frame = self._poses.shareable(frame)
        if self._empty_scene is not None:
            self._teach(self._empty_scene, frame)
        mask = self._blanking.clear(self._model.apply(image, t))
        diagnostics = getattr(self._model, "diagnostics", None)
        transitions: list[Transition] = []
        # Unusable frames count here, since a covered lens gives nothing else.
        if self._tamper is not None and (cause := self._tamper.update(t, image)) != self._tamper_cause:
            transitions += self._tamper_changed(t, cause)
        confirmed = tracker.update(t, image, mask, diagnostics)
        if self.is_detecting and not getattr(diagnostics, "unusable", False):
            transitions += self._follow(frame, mask, confirmed)
        if transitions:
            self._refresh_states()
        stays, event_id = self._zones.stays, self._timer.open_id
        poses = {} if self._poses is None else self._poses.latest
        self._latest = Observation(
            self._camera, frame, time, image, mask, self._tracks, stays, self.states, event_id, transitions, poses
        )
        return self._latest

    def finish(self, reason: str) -> list[Event]:
        """End the open event, on the last frame seen, because frames have stopped. More may follow later."""
        transitions = self._drop_tracks(reason)
        return replace(self._latest, event_id=None, transitions=transitions).events if self._latest else []

    def adjust(self, *, sensitivity: object = None, zones: object = None, lines: object = None) -> None:
        """Replace these settings between two frames. A bad value raises a `UserError`, and changes nothing."""
        given = {"sensitivity": sensitivity, "zones": zones, "lines": lines}
        changes = {key: value for key, value in given.items() if value is not None}
        self.settings = revise(self.settings, changes, "the new settings")
        if sensitivity is not None:
            self._pass_to_model("sensitivity")
            if self._tracker is not None:
                self._tracker.sensitivity = self.settings.sensitivity
        if zones is not None or lines is not None:
            self._lay_out_places()

    def relearn(self) -> list[Event]:
        """Start again with a new model, and take the present view as the right one. Ends the open event."""
        self._model = build_model(self.settings.model)
        self._configure_model()
        if self._tamper is not None:
            self._tamper.reset()
        self._tamper_cause = None
        return self.finish("relearn")

    def state(self) -> State:
        """A copy of what the parts have learned, after at least one frame. A user's model adds nothing to it."""
        parts = {"model": self._model, "tamper": self._tamper, "tracker": self._tracker}
        states = {name: part.state() for name, part in parts.items() if part is not None and hasattr(part, "state")}
        return {f"{name}.{key}": array for name, state in states.items() for key, array in state.items()}

    def restore(self, state: Mapping[str, Array], source_size: Size) -> None:
        """Carry on from a `state()`, before the first frame. Raises a ValueError if it does not fit."""
        parts = {"tamper": self._tamper, "tracker": self._fit(source_size), "model": self._model}
        for name, part in parts.items():
            own = {key.partition(".")[2]: array for key, array in state.items() if key.startswith(f"{name}.")}
            if own and part is not None and hasattr(part, "restore"):
                part.restore(own)
        self._empty_scene = None

    def _teach(self, empty_scene: Frame, first: Frame) -> None:
        self._empty_scene = None
        _, image = self._blanking.conceal(empty_scene, shrink(in_layout_of(first, empty_scene), self._size))
        cast(BackgroundModel, self._model).start_from(image)

    def _fit(self, source_size: Size) -> Tracker:
        settings = self.settings
        self._forget_tracks()
        earlier = self._tracker
        self._source_size, self._size = source_size, self.working_size(*source_size)
        self._max_area = settings.max_area * self._size[0] * self._size[1]
        self._blanking = Blanking(settings, self._size)
        self._tracker = self._new_tracker(self._size, settings.min_duration, settings.min_area, settings.sensitivity)
        if earlier is not None:
            self._suppressed_earlier += earlier.suppressed
            self._tracker.last_id = earlier.last_id
        self._lay_out_places()
        return self._tracker

    def _lay_out_places(self) -> None:
        self._zones.lay_out(self.settings.zones, self._size)
        self._lines.lay_out(self.settings.lines, self._size)
        self._reported: tuple[object, object] = (None, None)
        self._refresh_states()

    def _configure_model(self) -> None:
        for name in ("sensitivity", "hold"):
            if _is_set(self.settings, name):
                self._pass_to_model(name)

    def _pass_to_model(self, name: str) -> None:
        if hasattr(self._model, name):
            setattr(self._model, name, getattr(self.settings, name))

    def _follow(self, frame: Frame, mask: Mask, confirmed: Sequence[Track]) -> list[Transition]:
        t = frame.t
        tracks = self._tracks = self._admit(confirmed, tampering=bool(confirmed) and self._is_tampering(t))
        self._zones.step(t, tracks)
        crossings = self._lines.step(t, tracks)
        news, present = None, (self._admission.ids, self._zones.stays)
        if crossings or present != self._reported:
            self._reported = present
            self._refresh_states()
            news = News([name for name, occupied in self.states.zones.items() if occupied], crossings)
        poses: Sequence[TrackPose] = () if self._poses is None else self._poses.step(frame, mask, tracks)
        return self._timer.step(t, tracks, news, poses)

    def _admit(self, confirmed: Sequence[Track], *, tampering: bool) -> Sequence[Track]:
        before = self._admission.ids
        tracks = self._admission.step(confirmed, self._max_area, tampering=tampering)
        if self._admission.ids is not before:
            for gone in before - self._admission.ids:
                self._zones.forget(gone)
                self._lines.forget(gone)
        return tracks

    def _is_tampering(self, t: float) -> bool:
        if self._tamper_cause is None:
            return self._tamper is not None and self._tamper.suspicious
        return self._tamper_cause in _SIGHTLESS or t - self._tamper_began < SETTLING_SECONDS

    def _tamper_changed(self, t: float, cause: str | None) -> list[Transition]:
        is_new = self._tamper_cause is None
        self._tamper_cause, self._tamper_began = cause, t
        transitions = self._drop_tracks("tamper")
        return [*transitions, Transition("tamper", self._new_id(), reason=cause)] if is_new else transitions

    def _drop_tracks(self, reason: str) -> list[Transition]:
        self._forget_tracks()
        if self._tracker is not None:
            self._tracker.reset()
        transitions = self._timer.close(reason)
        self._refresh_states()
        return transitions

    def _forget_tracks(self) -> None:
        if self._tracker is not None:
            self._tracks = self._admit((), tampering=False)
        if self._poses is not None:
            self._poses.forget()
        self._reported = (None, None)

    def _refresh_states(self) -> None:
        occupied = {name for stay in self._zones.stays.values() for name in stay}
        zones = {name: name in occupied for name in self.settings.zones}
        self.states = States(self._timer.open_id is not None, self._tamper_cause, zones, self._lines.counts)


def _is_set(settings: DetectionSettings, name: str) -> bool:
    """A setting at its default must not override a parameter that was given with the model."""
    return bool(getattr(settings, name) != DetectionSettings.model_fields[name].default)
