"""The JSON that users receive. Fields may be added within a schema version; none is removed or changed."""

import math
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Annotated, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, PlainSerializer

lazy import algorithms.parts.pose

# Not `type` statements, which `get_args` does not see through and which would be named in the published schema.
EventType = Literal["start", "update", "end", "tamper"]
AlarmType = Literal["start", "end", "tamper"]
Direction = Literal["left", "right"]

ALARM_TYPES = get_args(AlarmType)

Seconds = Annotated[float, PlainSerializer(lambda seconds: round(seconds, 3), return_type=float)]


def format_time(time: datetime) -> str:
    return time.astimezone(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z")


WallTime = Annotated[datetime, PlainSerializer(format_time, return_type=str)]


class Record(BaseModel):
    model_config = ConfigDict(frozen=True, defer_build=True)

    def to_json(self) -> str:
        """One line of JSON."""
        return self.model_dump_json(by_alias=True)


class Pose(Record):
    """Where an object's parts are."""

    score: float = Field(description="From 0 to 1: the parts' mean confidence, where a missing one has 0.")
    parts: dict[str, tuple[float, float, float] | None] = Field(
        description="In the model's order: x and y in the source's pixels, and a confidence. Null if missing."
    )
    bones: tuple[tuple[int, int], ...] = Field(description="The parts to join in a drawing, by their place in `parts`.")

    @staticmethod
    def of(found: algorithms.parts.pose.Pose, parts: Sequence[str], bones: Sequence[tuple[int, int]]) -> Pose:
        """A detector's result, with that detector's names and bones."""
        places = {
            name: None if math.isnan(x) else (round(x, 1), round(y, 1), round(confidence, 3))
            for name, (x, y), confidence in zip(parts, found.points.tolist(), found.confidences.tolist(), strict=True)
        }
        return Pose(score=round(found.score, 3), parts=places, bones=tuple(bones))

    @property
    def points(self) -> list[tuple[float, float]]:
        """x and y of each part, and NaN for a missing one."""
        return [(math.nan, math.nan) if place is None else place[:2] for place in self.parts.values()]


class TrackPose(Pose):
    """A track's pose, and the frame that it was found in, which may be earlier than the message's."""

    track: int
    frame: int
    t: Seconds
    box: tuple[int, int, int, int] = Field(description="The track's box in that frame.")


class PoseLine(Record):
    """One line of `replay --poses`."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    camera: str
    event: str | None
    track: int
    frame: int
    t: Seconds
    box: tuple[int, int, int, int]
    pose: Pose


def _is_none(value: object) -> bool:
    return value is None


class DetectedObject(Record):
    """One confirmed track, in one frame."""

    track: int = Field(description="Stays the same for as long as the object is followed.")
    box: tuple[int, int, int, int] = Field(description="x, y, width and height, in the source's pixels.")
    area: int = Field(description="Foreground within the box, in the source's pixels.")
    velocity: tuple[float, float] = Field(description="Rightwards and downwards, in the source's pixels a second.")
    age: Seconds = Field(description="Since it was first seen.")
    visible: bool = Field(description="False while it is hidden, and its box is a prediction.")
    state: Literal["moving", "standing", "parked"] = Field(
        default="moving", description="A parked object has not stirred for `hold`, and now becomes background."
    )
    relative_height: float | None = Field(
        default=None, exclude_if=_is_none, description="Over a typical walker's there; absent until that is learned."
    )
    zones: tuple[str, ...] = Field(description="The zones that it stands in.")
    dwell: dict[str, Seconds] = Field(description="How long it has been in each of them.")
    pose: TrackPose | None = Field(default=None, exclude_if=_is_none, description="Its latest; absent without one.")


class Crossing(Record):
    """A track that went over a line."""

    line: str
    track: int
    direction: Direction = Field(description="The side that it went to, looking from the line's first point.")
    t: Seconds


class LineCounts(Record):
    """Crossings of one line, by the side that they went to."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    left: int = 0
    right: int = 0
    since: WallTime | None = Field(default=None, exclude_if=_is_none, description="When counting began, in UTC.")


class Problem(Record):
    """One reason why a camera is not fully watched."""

    cause: str = Field(description="Such as offline, dark, frozen, gap, behind, sensor_lost, paused or storage.")
    since: WallTime
    detail: str = Field(description="A sentence for people. Its wording may change.")


class Problems(Record):
    """Empty while the camera is fully watched."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    problems: tuple[Problem, ...] = ()


class RunLengthMask(Record):
    """A mask in COCO's compressed run-length encoding."""

    size: tuple[int, int] = Field(description="Height and width.")
    counts: str


class Message(Record):
    """What every payload carries."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    camera: str
    time: WallTime | None = Field(description="When the frame arrived, in UTC; null in a replay.")


class FrameLabel(Message):
    """Which frame a message is about. Pictures carry this in their metadata."""

    id: str | None = Field(description="The event that the frame belongs to.")
    t: Seconds = Field(description="Seconds since the source's first frame.")
    frame: int
    size: tuple[int, int] = Field(description="The source's width and height.")


class FrameReport(FrameLabel):
    """What was found in one frame."""

    zones: tuple[str, ...] = Field(description="The zones that are occupied.")
    objects: tuple[DetectedObject, ...] = Field(description="Largest first.")
    mask: RunLengthMask | None = Field(description="Null only in an event that the outbox had to send without it.")


class Event(FrameReport):
    """One step in the life of a motion event, or a tamper alarm."""

    id: str = Field(description="Shared by one event's messages.")
    event_type: EventType
    seq: int = Field(description="Counts one event's messages from 0; with `id`, it identifies a repeat.")
    duration: Seconds = Field(description="From the event's first object to its latest.")
    reason: str | None = Field(default=None, description="Why it ended, or the kind of tamper.")
    entered_zones: tuple[str, ...] = Field(default=(), description="Every zone that was occupied so far.")
    crossings: tuple[Crossing, ...] = Field(default=(), description="Those since the event's previous message.")
    trigger: dict[str, int | float] | None = Field(
        default=None, description="On a start: a track, and why it was confirmed."
    )
    continues: str | None = Field(default=None, description="On a start: the event that reached its maximum length.")
    best_pose: TrackPose | None = Field(
        default=None, exclude_if=_is_none, description="The event's highest-scoring pose so far; absent without one."
    )


class SentEvent(Event):
    """An event as a subscriber receives it."""

    delay: Seconds | None = Field(
        default=None, exclude_if=_is_none, description="Only if it was sent late: how long it waited."
    )
    clock: Literal["corrected", "unset"] | None = Field(
        default=None, exclude_if=_is_none, description="Only if the wall clock was wrong."
    )


class Alarm(Record):
    """An event in brief, for Home Assistant. It is sent at once or never."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    event_type: AlarmType
    id: str
    zones: tuple[str, ...] = Field(description="Every zone that was occupied so far.")
    objects: int
    duration: Seconds
    reason: str | None


class Stats(Message):
    """A camera's health. Rates and latencies cover the time since the last report; counts, the whole run."""

    fps: float = Field(description="Frames processed per second.")
    latency_ms: float = Field(description="Mean time from a frame's arrival to the outbox.")
    max_latency_ms: float
    frames: int
    dropped_frames: int = Field(description="Skipped to keep up with the source.")
    suppressed: dict[str, int] = Field(description="Motion that started no event, by cause.")
    outbox: int = Field(description="The device's messages that wait for the broker.")
    dropped_messages: int = Field(description="The device's events and snapshots lost to a full outbox.")


class OutboxHealth(Record):
    """Whether waiting messages are safe."""

    schema_version: Literal[1] = Field(default=1, alias="schema")
    storage: Literal["disk", "memory"] = Field(description="In memory, they would not survive a restart.")
    dropped: int = Field(description="Event messages and snapshots given up since the start.")
