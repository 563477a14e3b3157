"""The one pipeline behind `run`, `replay` and `evaluate`."""

import itertools
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from datetime import datetime
from typing import TYPE_CHECKING

from agent.config import DetectionSettings, revise
from agent.messages import Event, LineCounts, TrackPose
from agent.pipeline.admission import Admission
from agent.pipeline.blanking import Blanking
from agent.pipeline.events import Changes, EventTimer, Transition
from agent.pipeline.lines import Lines
from agent.pipeline.models import ModelAdapter, build_model
from agent.pipeline.observation import Observation, States
from agent.pipeline.scaling import in_layout_of, shrink, working_size
from agent.pipeline.zones import Zones
from agent.sources import Frame, Size
from algorithms.arrays import Array, Image, Mask
from algorithms.background import Diagnostics, Segmenter, State
from algorithms.darkness import Beams
from algorithms.objects.tracking import Track, Tracker
from algorithms.tamper import TamperDetector

if TYPE_CHECKING:
    from agent.pipeline.poses import Poses, PoseSearch

_NO_SIZE = (1, 1)
_RELIT = 0.01  # Above this illumination correction, the model may have absorbed a torch's beam as a change of light.


class Pipeline:
    """One camera's frames in, observations out. The same frames always give the same observations.

    `new_id` names events, which are otherwise counted from 1. `model` stands in for the one that the settings name,
    and its own `sensitivity` and `hold` become the settings where those are left out.
    Call every method from one thread.
    """

    def __init__(
        self,
        settings: DetectionSettings,
        camera: str = "camera",
        *,
        new_id: Callable[[], str] | None = None,
        model: Segmenter | ModelAdapter | None = None,
        new_tracker: Callable[[Size, float, float, float], Tracker] = Tracker,
    ) -> None:
        chosen = build_model(settings.model) if model is None else model
        self._model = chosen if isinstance(chosen, ModelAdapter) else ModelAdapter(chosen)
        self._is_model_given = model is not None
        self.settings = settings if model is None else _with_models_defaults(settings, self._model)
        """What is in force. Change it through `reconfigure`."""
        self.is_detecting = True
        """While false, it still learns and notices tampering, but finds no object. `finish` before clearing it."""
        self._new_tracker = new_tracker
        self._camera = camera
        counter = itertools.count(1)
        self._new_id = new_id or (lambda: str(next(counter)))
        self._timer = EventTimer(settings.off_delay, settings.max_duration, self._new_id)
        self._admission, self._zones, self._lines = Admission(), Zones(), Lines()
        self._tamper = TamperDetector()
        self._tamper_cause: str | None = None
        self._beams: Beams | None = None
        self._source_size: Size | None = None
        self._size = _NO_SIZE
        self._tracker: Tracker | None = None
        self._tracks: Sequence[Track] = ()
        self._suppressed_earlier: Counter[str] = Counter()
        self._latest: Observation | None = None
        self._empty_scene: Frame | None = None
        self._poses: Poses | None = None
        self._apply_settings()
        self._lay_out_places()

    @property
    def suppressed(self) -> Mapping[str, int]:
        """How often something in the mask became no object, by cause."""
        by_tracker = Counter() if self._tracker is None else self._tracker.suppressed
        return self._suppressed_earlier + by_tracker + self._admission.suppressed

    def working_size(self, width: int, height: int) -> Size:
        """The size at which the model sees such frames. A source that can scale while decoding should ask."""
        return working_size(self.settings, width, height)

    def start_from(self, empty_scene: Frame | None) -> None:
        """Have the model start from this picture, if any. Call before the first frame; a restored state replaces it."""
        if empty_scene is not None:
            self._model.require_start_from(self.settings.model)
        self._empty_scene = empty_scene

    def find_poses_with(self, search: PoseSearch | None) -> None:
        """Add poses to the objects and events, or stop. The settings alone do not, since a pipeline reads no file."""
        self._poses = None
        if search is not None:
            from agent.pipeline.poses import Poses

            self._poses = Poses(search)

    def process(self, frame: Frame, time: datetime | None = None) -> Observation:
        """Take the next frame. `time` only labels the messages: durations come from `frame.t`."""
        tracker = self._tracker if frame.size == self._source_size and self._tracker else self._set_up_for(frame.size)
        t = frame.t
        frame, image = self._blanking.conceal(frame, shrink(frame.image, self._size))
        if self._poses is not None:
            frame = self._poses.shareable(frame)
        if self._empty_scene is not None:
            self._start_model(self._empty_scene, frame)
        mask, diagnostics = self._segment(t, image)
        # Unusable frames count here, since a covered lens gives nothing else.
        transitions = self._check_tamper(t, image)
        confirmed = tracker.update(t, image, mask, diagnostics)
        # The tracker decides when an object is absorbed, since the model cannot tell that someone still stirs.
        self._model.protect(mask, [track.corners for track in confirmed if track.state != "parked"])
        if self.is_detecting and not (diagnostics and diagnostics.unusable):
            transitions += self._step_events(frame, mask, confirmed)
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
        revised = revise(self.settings, changes, "the new settings")
        self.reconfigure(self.settings.model_copy(update={key: getattr(revised, key) for key in changes}))

    def reconfigure(self, settings: DetectionSettings) -> list[Event]:
        """Apply what differs, between two frames. Tracks, dwell times, counts and the open event run on.

        Only another model, working size or privacy region starts the model again, and gives the end of the open event.
        A model that cannot be built raises, and changes nothing.
        """
        old = self.settings
        if self._is_model_given and settings.model == old.model:
            settings = _with_models_defaults(settings, self._model)
        is_other_model = settings.model != old.model
        is_resized = self._source_size is not None and working_size(settings, *self._source_size) != self._size
        is_other_view = is_resized or set(settings.privacy.values()) != set(old.privacy.values())
        events = []
        if is_other_model or is_other_view:
            self._renew_model(settings)
            if is_other_view:
                self._tamper.reset()
                # Neither the event's end nor anything later may show what is now private.
                self._latest = self._latest and self._latest.emptied()
            events, self._latest = self.finish("relearn"), None
        self.settings = settings
        if settings.tamper != old.tamper:
            self._tamper.reset()
        if self._tamper_cause is not None and self._tamper.cause is None:
            self._tamper_cause = None
            self._refresh_states()
        self._apply_settings()
        if self._source_size is not None and is_other_view:
            self._set_up_for(self._source_size)
        elif self._source_size is not None and settings.ignore != old.ignore:
            self._blanking = Blanking(settings, self._size)
        if (settings.zones, settings.lines) != (old.zones, old.lines):
            self._lay_out_places()
        return events

    def count_from(self, counts: Mapping[str, LineCounts]) -> None:
        """Set the counts of the named lines, as after a restart."""
        self._lines.count_from(counts)
        self._refresh_states()

    def relearn(self) -> list[Event]:
        """Start the model again, and take the present view as the right one. Ends the open event.

        A model that was passed in stays. If it has `start_from`, that gets the next frame.
        """
        self._renew_model(self.settings)
        self._apply_settings()
        self._tamper.reset()
        self._tamper_cause = None
        return self.finish("relearn")

    def state(self) -> State:
        """A copy of what the parts have learned, after at least one frame. A user's model adds nothing to it."""
        states = {
            "model": self._model.state(),
            "tamper": self._tamper.state() if self.settings.tamper else {},
            "tracker": self._tracker.state() if self._tracker else {},
        }
        return {f"{name}.{key}": array for name, state in states.items() for key, array in state.items()}

    def restore(self, state: Mapping[str, Array], source_size: Size) -> None:
        """Carry on from a `state()`, before the first frame. Raises a ValueError if it does not fit."""
        tracker = self._set_up_for(source_size)
        parts = {"tamper": self._tamper.restore, "tracker": tracker.restore, "model": self._model.restore}
        for name, restore in parts.items():
            own = {key.partition(".")[2]: array for key, array in state.items() if key.startswith(f"{name}.")}
            if own:
                restore(own)
        self._empty_scene = None

    def _start_model(self, empty_scene: Frame, first: Frame) -> None:
        self._empty_scene = None
        _, image = self._blanking.conceal(empty_scene, shrink(in_layout_of(first, empty_scene), self._size))
        self._model.start_from(image)

    def _set_up_for(self, source_size: Size) -> Tracker:
        settings = self.settings
        self._forget_tracks()
        earlier = self._tracker
        self._source_size, self._size = source_size, self.working_size(*source_size)
        self._blanking, self._beams = Blanking(settings, self._size), None
        self._tracker = self._new_tracker(self._size, settings.min_duration, settings.min_area, settings.sensitivity)
        self._apply_settings()
        if earlier is not None:
            self._suppressed_earlier += earlier.suppressed
            self._tracker.last_id = earlier.last_id
        self._lay_out_places()
        return self._tracker

    def _lay_out_places(self) -> None:
        self._zones.lay_out(self.settings.zones, self._size)
        self._lines.lay_out(self.settings.lines, self._size)
        self._reported: tuple[object, ...] = ()
        self._refresh_states()

    def _renew_model(self, settings: DetectionSettings) -> None:
        if self._is_model_given and settings.model == self.settings.model:
            self._model.relearn()
            return
        model = ModelAdapter(build_model(settings.model))
        if self._empty_scene is not None:
            model.require_start_from(settings.model)
        self._model, self._is_model_given = model, False

    def _apply_settings(self) -> None:
        """Hand the settings to the parts that can take them as they run."""
        settings = self.settings
        self._model.configure(settings)
        self._timer.off_delay, self._timer.max_duration = settings.off_delay, settings.max_duration
        if (tracker := self._tracker) is not None:
            tracker.min_duration, tracker.min_area = settings.min_duration, settings.min_area
            tracker.sensitivity, tracker.hold = settings.sensitivity, settings.hold

    def _segment(self, t: float, image: Image) -> tuple[Mask, Diagnostics | None]:
        """The model's mask. In the dark, beams of light are added, since a torch may be all that shows of someone."""
        mask, diagnostics = self._model.segment(image, t)
        if self.states.dark and diagnostics is not None:
            beams = self._beams = self._beams or Beams(t, image)
            beams.learn(t, image)
            if diagnostics.relit > _RELIT and (lit := beams.find(image)) is not None:
                mask, diagnostics = mask | lit, replace(diagnostics, relit=0.0, beams=True, evidence=None)
        else:
            self._beams = None
        return self._blanking.clear(mask), diagnostics

    def _step_events(self, frame: Frame, mask: Mask, confirmed: Sequence[Track]) -> list[Transition]:
        t = frame.t
        tracks = self._tracks = self._admit(confirmed, tampering=self.settings.tamper and self._tamper.settling)
        self._zones.step(t, tracks)
        crossings = self._lines.step(t, tracks)
        parked = [track.id for track in tracks if track.state == "parked"]
        changes, present = None, (self._admission.ids, self._zones.stays, parked)
        if crossings or present != self._reported:
            self._reported = present
            self._refresh_states()
            changes = Changes([name for name, occupied in self.states.zones.items() if occupied], crossings)
        poses: Sequence[TrackPose] = () if self._poses is None else self._poses.step(frame, mask, tracks)
        return self._timer.step(t, tracks, changes, poses)

    def _admit(self, confirmed: Sequence[Track], *, tampering: bool) -> Sequence[Track]:
        before = self._admission.ids
        max_area = self.settings.max_area * self._size[0] * self._size[1]
        tracks = self._admission.step(confirmed, max_area, tampering=tampering)
        if self._admission.ids is not before:
            for gone in before - self._admission.ids:
                self._zones.forget(gone)
                self._lines.forget(gone)
        return tracks

    def _check_tamper(self, t: float, image: Image) -> list[Transition]:
        found = self._tamper.update(t, image)  # Darkness is noticed even where tamper is not reported.
        cause = found if self.settings.tamper else None
        if cause == self._tamper_cause and self._tamper.dark == self.states.dark:
            return []
        transitions = []
        if cause is not None and cause != self._tamper_cause:
            if not any(track.visible for track in self._tracks):
                transitions = self._timer.close("tamper")
                self._forget_tracks()
            transitions.append(Transition("tamper", self._new_id(), reason=cause))
        self._tamper_cause = cause
        self._refresh_states()
        return transitions

    def _drop_tracks(self, reason: str) -> list[Transition]:
        self._forget_tracks()
        if reason == "relearn" and self._source_size is not None:
            self._set_up_for(self._source_size)  # What the tracker has learned may be of another view.
        elif self._tracker is not None:
            self._tracker.reset()
        transitions = self._timer.close(reason)
        self._refresh_states()
        return transitions

    def _forget_tracks(self) -> None:
        if self._tracker is not None:
            self._tracks = self._admit((), tampering=False)
        if self._poses is not None:
            self._poses.forget()
        self._reported = ()

    def _refresh_states(self) -> None:
        occupied = {name for stay in self._zones.stays.values() for name in stay}
        zones = {name: name in occupied for name in self.settings.zones}
        is_open = self._timer.open_id is not None
        self.states = States(is_open, self._tamper_cause, zones, self._lines.counts, self._tamper.dark)


def _with_models_defaults(settings: DetectionSettings, model: ModelAdapter) -> DetectionSettings:
    """The settings, with a ready-made model's own values for those that they leave out."""
    own = {name: value for name, value in model.settings.items() if name not in settings.model_fields_set}
    revise(settings, own, "the model that was passed in")
    return settings.model_copy(update=own)
