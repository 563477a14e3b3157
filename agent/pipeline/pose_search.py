"""Looks for the parts inside a track."""

import itertools
import math
from dataclasses import replace

import numpy as np

from agent.messages import Pose, TrackPose
from agent.pipeline.drawing import viewable
from agent.pipeline.events import TIME_TOLERANCE
from agent.pipeline.poses import TrackedFrame
from agent.pipeline.scaling import enlarge_box, enlarge_mask
from algorithms.arrays import Mask
from algorithms.graphical import Budget
from algorithms.objects.geometry import widen
from algorithms.objects.tracking import Track
lazy from algorithms.parts import PartDetector

POSE_INTERVAL = 0.1
"""Seconds of footage between two searches in one track, at least. That is dense enough to tell actions apart."""
MIN_SIDE = 24
"""Source pixels. An object whose longer side is less shows no parts."""
SEARCH_MEMORY = 32 * 2**20

# As shares of the box's longer side:
_PADDING = 0.25  # The features of a part include its surroundings.
_DILATION = 0.08  # Thin limbs are often missing from a mask.

_CLOCK_READINGS = 200  # A solver asks for the time after fixed amounts of work, so this limits it without a clock.


def find_pose(detector: PartDetector, tracked: TrackedFrame, track: Track, budget: Budget) -> TrackPose | None:
    """In the source's pixels. None if no part is found."""
    frame, mask = tracked.frame, tracked.mask
    box = x, y, width, height = enlarge_box(track.corners, mask, frame.size)
    size = max(width, height)
    padding = round(_PADDING * size)
    left, top = max(x - padding, 0), max(y - padding, 0)
    crop = np.s_[top : y + height + padding, left : x + width + padding]
    found = detector.detect(
        viewable(frame.full_image())[crop].copy(),
        size=size,
        within=enlarge_mask(_dilated_blob(mask, track), frame.size)[crop].copy(),
        budget=budget,
    )
    if np.isnan(found.points).all():
        return None
    pose = Pose.of(replace(found, points=found.points + np.array([left, top])), detector.parts, detector.bones)
    return TrackPose(**dict(pose), track=track.id, frame=frame.index, t=frame.t, box=box)


def _dilated_blob(mask: Mask, track: Track) -> Mask:
    left, top, right, bottom = (max(corner, 0) for corner in track.corners)
    blob = np.zeros_like(mask)
    blob[top:bottom, left:right] = mask[top:bottom, left:right]
    return widen(blob, _DILATION * max(right - left, bottom - top))


class Turns:
    """Which track to search next."""

    def __init__(self) -> None:
        self._searched: dict[int, float] = {}

    def take(self, tracked: TrackedFrame) -> Track | None:
        """Of those that are due, the one that has waited longest; of new ones, the largest."""
        t = tracked.frame.t
        searched = self._searched = {track.id: self._searched.get(track.id, -math.inf) for track in tracked.tracks}
        due = [
            track
            for track in tracked.tracks
            if track.visible
            and t - searched[track.id] >= POSE_INTERVAL - TIME_TOLERANCE
            and max(enlarge_box(track.corners, tracked.mask, tracked.frame.size)[2:]) >= MIN_SIDE
        ]
        if not due:
            return None
        chosen = min(due, key=lambda track: (searched[track.id], -track.area))
        searched[chosen.id] = t
        return chosen


class ImmediateSearch:
    """A `PoseSearch` for recordings: the frame waits for every track that is due, so each run gives the same poses."""

    def __init__(self, detector: PartDetector) -> None:
        self._detector = detector
        self._turns = Turns()

    def __call__(self, tracked: TrackedFrame) -> list[TrackPose]:
        poses = []
        while (track := self._turns.take(tracked)) is not None:
            budget = Budget.of_seconds(_CLOCK_READINGS, itertools.count().__next__, SEARCH_MEMORY)
            if pose := find_pose(self._detector, tracked, track, budget):
                poses.append(pose)
        return poses
