"""Which blobs show which tracks, through fragments, crossings and gaps."""

import math

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import inline, kernel
from algorithms.objects.blobs import AREA, X_MOMENT, Y_MOMENT, Integers
from algorithms.objects.tracking.records import Record

_UNMATCHED = -1
_FASTEST = 8.0  # Own sizes a second, for a track whose velocity is not known yet.
_SWERVE = 1.5  # The same for straying from a known velocity.
_AREA_RATIO = 2.5  # A blob that the predicted box does not touch must have the track's area within this factor.
_FRAGMENT_GAP = 0.3  # Of the main blob's size.
_HIDDEN = 0.5  # A track that lies this far within another's blob is taken to be in it.
_RESHAPED = 0.2  # A box whose length changes by this share in a frame has moved only as far as both its ends have.
_VELOCITY_SECONDS, _MEMORY_SECONDS = 0.4, 0.7
# Maximum age: seconds for which a candidate, a track, and a track at the picture's edge may go without a match.
_MAX_AGE_CANDIDATE, _MAX_AGE_TRACK, _MAX_AGE_AT_EDGE = 0.21, 2.0, 0.5
_MAX_MERGED_SECONDS = 4.0


@inline
def _overlap(one: Floats, other: Floats) -> float:
    across, down = min(one[2], other[2]) - max(one[0], other[0]), min(one[3], other[3]) - max(one[1], other[1])
    return float(max(across, 0) * max(down, 0))


@inline
def _extent(box: Floats) -> float:
    return float(max((box[2] - box[0]) * (box[3] - box[1]), 1))


@inline
def _gap(one: Floats, other: Floats) -> float:
    across, down = max(one[0], other[0]) - min(one[2], other[2]), max(one[1], other[1]) - min(one[3], other[3])
    return math.hypot(max(across, 0), max(down, 0))


@inline
def _affinity(track: Record, predicted: Floats, blob: Floats, elapsed: float) -> float:
    """Above 0 if the blob may be the track. Confirmed tracks come first, and then the better overlap."""
    shared = _overlap(predicted, blob)
    likeness = min(track.usual_area, blob[AREA]) / max(track.usual_area, blob[AREA])
    priority = 2.0 if track.id else 0.0
    if shared > 0:
        return float(priority + 0.1 * likeness + shared / (_extent(predicted) + _extent(blob) - shared))
    reach = math.sqrt(track.usual_area) * (0.2 + (elapsed + track.unseen) * (_FASTEST if track.hits == 1 else _SWERVE))
    nearness = 1 - _gap(predicted, blob) / reach
    return float(priority + 0.1 * likeness * nearness) if nearness > 0 and likeness * _AREA_RATIO > 1 else 0.0


@inline
def _best_free_blob(affinities: Array, taken: Array) -> int:
    """The free blob of the highest affinity above 0."""
    best, highest = _UNMATCHED, 0.0
    for blob in range(len(taken)):
        if affinities[blob] > highest and not taken[blob]:
            best, highest = blob, affinities[blob]
    return best


@inline
def _match(tracks: Array, live: Integers, predicted: Floats, blobs: Floats, elapsed: float) -> Integers:
    """Each track's main blob, best pairs first. The gates leave few rivals, and a sort takes seconds to compile."""
    main, wanted = np.full(len(tracks), _UNMATCHED), np.full(len(tracks), _UNMATCHED)
    affinities, taken = np.empty((len(tracks), len(blobs))), np.zeros(len(blobs), np.bool_)
    for index in live:
        for blob in range(len(blobs)):
            affinities[index, blob] = _affinity(tracks[index], predicted[index], blobs[blob], elapsed)
        wanted[index] = _best_free_blob(affinities[index], taken)
    while True:
        best, highest = _UNMATCHED, 0.0
        for index in live:
            if wanted[index] != _UNMATCHED and taken[wanted[index]]:
                wanted[index] = _best_free_blob(affinities[index], taken)
            if wanted[index] != _UNMATCHED and affinities[index, wanted[index]] > highest:
                best, highest = index, affinities[index, wanted[index]]
        if best == _UNMATCHED:
            return main
        main[best], taken[wanted[best]], wanted[best] = wanted[best], True, _UNMATCHED


