"""Pictures that are sent only because someone asked. Privacy regions are already blank in every observation."""

import math
import time

from agent.pipeline import Observation
from agent.report.encoding import preview_jpeg, snapshot_jpeg
from agent.report.pictures import HA_IMAGE, SNAPSHOT
from agent.report.reporter import Reporter
from agent.topic import Delivery, Topic

PREVIEW = Topic("preview", Delivery.LIVE, "JPEG", "About twice a second, while asked for.", shows_scene=True)
PREVIEW_SECONDS = 15.0
PREVIEW_INTERVAL = 0.5


class RequestedPictures(Reporter):
    topics = (PREVIEW,)
    _wants_snapshot = False
    _preview_until = _preview_due = -math.inf

    def snapshot(self) -> None:
        self._wants_snapshot = True

    def preview(self, *, is_wanted: bool) -> None:
        self._preview_until = time.monotonic() + PREVIEW_SECONDS if is_wanted else -math.inf

    def write(self, observation: Observation) -> None:
        if self._wants_snapshot:
            self._wants_snapshot = False
            self.publish(SNAPSHOT, jpeg := snapshot_jpeg(observation))
            if self.mqtt.home_assistant:
                self.publish(HA_IMAGE, jpeg)
        if self._preview_due <= (now := time.monotonic()) < self._preview_until:
            self._preview_due = now + PREVIEW_INTERVAL
            self.publish(PREVIEW, preview_jpeg(observation))
