"""What the pipeline made of one frame."""

from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from datetime import datetime
from functools import cached_property

import numpy as np

from agent.messages import DetectedObject, Event, FrameLabel, FrameReport, LineCounts, RunLengthMask, TrackPose
from agent.pipeline.events import Transition
from agent.pipeline.scaling import enlarge_box, enlarge_mask
from agent.pipeline.zones import Stays
from agent.sources import Frame
from algorithms.arrays import Image, Mask
from algorithms.objects import encode_rle
from algorithms.objects.tracking import Track


@dataclass(frozen=True, slots=True)
class States:
    """What holds from one frame to the next. Observations share one object until something in it changes."""

    motion: bool
    tamper: str | None
    """The cause, while there is one."""
    zones: Mapping[str, bool]
    """Whether each is occupied."""
    lines: Mapping[str, LineCounts]
    dark: bool = False
    """Too dark to see."""


@dataclass(eq=False)
class Observation:
    """Most frames are never published, so whatever is in the source's pixels is computed on first use."""

    camera: str
    frame: Frame
    """With its privacy regions blanked."""
    time: datetime | None
    working_image: Image
    """What the model saw."""
    working_mask: Mask
    tracks: Sequence[Track]
    """The objects, on the grid of `working_mask`."""
    stays: Stays
    states: States
    event_id: str | None
    """The motion event that is open after this frame."""
    transitions: Sequence[Transition]
    poses: Mapping[int, TrackPose]
    """The latest of each track that has one."""

    @property
    def motion(self) -> bool:
        return self.event_id is not None

    @cached_property
    def mask(self) -> Mask:
        """The foreground outside ignore and privacy regions at the source's size, with what is no object too."""
        return enlarge_mask(self.working_mask, self.frame.size)

    @cached_property
    def objects(self) -> tuple[DetectedObject, ...]:
        """Largest first, in the source's pixels."""
        return tuple(map(self._describe, sorted(self.tracks, key=lambda track: -track.area)))

    @cached_property
    def label(self) -> FrameLabel:
        """The frame that ends an event still belongs to it."""
        event_id = self.event_id or (self.transitions[0].id if self.transitions else None)
        frame = self.frame
        return FrameLabel(
            camera=self.camera, time=self.time, id=event_id, t=frame.t, frame=frame.index, size=frame.size
        )

    @cached_property
    def report(self) -> FrameReport:
        mask = RunLengthMask(size=self.frame.size[::-1], counts=encode_rle(self.mask))
        zones = tuple(name for name, occupied in self.states.zones.items() if occupied)
        return FrameReport(**dict(self.label), zones=zones, objects=self.objects, mask=mask)

    @cached_property
    def events(self) -> list[Event]:
        """The event messages that this frame gave rise to."""
        return [Event(**dict(self.report) | asdict(transition)) for transition in self.transitions]

    def emptied(self) -> Observation:
        """The same frame with nothing in it, to clear what subscribers show."""
        nothing = np.zeros_like(self.working_mask)
        return replace(self, working_mask=nothing, tracks=(), states=replace(self.states, zones={}))

    def _describe(self, track: Track) -> DetectedObject:
        box = enlarge_box(track.corners, self.working_mask, self.frame.size)
        across, down = self.frame.size[0] / self.working_mask.shape[1], self.frame.size[1] / self.working_mask.shape[0]
        stay = self.stays.get(track.id, {})
        return DetectedObject(
            track=track.id,
            box=box,
            area=min(round(track.area * across * down), box[2] * box[3]),
            velocity=(round(track.velocity[0] * across, 1), round(track.velocity[1] * down, 1)),
            age=track.age,
            visible=track.visible,
            state=track.state,
            relative_height=track.relative_height and round(track.relative_height, 2),
            zones=tuple(stay),
            dwell={name: self.frame.t - entered for name, entered in stay.items()},
            pose=self.poses.get(track.id),
        )
