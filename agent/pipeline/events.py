"""When tracks become an event, what it reports on the way, and when it is over."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field

from agent.messages import Crossing, EventType, TrackPose
from algorithms.objects.tracking import Track

# Timestamps are rounded, so 0.7 - 0.4 must count as 0.3 seconds.
TIME_TOLERANCE = 1e-6

UPDATE_INTERVAL = 0.25
"""Seconds. Changes that come faster share one update, so that a crowd cannot flood the outbox."""


@dataclass(frozen=True, slots=True)
class Transition:
    """One of an event's messages, apart from the frame that it happened on."""

    event_type: EventType
    id: str
    seq: int = 0
    duration: float = 0.0
    reason: str | None = None
    entered_zones: tuple[str, ...] = ()
    crossings: tuple[Crossing, ...] = ()
    trigger: Mapping[str, float] | None = None
    continues: str | None = None
    best_pose: TrackPose | None = None


@dataclass(slots=True)
class _OpenEvent:
    id: str
    started: float
    first_seen: float
    last_seen: float
    last_message: float = 0.0
    messages: int = 0
    needs_update: bool = False
    all_parked: bool = False
    """Whether every object was parked, in the last frame in which one was seen."""
    zones: dict[str, None] = field(default_factory=dict)
    crossings: list[Crossing] = field(default_factory=list)
    posed_tracks: set[int] = field(default_factory=set)
    best_pose: TrackPose | None = None

    def add_poses(self, poses: Sequence[TrackPose]) -> None:
        """Only a track's first pose triggers an update, so poses cannot flood the outbox."""
        for pose in poses:
            if pose.t < self.started:  # It was asked for in an earlier event.
                continue
            self.needs_update |= pose.track not in self.posed_tracks
            self.posed_tracks.add(pose.track)
            if self.best_pose is None or pose.score > self.best_pose.score:
                self.best_pose = pose

    def message(
        self,
        t: float,
        event_type: EventType,
        *,
        reason: str | None = None,
        trigger: Mapping[str, float] | None = None,
        continues: str | None = None,
    ) -> Transition:
        duration, crossings = self.last_seen - self.first_seen, tuple(self.crossings)
        seq, zones = self.messages, tuple(self.zones)
        self.last_message, self.messages, self.needs_update, self.crossings = t, seq + 1, False, []
        return Transition(
            event_type, self.id, seq, duration, reason, zones, crossings, trigger, continues, self.best_pose
        )


@dataclass(frozen=True, slots=True)
class Changes:
    """A track or a zone came or went, a track was parked, or a line was crossed."""

    occupied: Sequence[str]
    crossings: Sequence[Crossing]


class EventTimer:
    """An event lasts from its first track until none has been seen for `off_delay`, or for `max_duration` at most."""

    def __init__(self, off_delay: float, max_duration: float, new_id: Callable[[], str]) -> None:
        self.off_delay, self.max_duration = off_delay, max_duration
        self._new_id = new_id
        self._event: _OpenEvent | None = None
        self._occupied: Sequence[str] = ()

    @property
    def open_id(self) -> str | None:
        return None if self._event is None else self._event.id

    def step(
        self, t: float, tracks: Sequence[Track], changes: Changes | None, poses: Sequence[TrackPose] = ()
    ) -> list[Transition]:
        """Note the tracks at `t` seconds, and the poses that have come in."""
        if changes is not None:
            self._occupied = changes.occupied
        if (event := self._event) is None:
            return [self._start(t, tracks, poses, changes.crossings if changes else ())] if tracks else []
        event.add_poses(poses)
        if any(track.visible for track in tracks):
            event.last_seen, event.all_parked = t, all(track.state == "parked" for track in tracks)
        if changes is not None:
            event.needs_update = True
            event.zones |= dict.fromkeys(changes.occupied)
            event.crossings += changes.crossings
        if not tracks and t - event.last_seen >= self.off_delay - TIME_TOLERANCE:
            return self.close("absorbed" if event.all_parked else "quiet")
        if t - event.started >= self.max_duration - TIME_TOLERANCE:
            return self.close("max_duration") + ([self._start(t, tracks, poses, (), event.id)] if tracks else [])
        if event.needs_update and t - event.last_message >= UPDATE_INTERVAL - TIME_TOLERANCE:
            return [event.message(t, "update")]
        return []

    def close(self, reason: str) -> list[Transition]:
        """End the open event, if there is one."""
        event, self._event = self._event, None
        return [] if event is None else [event.message(event.last_seen, "end", reason=reason)]

    def _start(
        self,
        t: float,
        tracks: Sequence[Track],
        poses: Sequence[TrackPose],
        crossings: Sequence[Crossing],
        continues: str | None = None,
    ) -> Transition:
        track = max(tracks, key=lambda track: track.area)
        first_seen = t if continues else t - track.age
        self._event = _OpenEvent(
            self._new_id(), t, first_seen, t, zones=dict.fromkeys(self._occupied), crossings=list(crossings)
        )
        self._event.add_poses(poses)
        measured = {name: round(float(value), 4) for name, value in track.measurements.items() if math.isfinite(value)}
        return self._event.message(t, "start", trigger={"track": track.id} | measured, continues=continues)
