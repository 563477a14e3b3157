"""A camera's events."""

from collections.abc import Sequence

from agent.messages import Event
from agent.pipeline import Observation
from agent.report.reporter import Reporter
from agent.topic import Delivery, Topic

EVENT = Topic(
    "event",
    Delivery.EVENT,
    "JSON",
    "When an event starts, changes or ends, and when tampering begins or its cause changes.",
    shows_scene=True,
)


class EventReporter(Reporter):
    topics = (EVENT,)

    def write(self, observation: Observation) -> None:
        if observation.transitions:
            self.interrupt(observation.events)

    def interrupt(self, events: Sequence[Event]) -> None:
        for event in events:
            self.publish(EVENT, event)
