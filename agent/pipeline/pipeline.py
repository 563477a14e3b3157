"""The one pipeline behind `run`, `replay` and `evaluate`."""

import itertools
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

from agent.config import DetectionSettings
from agent.messages import Event
from agent.models import build_model
from agent.pipeline.events import EventTimer
from agent.pipeline.observation import Observation
from agent.pipeline.scaling import fit_within, shrink
from agent.sources import Frame, Size
from algorithms.background import Segmenter
from algorithms.objects import find_blobs

MAX_OBJECTS = 64
"""Only the largest are reported, so that a snowstorm cannot swell the messages."""


class Pipeline:
    """One camera's frames in, observations out. The same frames always give the same observations.

    `new_id` names events, which are otherwise counted from 1. `model` stands in for the one that the settings name.
    """

    def __init__(
        self,
        settings: DetectionSettings,
        camera: str = "camera",
        *,
        new_id: Callable[[], str] | None = None,
        model: Segmenter | None = None,
    ) -> None:
        self._settings = settings
        self._camera = camera
        self._model = build_model(settings.model) if model is None else model
        counter = itertools.count(1)
        self._timer = EventTimer(settings.min_duration, settings.off_delay, new_id or (lambda: str(next(counter))))
        self._latest: Observation | None = None

    @property
    def suppressed(self) -> Mapping[str, int]:
        """How often motion started no event, by cause."""
        return self._timer.suppressed

    def working_size(self, width: int, height: int) -> Size:
        """The size at which the model sees such frames. A source that can scale while decoding should ask."""
        limit = self._settings.max_pixels
        return (width, height) if limit == "native" else fit_within((width, height), limit)

    def process(self, frame: Frame, time: datetime | None = None) -> Observation:
        """Take the next frame. `time` only labels the messages: durations come from `frame.t`."""
        mask = self._model.apply(shrink(frame.image, self.working_size(*frame.size)), frame.t)
        blobs = find_blobs(mask, self._settings.min_area * mask.size, MAX_OBJECTS)
        transitions = self._timer.step(frame.t, present=len(blobs) > 0)
        self._latest = Observation(self._camera, frame, time, mask, blobs, self._timer.open_id, transitions)
        return self._latest

    def finish(self, reason: str) -> list[Event]:
        """End the open event, on the last frame seen, because frames have stopped. More may follow later."""
        transitions = self._timer.close(reason)
        return replace(self._latest, event_id=None, transitions=transitions).events if self._latest else []
