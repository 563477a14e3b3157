"""The latest pose of each track. Whoever runs the pipeline says how and when they are searched for."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache

from agent.messages import TrackPose
from agent.sources import Frame
from algorithms.arrays import Mask
from algorithms.objects.tracking import Track


@dataclass(frozen=True, slots=True)
class TrackedFrame:
    """One frame's objects. Nothing in it changes later, so another thread may read it."""

    frame: Frame
    """With its privacy regions blanked."""
    mask: Mask
    tracks: Sequence[Track]
    """On the grid of `mask`."""


type PoseSearch = Callable[[TrackedFrame], Sequence[TrackPose]]
"""Takes each frame with its tracks, and gives the poses found since the last call, which may be of earlier frames."""


class Poses:
    """A pose is kept until a newer one comes, or its track ends."""

    def __init__(self, search: PoseSearch) -> None:
        self._search = search
        self._since: dict[int, float] = {}
        self.latest: Mapping[int, TrackPose] = {}
        """By track. Replaced, and never changed, since observations keep it."""

    def step(self, frame: Frame, mask: Mask, tracks: Sequence[Track]) -> Sequence[TrackPose]:
        """The poses that are new."""
        since = self._since = {track.id: self._since.get(track.id, frame.t) for track in tracks}
        found = self._search(TrackedFrame(frame, mask, tracks))
        known = {**self.latest, **{pose.track: pose for pose in found}}
        # A new tracker counts from 1 again, so a late pose may be of another object with the same number.
        self.latest = {track: pose for track, pose in known.items() if track in since and pose.t >= since[track]}
        return found

    def forget(self) -> None:
        self._since, self.latest = {}, {}

    @staticmethod
    def shareable(frame: Frame) -> Frame:
        """The frame with its full picture kept once it is made, since each track's search asks for it."""
        return frame if frame.unscaled is None else replace(frame, unscaled=cache(frame.unscaled))
