"""Which detections show which tracks, through fragments, crossings and gaps, at any frame rate."""

import math

import numpy as np

from algorithms.arrays import Array, Floats, Mask
from algorithms.jit import inline, kernel
from algorithms.objects.blobs import Integers
from algorithms.objects.tracking.assignment import UNMATCHED, best_assignment
from algorithms.objects.tracking.boxes import at_edge, extent, gap, iou, is_upright, overlap
from algorithms.objects.tracking.clutter import doubt
from algorithms.objects.tracking.motion import begin, coast, colour_change, follow, stay_behind
from algorithms.objects.tracking.records import Record

# A track's size is the root of its area. These say how far from its prediction it is looked for.
_FIRST_LEAP, _FASTEST = 5.0, 8.0  # Sizes in a frame and in a second, while its velocity is unknown.
_SWERVE, _CHANGE_OF_PACE = 3.0, 0.6  # Sizes in a second, and a share of its step.
_COLOUR_WEIGHT, _PARTING_TRUST = 3.5, 0.2
_LEAST_LIKENESS = 0.22  # Of area and colour together, for a detection that the predicted box does not touch.
_FRAGMENT_GAP = 0.3  # Sizes.
_ENCLOSED = 0.6  # The share of its box from which a track lies within another.
_PIECE_PATIENCE = 0.25  # The share of its life for which it may do so, if it is not shaped like a person.
# Seconds for which each may go undetected: a candidate; a track at the picture's edge, in the open, behind another.
_MAX_AGE_CANDIDATE, _MAX_AGE_AT_EDGE, _MAX_AGE, _MAX_AGE_OCCLUDED = 0.21, 0.3, 2.0, 4.0


@inline
def _affinity(track: Record, detection: Record, elapsed: float, palette: Floats, is_cut: bool) -> float:
    """Above 0 if the detection may be the track."""
    box, seen, seconds = track.predicted, detection.box, elapsed + track.unseen
    size = math.sqrt(max(track.usual_area, detection.area if is_cut else 0))
    if track.hits == 1:
        reach = size * max(_FIRST_LEAP, _FASTEST * min(seconds, 1))
    else:
        step = math.hypot(track.velocity[0], track.velocity[1]) * seconds
        reach = size * (0.7 + _SWERVE * min(seconds, 1)) + _CHANGE_OF_PACE * step
    distance = math.hypot(box[0] + box[2] - seen[0] - seen[2], box[1] + box[3] - seen[1] - seen[3]) / 2
    shared = iou(box, seen)
    if not shared and distance >= reach:
        return 0.0
    areas = min(track.usual_area, detection.area) / max(track.usual_area, detection.area)
    likeness = (math.sqrt(areas) if is_cut else areas) * math.exp(
        -_COLOUR_WEIGHT * colour_change(track, detection, palette)
    )
    if not shared and (
        likeness < _LEAST_LIKENESS * (0.3 + 0.7 * doubt(track)) or (detection.shared and track.hits > 1)
    ):
        return 0.0
    nearness = max(1 - distance / reach, 0)
    if track.shared and track.was_alone and not detection.shared:
        # As people part, their colours say more about who is who than their fitted places do.
        return float(_PARTING_TRUST * shared + likeness * (0.5 + nearness) + (track.id > 0) * min(3 * nearness, 1))
    # A confirmed track comes before a candidate that has sprung up on it.
    return float(shared + likeness * (0.5 + nearness) + (track.id > 0) * min(4 * shared, 1))


@inline
def _is_fragment(track: Record, main: Record, other: Record) -> bool:
    """Whether a blob is a piece of the track: near its main blob, or stacked on it. Two who walk apart are not."""
    if other.shared or overlap(track.predicted, other.box) < 0.5 * extent(other.box):
        return False
    stacked = min(main.box[2], other.box[2]) > max(main.box[0], other.box[0])
    return bool(stacked or gap(main.box, other.box) < _FRAGMENT_GAP * math.sqrt(track.usual_area))


@inline
def _unite(whole: Record, part: Record) -> None:
    whole.area += part.area
    for axis in range(2):
        whole.box[axis] = min(whole.box[axis], part.box[axis])
        whole.box[axis + 2] = max(whole.box[axis + 2], part.box[axis + 2])
        whole.centre[axis] += (part.centre[axis] - whole.centre[axis]) * part.area / whole.area