@inline
def _unite(whole: Floats, part: Floats) -> None:
    for side in range(2):
        whole[side], whole[side + 2] = min(whole[side], part[side]), max(whole[side + 2], part[side + 2])
    for column in (AREA, X_MOMENT, Y_MOMENT):
        whole[column] += part[column]


@inline
def _is_fragment(track: Record, predicted: Floats, main: Floats, blob: Floats) -> bool:
    """Whether a blob is a piece of the track: near its main blob, or stacked on it. Two who walk apart are not."""
    if _overlap(predicted, blob) < 0.5 * _extent(blob):
        return False
    stacked = min(main[2], blob[2]) > max(main[0], blob[0])
    return bool(_gap(main, blob) < _FRAGMENT_GAP * math.sqrt(track.area) * (3 if stacked else 1))


@inline
def _at_edge(box: Floats, width: int, height: int) -> bool:
    return bool(min(box[0], box[1], width - box[2], height - box[3]) < 1)


@inline
def _step_at_edge(before: Floats, now: Floats, axis: int, length: int, centre_step: float) -> float:
    """How far an object has moved that is partly out of view. Its centre also moves as more of it shows."""
    near, far = float(now[axis] - before[axis]), float(now[axis + 2] - before[axis + 2])
    near_cut, far_cut = min(now[axis], before[axis]) < 1, max(now[axis + 2], before[axis + 2]) > length - 1
    if near_cut != far_cut:
        return far if near_cut else near
    if abs(far - near) > _RESHAPED * (before[axis + 2] - before[axis]):
        return max(min(near, far), 0.0) + min(max(near, far), 0.0)
    return centre_step


@inline
def _follow(track: Record, seen: Floats, elapsed: float, width: int, height: int) -> None:
    seconds = elapsed + track.unseen
    kept = math.exp(-seconds / _MEMORY_SECONDS)
    # After an occlusion, the jump from the predicted to the real centre must not change the velocity.
    trust = 0.0 if track.merged else max(1 / track.hits, 1 - math.exp(-seconds / _VELOCITY_SECONDS))
    trust *= min(seen[AREA] / track.usual_area, 1) ** 4
    track.usual_area += (1 - kept) * (seen[AREA] - track.usual_area) + kept * max(seen[AREA] - track.usual_area, 0) / 2
    squared, cut = 0.0, _at_edge(track.box, width, height) or _at_edge(seen, width, height)
    for axis, length in enumerate((width, height)):
        centre = seen[X_MOMENT + axis] / (2 * seen[AREA])
        innovation, coasted = centre - track.centre[axis], track.velocity[axis] * track.unseen
        step = innovation + coasted
        own_step = _step_at_edge(track.box, seen, axis, length, innovation) + coasted if cut else step
        track.own_velocity[axis] += trust * (own_step / max(seconds, 1e-3) - track.own_velocity[axis])
        track.velocity[axis] += trust * (step / max(seconds, 1e-3) - track.velocity[axis])
        track.centre[axis], track.net[axis] = centre, kept * track.net[axis] + step
        squared += step * step
    for side in range(4):
        track.lagging_box[side] += (1 - kept) * (track.box[side] - track.lagging_box[side])
        track.box[side] = seen[side]
    track.path = kept * track.path + math.sqrt(squared)
    track.leap = max(kept * track.leap, math.sqrt(squared))
    track.wobble = kept * track.wobble + abs(seen[AREA] - track.area) / max(seen[AREA], track.area)
    track.steps = kept * track.steps + 1
    track.area, track.hits, track.unseen, track.merged = seen[AREA], track.hits + 1, 0, 0


@inline
def _coast(track: Record, predicted: Floats, within: Floats) -> None:
    """Move on as predicted, but not out of the blob that hides the track."""
    for axis in range(2):
        before, beyond = within[axis] - predicted[axis], within[axis + 2] - predicted[axis + 2]
        step = predicted[axis] - track.box[axis] + max(before, 0) + min(beyond, 0)
        track.box[axis] += step
        track.box[axis + 2] += step
        track.centre[axis] += step


