"""Which of a camera's observations are worth a message."""

from collections.abc import Callable, Sequence

from agent.messages import Event, Stats
from agent.mqtt.pictures import mask_png, snapshot_jpeg
from agent.mqtt.topics import CameraTopics, Topic
from agent.pipeline import Observation
from agent.pipeline.events import TIME_TOLERANCE


class CameraReporter:
    """Publishes one camera's topics. A frame without motion costs nothing."""

    def __init__(
        self, publish: Callable[[Topic, str | bytes], None], topics: CameraTopics, mask_interval: float
    ) -> None:
        self._publish = publish
        self._topics = topics
        self._mask_interval = mask_interval - TIME_TOLERANCE
        # Of the open event:
        self._latest: Observation | None = None
        self._shown: Observation | None = None
        self._first: Observation | None = None
        self._best: Observation | None = None

    def starting(self) -> None:
        self._publish(self._topics.motion, "OFF")  # A crash may have left ON behind.

    def online(self) -> None:
        self._publish(self._topics.status, "online")

    def offline(self) -> None:
        self._publish(self._topics.status, "offline")

    def stats(self, stats: Stats) -> None:
        self._publish(self._topics.stats, stats.to_json())

    def observation(self, observation: Observation) -> None:
        if not observation.motion and not observation.transitions:
            return
        self._latest = observation
        if self._best is None or _prominence(observation) > _prominence(self._best):
            self._best = observation
        self.events(observation.events)
        if observation.motion and self._is_worth_showing(observation):
            self._show(observation)
        if observation.motion and self._first is None:
            self._first = observation
            self._publish(self._topics.snapshot, snapshot_jpeg(observation))

    def events(self, events: Sequence[Event]) -> None:
        for event in events:
            self._publish(self._topics.motion, "OFF" if event.event_type == "end" else "ON")
            self._publish(self._topics.event, event.to_json())
            if event.event_type == "end" and self._latest and self._best:
                self._show(self._latest.emptied())
                if self._best is not self._first:
                    self._publish(self._topics.snapshot, snapshot_jpeg(self._best))
                self._first = self._latest = self._shown = self._best = None

    def _is_worth_showing(self, observation: Observation) -> bool:
        if self._shown is None:
            return True
        is_due = observation.frame.t - self._shown.frame.t >= self._mask_interval
        # One frame without objects is enough for the whole off delay.
        return is_due and bool(observation.blobs or self._shown.blobs)

    def _show(self, observation: Observation) -> None:
        self._shown = observation
        self._publish(self._topics.objects, observation.report.to_json())
        self._publish(self._topics.mask, mask_png(observation))


def _prominence(observation: Observation) -> float:
    """The area of the largest object. It counts half if cut off by the edge, so that a whole one is preferred."""
    if not observation.blobs:
        return 0
    left, top, right, bottom = observation.blobs.corners[0].tolist()
    height, width = observation.working_mask.shape
    is_whole = left > 0 and top > 0 and right < width and bottom < height
    return int(observation.blobs.areas[0]) * (1 if is_whole else 0.5)
