"""What a confirmed track is doing: moving, standing, or parked, which is the last that is heard of it."""

import math

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import inline, kernel
from algorithms.objects.tracking.appearance import STIR
from algorithms.objects.tracking.boxes import at_edge, growth, is_upright, translation
from algorithms.objects.tracking.classifier import REJECTIONS
from algorithms.objects.tracking.perspective import walker_height
from algorithms.objects.tracking.records import REPORT, Record

_MOVED = 0.25  # Sizes. A track that has not gone so far in a second is standing.
_STANDING_SECONDS = 1.0
_STIRRING = 0.015  # The share of a track in which edges move. Breathing and shifting one's weight give more.
_PARKED_SECONDS = 1.5  # For so long a parked track is still reported, while the model absorbs it.
_GIVEN_UP = REJECTIONS.index("in_place")


@inline
def _goes_on(track: Record, elapsed: float, hold: float, width: int, height: int) -> bool:
    """Time a track, and say whether it is still reported."""
    box, size = track.box, math.sqrt(track.usual_area)
    moved = max(translation(box, track.anchor, width, height), growth(box, track.anchor)) > _MOVED * size + 1
    if moved:
        for side in range(4):
            track.anchor[side] = box[side]
    track.standing = 0 if moved else track.standing + elapsed
    track.still = 0 if track.still < hold and (moved or track.cues[STIR] > _STIRRING) else track.still + elapsed
    if track.presence < 0 and translation(box, track.lagging_box, width, height) < size:
        track.id, track.rejection = 0, _GIVEN_UP
        return False
    return bool(track.still <= hold + max(_PARKED_SECONDS, 1.5 * elapsed))


@kernel
def advance(tracks: Array, elapsed: float, hold: float, width: int, height: int, plane: Floats) -> Array:
    """Time the confirmed tracks, end those that are over, and give a `REPORT` of each of the rest."""
    reports, count, hold = np.empty(len(tracks), REPORT), 0, max(hold, 2 * _STANDING_SECONDS)
    for slot, track in enumerate(tracks):
        if track.alive and track.id:
            track.alive = _goes_on(track, elapsed, hold, width, height)
        if not track.alive or not track.id:
            continue
        report, box, count = reports[count], track.box, count + 1
        report.id, report.slot, report.area, report.age = track.id, slot, track.area, track.age
        report.left, report.top = min(max(round(box[0]), 0), width - 1), min(max(round(box[1]), 0), height - 1)
        report.right = min(max(round(box[2]), report.left + 1), width)
        report.bottom = min(max(round(box[3]), report.top + 1), height)
        report.vx, report.vy, report.visible = track.velocity[0], track.velocity[1], not track.unseen
        report.state = 2 if track.still >= hold else int(track.standing > _STANDING_SECONDS)
        across, down, is_cut = box[2] - box[0], box[3] - box[1], at_edge(box, width, height)
        typical = walker_height(plane, box[0] + across / 2, box[3])
        report.relative_height = down / typical if typical else 0
        is_person = is_upright(across, down) and 0.1 < track.area / down**2 < 0.33
        report.is_walker = is_person and not (track.standing or track.unseen or track.shared or is_cut)
        has_come_far = translation(box, track.first_box, width, height) > 2 * math.sqrt(track.area)
        report.is_lost = 0 < track.unseen < 1.5 * elapsed and has_come_far and not is_cut
    return reports[:count]
