"""Which of a camera's observations are worth a message."""

from collections.abc import Callable, Sequence

from agent.config import MqttSettings
from agent.messages import Alarm, Event, Stats
from agent.mqtt.topics import CameraTopics, Topic
from agent.pipeline import Observation, States
from agent.pipeline.events import TIME_TOLERANCE
from agent.report.pictures import mask_png, snapshot_jpeg


class CameraReporter:
    """Publishes one camera's topics. A frame without motion costs nothing."""

    def __init__(
        self, publish: Callable[[Topic, str | bytes], None], topics: CameraTopics, settings: MqttSettings
    ) -> None:
        self._publish = publish
        self.reconfigure(topics, settings)
        # Of the open event:
        self._latest: Observation | None = None
        self._shown: Observation | None = None
        self._first: Observation | None = None
        self._best: Observation | None = None
        self._best_prominence = 0.0

    def reconfigure(self, topics: CameraTopics, settings: MqttSettings) -> None:
        """The next states are all published again. The open event carries on."""
        self._topics = topics
        self._mask_interval = settings.mask_interval - TIME_TOLERANCE
        self._events_only = settings.events_only
        self._home_assistant = settings.home_assistant
        self._count: int | None = None
        self._states: States | None = None
        self._retained: dict[Topic, str] = {}

    def forget_pictures(self) -> None:
        """Frames from before a new privacy region must not be sent after it."""
        self._first = self._latest = self._shown = self._best = None

    def status(self, *, is_online: bool) -> None:
        self._publish(self._topics.status, "online" if is_online else "offline")

    def stats(self, stats: Stats) -> None:
        if not self._events_only:
            self._publish(self._topics.stats, stats.to_json())

    def states(self, states: States) -> None:
        """Publish those that changed. The first call publishes all, since a crash may have left ON behind."""
        if states is self._states:
            return
        self._states, topics = states, self._topics
        switches = {topics.motion: states.motion, topics.tamper: states.tamper is not None}
        switches |= {topics.zone(name): occupied for name, occupied in states.zones.items()}
        payloads = {topic: "ON" if is_on else "OFF" for topic, is_on in switches.items()}
        payloads |= {topics.line(name): count.model_dump_json(by_alias=True) for name, count in states.lines.items()}
        for topic, payload in payloads.items():
            if self._retained.get(topic) != payload:
                self._publish(topic, payload)
        self._retained = payloads

    def observation(self, observation: Observation) -> None:
        self.states(observation.states)
        if observation.transitions:
            if self._latest is not None and not observation.motion:
                self._latest = observation
            self.events(observation.events)
        self._report_count(len(observation.tracks))
        if not observation.motion or self._events_only:
            return
        self._latest = observation
        prominence = _prominence(observation)
        if self._best is None or prominence > self._best_prominence:
            self._best, self._best_prominence = observation, prominence
        if self._is_worth_showing(observation):
            self._show(observation)
        if self._first is None:
            self._first = observation
            self._publish(self._topics.snapshot, jpeg := snapshot_jpeg(observation))
            if self._home_assistant:
                self._publish(self._topics.ha_snapshot, jpeg)
                self._publish(self._topics.ha_mask, mask_png(observation))

    def events(self, events: Sequence[Event]) -> None:
        for event in events:
            self._publish(self._topics.event, event.to_json())
            self._report_alarm(event)
            if event.event_type == "end":
                self._report_count(0)
            if event.event_type == "end" and self._latest and self._best:
                self._show(self._latest.emptied())
                if self._best is not self._first:
                    self._publish(self._topics.snapshot, snapshot_jpeg(self._best))
                self.forget_pictures()

    def _report_count(self, count: int) -> None:
        if self._home_assistant and count != self._count:
            self._count = count
            self._publish(self._topics.ha_count, str(count))

    def _report_alarm(self, event: Event) -> None:
        if self._home_assistant and event.event_type != "update":
            alarm = Alarm(
                event_type=event.event_type,
                id=event.id,
                zones=event.entered_zones,
                objects=len(event.objects),
                duration=event.duration,
                reason=event.reason,
            )
            self._publish(self._topics.ha_event, alarm.model_dump_json(by_alias=True))

    def _is_worth_showing(self, observation: Observation) -> bool:
        if self._shown is None:
            return True
        is_due = observation.frame.t - self._shown.frame.t >= self._mask_interval
        # One frame without objects is enough for the whole off delay.
        return is_due and bool(observation.tracks or self._shown.tracks)

    def _show(self, observation: Observation) -> None:
        self._shown = observation
        self._publish(self._topics.objects, observation.report.to_json())
        self._publish(self._topics.mask, mask_png(observation))


def _prominence(observation: Observation) -> float:
    """The area of the largest object. It counts half if cut off by the edge, so that a whole one is preferred."""
    height, width = observation.working_mask.shape
    best = 0.0
    for track in observation.tracks:
        left, top, right, bottom = track.corners
        is_whole = left > 0 and top > 0 and right < width and bottom < height
        best = max(best, track.visible * track.area * (1 if is_whole else 0.5))
    return best
