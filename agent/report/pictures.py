"""Objects, masks and pictures, of an open event or on request. Privacy regions are blank in every observation."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

from agent.config import DetectionSettings
from agent.messages import Event
from agent.pipeline import Observation
from agent.pipeline.blanking import privacy_fingerprint
from agent.pipeline.events import TIME_TOLERANCE
from agent.report.encoding import mask_png, preview_jpeg, snapshot_jpeg
from agent.report.reporter import Reporter
from agent.topic import Delivery, Topic

OBJECTS = Topic(
    "objects",
    Delivery.LIVE,
    "JSON",
    "Every `mask_interval` while an event has objects, once when they go, and empty at its end.",
    shows_scene=True,
)
MASK = Topic("mask", Delivery.LIVE, "1-bit PNG", "With `objects`.", shows_scene=True)
SNAPSHOT = Topic(
    "snapshot",
    Delivery.PICTURE,
    "JPEG",
    "When an event starts, at its end if a later frame was better, and on request.",
    shows_scene=True,
)
HA_IMAGE = Topic("ha/image", Delivery.LIVE, "JPEG", "For Home Assistant, when an event starts.", shows_scene=True)
HA_MASK = Topic("ha/foreground", Delivery.LIVE, "PNG", "With `ha/image`.", shows_scene=True)
PREVIEW = Topic("preview", Delivery.LIVE, "JPEG", "About twice a second, while asked for.", shows_scene=True)
PREVIEW_SECONDS = 15.0
PREVIEW_INTERVAL = 0.5


@dataclass(slots=True)
class _Frames:
    """Those of the open event that may yet be published."""

    first: Observation
    best: Observation
    latest: Observation
    shown: Observation
    privacy: str


class PictureReporter(Reporter):
    topics = (OBJECTS, MASK, SNAPSHOT, HA_IMAGE, HA_MASK)
    _frames: _Frames | None = None

    def write(self, observation: Observation) -> None:
        if (frames := self._frames) and any(step.event_type == "end" for step in observation.transitions):
            self._end(frames, frames.latest if observation.motion else observation)
        if not observation.motion or self.mqtt.events_only:
            return
        if (frames := self._frames) is None:
            self._begin(observation)
            return
        frames.latest, frames.best = observation, max(frames.best, observation, key=_prominence)
        is_due = observation.frame.t - frames.shown.frame.t >= self.mqtt.mask_interval - TIME_TOLERANCE
        # One frame without objects is enough for the whole off delay.
        if is_due and (observation.tracks or frames.shown.tracks):
            frames.shown = observation
            self._publish_mask(observation)

    def interrupt(self, events: Sequence[Event]) -> None:  # noqa: ARG002
        if self._frames:
            self._end(self._frames, self._frames.latest)

    def reconfigure(self, settings: DetectionSettings) -> None:
        """Frames from before a new privacy region must not be sent after it."""
        if self._frames and self._frames.privacy != privacy_fingerprint(settings):
            self._publish_mask(self._frames.latest.emptied())
            self._frames = None

    def _begin(self, first: Observation) -> None:
        self._frames = _Frames(first, first, first, first, privacy_fingerprint(self.pipeline.settings))
        self._publish_mask(first)
        self.publish(SNAPSHOT, jpeg := snapshot_jpeg(first))
        if self.mqtt.home_assistant:
            self.publish(HA_IMAGE, jpeg)
            self.publish(HA_MASK, mask_png(first))

    def _end(self, frames: _Frames, last: Observation) -> None:
        self._frames = None
        self._publish_mask(last.emptied())
        if frames.best is not frames.first:
            self.publish(SNAPSHOT, snapshot_jpeg(frames.best))

    def _publish_mask(self, observation: Observation) -> None:
        self.publish(OBJECTS, observation.report)
        self.publish(MASK, mask_png(observation))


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


def _prominence(observation: Observation) -> float:
    """The area of the largest object. It counts half if cut off by the edge, so that a whole one is preferred."""
    height, width = observation.working_mask.shape
    best = 0.0
    for track in observation.tracks:
        left, top, right, bottom = track.corners
        is_whole = left > 0 and top > 0 and right < width and bottom < height
        best = max(best, track.visible * track.area * (1 if is_whole else 0.5))
    return best
