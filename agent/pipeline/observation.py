"""What the pipeline made of one frame."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from agent.messages import DetectedObject, Event, FrameLabel, FrameReport, RunLengthMask
from agent.pipeline.events import Transition
from agent.pipeline.scaling import enlarge_blobs, enlarge_mask
from agent.sources import Frame
from algorithms.arrays import Mask
from algorithms.objects import Blobs, encode_rle, find_blobs


@dataclass(frozen=True, eq=False)
class Observation:
    """Most frames are never published, so whatever is in the source's pixels is computed on first use."""

    camera: str
    frame: Frame
    time: datetime | None
    working_mask: Mask
    blobs: Blobs
    """The objects, on the grid of `working_mask`."""
    event_id: str | None
    """The event that is open after this frame."""
    transitions: Sequence[Transition]

    @property
    def motion(self) -> bool:
        return self.event_id is not None

    @cached_property
    def mask(self) -> Mask:
        """All of the model's foreground at the source's size, specks too small to be objects included."""
        return enlarge_mask(self.working_mask, self.frame.size)

    @cached_property
    def objects(self) -> tuple[DetectedObject, ...]:
        """Largest first, in the source's pixels."""
        return enlarge_blobs(self.blobs, self.working_mask, self.frame.size)

    @cached_property
    def label(self) -> FrameLabel:
        """The frame that ends an event still belongs to it."""
        event_id = self.transitions[-1].id if self.transitions else self.event_id
        frame = self.frame
        return FrameLabel(
            camera=self.camera, time=self.time, id=event_id, t=frame.t, frame=frame.index, size=frame.size
        )

    @cached_property
    def report(self) -> FrameReport:
        mask = RunLengthMask(size=self.frame.size[::-1], counts=encode_rle(self.mask))
        return FrameReport(**dict(self.label), objects=self.objects, mask=mask)

    @property
    def events(self) -> list[Event]:
        """The events that started or ended on this frame."""
        return [Event(**dict(self.report) | asdict(transition)) for transition in self.transitions]

    def emptied(self) -> "Observation":
        """The same frame with nothing in it, to clear what subscribers show."""
        nothing = np.zeros_like(self.working_mask)
        return replace(self, working_mask=nothing, blobs=find_blobs(nothing))