@inline
def _outlasts(track: Record, elapsed: float, mask: Mask) -> bool:
    """Whether an undetected track goes on."""
    (height, width), box = mask.shape, track.box
    x, y = int((box[0] + box[2]) / 2), int((box[1] + box[3]) / 2)
    if not (0 <= x < width and 0 <= y < height):
        return False
    if not track.id:
        return bool(track.unseen <= max(_MAX_AGE_CANDIDATE, 1.5 * elapsed * (track.hits > 1)))
    limit = _MAX_AGE_OCCLUDED if mask[y, x] else _MAX_AGE_AT_EDGE if at_edge(box, width, height) else _MAX_AGE
    # What was seen only briefly is not waited for long.
    return bool(track.unseen <= min(limit, track.age - track.unseen))


@inline
def _is_part_of_another(track: Record, tracks: Array, elapsed: float) -> bool:
    """A track that goes along within a larger one is a piece of it, unless it is a person of the same size."""
    is_enclosed, limit = False, _MAX_AGE_OCCLUDED
    for other in tracks:
        is_larger = other.alive and other.id and not other.unseen and other.usual_area > track.usual_area
        if is_larger and overlap(track.box, other.box) > _ENCLOSED * extent(track.box) and track.standing < _MAX_AGE:
            (width, height), (other_width, other_height) = track.usual_size, other.usual_size
            is_enclosed = True
            if not is_upright(width, height) or (is_upright(other_width, other_height) and height < 0.7 * other_height):
                limit = min(limit, track.age * _PIECE_PATIENCE, _MAX_AGE)
    track.enclosed = track.enclosed + elapsed if is_enclosed else max(track.enclosed - elapsed, 0)
    return bool(track.enclosed > limit)


@inline
def _gather_fragments(tracks: Array, slot: int, main: Record, detections: Array, owners: Integers) -> None:
    """Give a confirmed track the loose pieces of itself, and end the candidates that were following them."""
    for column, other in enumerate(detections):
        owner = owners[column]
        if (owner == UNMATCHED or not tracks[owner].id) and _is_fragment(tracks[slot], main, other):
            if owner != UNMATCHED:
                tracks[owner].alive, tracks[owner].rejection = False, 0
            if not main.shared:
                _unite(main, other)
            owners[column] = slot


@inline
def _enclosing(box: Floats, tracks: Array, live: Integers, predicted: bool) -> int:
    """The slot of a confirmed track that holds most of a box: where it is seen now, or else where it was predicted."""
    for slot in live:
        track = tracks[slot]
        around = track.predicted if predicted else track.box
        if track.id and (predicted or not track.unseen) and 2 * overlap(box, around) > extent(box):
            return int(slot)
    return UNMATCHED


@kernel
def associate(tracks: Array, detections: Array, elapsed: float, mask: Mask, palette: Floats, plane: Floats) -> None:
    """Move (slots,) `TRACK` on by `elapsed` seconds, begin candidates for new detections, and end what has gone."""
    (height, width), live = mask.shape, np.flatnonzero(tracks["alive"])
    gains = np.empty((len(live), len(detections)))
    for row, slot in enumerate(live):
        for column, detection in enumerate(detections):
            is_cut = at_edge(tracks[slot].box, width, height) or at_edge(detection.box, width, height)
            gains[row, column] = _affinity(tracks[slot], detection, elapsed, palette, is_cut)
    chosen, owners = best_assignment(gains), np.full(len(detections), UNMATCHED)
    for row, slot in enumerate(live):
        if chosen[row] != UNMATCHED:
            owners[chosen[row]] = slot
    for row, slot in enumerate(live):
        if tracks[slot].id and chosen[row] != UNMATCHED:
            _gather_fragments(tracks, int(slot), detections[chosen[row]], detections, owners)
    for row, slot in enumerate(live):
        track = tracks[slot]
        track.age += elapsed
        if chosen[row] == UNMATCHED:
            coast(track, elapsed)
            track.alive = _outlasts(track, elapsed, mask)
        elif track.alive:
            follow(track, detections[chosen[row]], elapsed, width, height, palette, plane)
    for slot in live:
        track = tracks[slot]
        front = _enclosing(track.box, tracks, live, False) if track.id and track.unseen else UNMATCHED
        if front != UNMATCHED:
            stay_behind(track, tracks[front], elapsed)
        if track.id and _is_part_of_another(track, tracks, elapsed):
            track.alive = False
    free = 0
    for column, detection in enumerate(detections):
        while free < len(tracks) and (tracks[free].alive or tracks[free].rejection):
            free += 1
        if free < len(tracks) and owners[column] == UNMATCHED:
            tracks[free] = np.zeros(1, tracks.dtype)[0]
            begin(tracks[free], detection)
            tracks[free].left_behind = _enclosing(detection.box, tracks, live, True) != UNMATCHED