@inline
def _begin(track: Record, blob: Floats) -> None:
    track.alive, track.id, track.hits, track.area = True, 0, 1, blob[AREA]
    track.age = track.unseen = track.merged = track.path = track.leap = track.wobble = track.steps = 0
    track.usual_area = track.area
    track.looked, track.counted = 1e6, 0
    for side in range(4):
        track.box[side] = track.first_box[side] = track.lagging_box[side] = blob[side]
    for axis in range(2):
        track.centre[axis] = blob[X_MOMENT + axis] / (2 * blob[AREA])
        track.velocity[axis] = track.own_velocity[axis] = track.net[axis] = 0


@kernel
def associate(tracks: Array, found: Integers, elapsed: float, width: int, height: int) -> None:
    """Move the tracks on by one frame, begin candidates for new blobs, and end what has gone.

    `tracks` is (slots,) of `TRACK`, changed in place. `found` is a `Blobs.table`, and `elapsed` is in seconds.
    """
    blobs = found.astype(np.float32)
    live = np.flatnonzero(tracks["alive"])
    predicted = np.empty((len(tracks), 4), np.float32)
    for index in live:
        for side in range(4):
            predicted[index, side] = tracks[index].box[side] + tracks[index].velocity[side % 2] * elapsed
    main = _match(tracks, live, predicted, blobs, elapsed)

    # Occlusion: an unmatched confirmed track may lie inside another's blob. Both then coast on their predictions.
    sharers = np.zeros(len(blobs), np.int64)
    for index in live:
        if main[index] != _UNMATCHED and tracks[index].id:
            sharers[main[index]] += 1
    occluded = np.zeros(len(tracks), np.bool_)
    for index in live:
        for blob in range(len(blobs) if tracks[index].id and main[index] == _UNMATCHED else 0):
            if sharers[blob] and _overlap(predicted[index], blobs[blob]) > _HIDDEN * _extent(predicted[index]):
                main[index], occluded[index] = blob, True
                sharers[blob] += 1
                break

    used, seen = sharers > 0, blobs.copy()
    for confirmed in (True, False):
        for index in live:
            if main[index] == _UNMATCHED or (tracks[index].id > 0) != confirmed:
                continue
            if used[main[index]] and not confirmed:
                tracks[index].alive, tracks[index].rejection = False, 0  # It was a piece of something known.
                continue
            used[main[index]] = True
            for blob in range(len(blobs) if confirmed else 0):
                if not used[blob] and _is_fragment(tracks[index], predicted[index], blobs[main[index]], blobs[blob]):
                    _unite(seen[main[index]], blobs[blob])
                    used[blob] = True

    for index in live:
        track = tracks[index]
        track.age += elapsed
        track.looked += elapsed
        if main[index] == _UNMATCHED:
            _coast(track, predicted[index], predicted[index])
            track.unseen += elapsed
            box = track.box
            at_edge = _at_edge(box, width, height)
            limit = _MAX_AGE_CANDIDATE if not track.id else _MAX_AGE_AT_EDGE if at_edge else _MAX_AGE_TRACK
            track.alive = track.unseen <= limit and min(box[2], box[3], width - box[0], height - box[1]) > 1
        elif sharers[main[index]] > 1:
            _coast(track, predicted[index], seen[main[index]])
            track.unseen, track.merged = 0, track.merged + elapsed
            # End an occluded track that stays merged for long, or is so small that it was a fragment of the other.
            speck = track.area < 0.15 * seen[main[index], AREA] and track.age < 2 * track.merged + 2
            track.alive = not (occluded[index] and (speck or track.merged > _MAX_MERGED_SECONDS))
        elif track.alive:
            _follow(track, seen[main[index]], elapsed, width, height)

    slot = 0
    for new_blob in range(len(blobs)):
        if used[new_blob]:
            continue
        while slot < len(tracks) and (tracks[slot].alive or tracks[slot].rejection):
            slot += 1
        if slot < len(tracks):
            _begin(tracks[slot], blobs[new_blob])
