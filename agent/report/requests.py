"""Pictures that are sent only because someone asked."""

import math
import time
from collections.abc import Callable

from agent.mqtt.topics import CameraTopics, Topic
from agent.pipeline import Observation
from agent.report.pictures import preview_jpeg, snapshot_jpeg

PREVIEW_SECONDS = 15.0
PREVIEW_INTERVAL = 0.5


class PictureRequests:
    """Call from the camera's thread. Pictures come from observations, whose privacy regions are blank already."""

    def __init__(
        self,
        publish: Callable[[Topic, str | bytes], None],
        topics: CameraTopics,
        *,
        home_assistant: bool,
        clock: Callable[[], float] = time.monotonic,
    ) -> None:
        self._publish = publish
        self._topics = topics
        self._snapshot_topics = [topics.snapshot, topics.ha_snapshot] if home_assistant else [topics.snapshot]
        self._clock = clock
        self._wants_snapshot = False
        self._preview_until = self._preview_due = -math.inf

    def snapshot(self) -> None:
        self._wants_snapshot = True

    def preview(self, *, is_wanted: bool) -> None:
        self._preview_until = self._clock() + PREVIEW_SECONDS if is_wanted else -math.inf

    def observation(self, observation: Observation) -> None:
        if self._wants_snapshot:
            self._wants_snapshot = False
            jpeg = snapshot_jpeg(observation)
            for topic in self._snapshot_topics:
                self._publish(topic, jpeg)
        if self._preview_due <= (now := self._clock()) < self._preview_until:
            self._preview_due = now + PREVIEW_INTERVAL
            self._publish(self._topics.preview, preview_jpeg(observation))
