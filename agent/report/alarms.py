"""Events in brief for Home Assistant. They bypass the outbox, so that an old event raises no alarm."""

from collections.abc import Iterator, Sequence

from agent.config import DetectionSettings
from agent.messages import Alarm, Event
from agent.pipeline import Observation
from agent.report.reporter import Reporter
from agent.topic import Delivery, Topic

ALARM = Topic(
    "ha/alarm", Delivery.EXPIRING, "JSON: an event in brief", "For Home Assistant: at a start, an end or tampering."
)
COUNT = Topic("ha/count", Delivery.STATE, "The number of objects", "For Home Assistant, when it changes.")


class AlarmReporter(Reporter):
    topics = (ALARM, COUNT)
    _count = 0

    def write(self, observation: Observation) -> None:
        if observation.transitions:
            self._publish_alarms(observation.events)
        if len(observation.tracks) != self._count:
            self._publish_count(len(observation.tracks))

    def interrupt(self, events: Sequence[Event]) -> None:
        self._publish_alarms(events)
        self._publish_count(0)

    def reconfigure(self, settings: DetectionSettings) -> None:  # noqa: ARG002
        self._publish_count(self._count)

    def retained(self) -> Iterator[Topic]:
        return super().retained() if self.mqtt.home_assistant else iter(())

    def _publish_count(self, count: int) -> None:
        self._count = count
        if self.mqtt.home_assistant:
            self.publish(COUNT, str(count))

    def _publish_alarms(self, events: Sequence[Event]) -> None:
        for event in events:
            if self.mqtt.home_assistant and event.event_type != "update":
                alarm = Alarm(
                    event_type=event.event_type,
                    id=event.id,
                    zones=event.entered_zones,
                    objects=len(event.objects),
                    duration=event.duration,
                    reason=event.reason,
                )
                self.publish(ALARM, alarm)
