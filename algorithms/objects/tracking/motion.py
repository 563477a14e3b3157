"""One track from frame to frame: its prediction, its update from a detection, and the means that describe it."""

import math

from algorithms.arrays import Array, Floats
from algorithms.jit import inline, kernel
from algorithms.objects.tracking.appearance import colour_distance
from algorithms.objects.tracking.boxes import common_shift, is_upright
from algorithms.objects.tracking.perspective import walker_height
from algorithms.objects.tracking.records import Record

_VELOCITY_SECONDS, _SHAPE_SECONDS, _LAG_SECONDS = 0.4, 1.0, 4.0
_MEMORY_SECONDS, _MEMORY_FRAMES = 1.2, 5  # The means cover the longer of these.
_GROWTH_RATE = 0.7  # Of its usual size, in a frame. Shrinking is slower, since it may be occlusion.
_HIDDEN = 0.8  # A track is partly hidden if less than this share of its usual area shows.
_SHARED_TRUST = 0.4  # A place within a shared blob says less about velocity.
_DISTRUST = 4.0  # Nor does one that shrinks, by this power of the share that shows.
_RESHAPED = 0.2  # A box whose length changes by this share has moved only as far as both its ends have.


@kernel
def predict(tracks: Array, elapsed: float) -> None:
    for track in tracks:
        for side in range(4 if track.alive else 0):
            track.predicted[side] = track.box[side] + track.velocity[side % 2] * elapsed


@inline
def colour_change(track: Record, detection: Record, palette: Floats) -> float:
    total = 0.0
    for part in range(3):
        total += colour_distance(track.colours[part], detection.colours[part], palette)
    return total / 3


@inline
def _blend(mean: Floats, sample: Floats, rate: float) -> None:
    for index in range(len(mean)):
        mean[index] += rate * (sample[index] - mean[index])


@inline
def begin(track: Record, seen: Record) -> None:
    """Make a record that is all zeros a new candidate."""
    track.alive, track.hits, track.paired, track.was_alone = True, 1, seen.shared, not seen.shared
    track.area = track.usual_area = track.waypoint_area = seen.area
    for side in range(4):
        track.box[side] = track.first_box[side] = track.lagging_box[side] = track.anchor[side] = seen.box[side]
    for axis in range(2):
        track.centre[axis] = track.waypoint[axis] = seen.centre[axis]
        track.usual_size[axis] = seen.box[axis + 2] - seen.box[axis]
    for part in range(3):
        _blend(track.colours[part], seen.colours[part], 1.0)
    _blend(track.cues, seen.cues, 1.0)


@inline
def coast(track: Record, elapsed: float) -> None:
    track.unseen += elapsed
    for side in range(4):
        track.box[side] = track.predicted[side]


@inline
def stay_behind(track: Record, front: Record, elapsed: float) -> None:
    """A track that is hidden behind another has stopped or turned if its prediction comes out, and it does not."""
    for axis in range(2):
        slack = (track.box[axis + 2] - track.box[axis]) / 4
        step = max(front.box[axis] - slack - track.box[axis], 0) + min(
            front.box[axis + 2] + slack - track.box[axis + 2], 0
        )
        track.box[axis] += step
        track.box[axis + 2] += step
        if step:
            track.velocity[axis] += (1 - math.exp(-elapsed / _VELOCITY_SECONDS)) * (
                front.velocity[axis] - track.velocity[axis]
            )


@inline
def _summarise(track: Record, seen: Record, seconds: float, palette: Floats) -> None:
    """Add the step to `seen`, which took so long, to the track's means."""
    track.steps = track.steps * max(math.exp(-seconds / _MEMORY_SECONDS), 1 - 1 / _MEMORY_FRAMES) + 1
    rate, across, down = 1 / track.steps, seen.centre[0] - track.centre[0], seen.centre[1] - track.centre[1]
    error = math.hypot(across - track.net[0], down - track.net[1])
    track.surprise += (error - track.surprise) * (1 if track.hits < 3 else rate)
    track.net[0] += rate * (across - track.net[0])
    track.net[1] += rate * (down - track.net[1])
    track.path += rate * (math.hypot(across, down) - track.path)
    track.wobble += rate * (abs(seen.area - track.area) / max(seen.area, track.area) - track.wobble)
    track.recolouring += rate * (min(colour_change(track, seen, palette), 1) - track.recolouring)
    track.misses += rate * ((track.unseen > 0) - track.misses)
    _blend(track.cues, seen.cues, 1 / (track.steps + 0.5))
    _blend(track.centre, seen.centre, 1.0)
    _blend(track.lagging_box, track.box, 1 - math.exp(-seconds / _LAG_SECONDS))


@inline
def _note_progress(track: Record, seen: Record) -> None:
    """Add up the legs that go on as the one before did. A jump to another leaf or ripple loses most of the sum."""
    across, down = seen.centre[0] - track.waypoint[0], seen.centre[1] - track.waypoint[1]
    length, size, seconds = math.hypot(across, down), math.sqrt(seen.area), max(track.age - track.waypoint_age, 1e-3)
    if length > size / 3 + 1:
        speed, before = length / seconds, math.hypot(track.leg[0], track.leg[1])
        goes_on = 2 * (across * track.leg[0] + down * track.leg[1]) > length * before and speed < 3 * before
        is_alike = max(seen.area, track.waypoint_area) < 1.8 * min(seen.area, track.waypoint_area)
        track.progress = track.progress + min(length / size, 1) if goes_on and is_alike else track.progress / 2
        track.leg[0], track.leg[1], track.waypoint_area, track.waypoint_age = (
            across / seconds,
            down / seconds,
            seen.area,
            track.age,
        )
        _blend(track.waypoint, seen.centre, 1.0)


@inline
def _complete(track: Record, seen: Record, axis: int, length: int, rate: float) -> None:
    """Move the track's usual length towards the detection's, and give a shorter detection that length."""
    box, shown = seen.box, seen.box[axis + 2] - seen.box[axis]
    is_hidden = seen.area < _HIDDEN * track.usual_area
    is_short = shown < (1 if is_hidden else 1 - _RESHAPED) * track.usual_size[axis]
    track.usual_size[axis] += (shown - track.usual_size[axis]) * (rate if is_short else max(rate, _GROWTH_RATE))
    if track.id and is_short and box[axis] >= 1 and box[axis + 2] <= length - 1:
        # What is partly hidden is where it was predicted. Someone whose legs are together is where their trunk is.
        usual = track.usual_size[axis]
        middle = (track.predicted[axis] + track.predicted[axis + 2]) / 2 if is_hidden else seen.centre[axis]
        start = min(max(middle - usual / 2, box[axis + 2] - usual), box[axis])
        box[axis], box[axis + 2] = start, start + usual


@inline
def _steer(track: Record, box: Floats, axis: int, length: int, elapsed: float, trust: float) -> None:
    """Correct the velocity by the step to `box`."""
    near, far = box[axis] - track.box[axis], box[axis + 2] - track.box[axis + 2]
    is_cut = min(box[axis], track.box[axis]) < 1 or max(box[axis + 2], track.box[axis + 2]) > length - 1
    is_reshaped = abs(far - near) > _RESHAPED * (box[axis + 2] - box[axis])
    step = common_shift(box, track.box, axis, length) if is_cut or is_reshaped else (near + far) / 2
    track.velocity[axis] += trust * (step - track.velocity[axis] * elapsed) / (elapsed + track.unseen)


@inline
def follow(
    track: Record, seen: Record, elapsed: float, width: int, height: int, palette: Floats, plane: Floats
) -> None:
    seconds = elapsed + track.unseen
    _summarise(track, seen, seconds, palette)
    _note_progress(track, seen)
    # In a time-lapse the distance says more than the clock about how much has changed.
    passed = seconds + track.path / math.sqrt(track.usual_area) / 8
    trust = max(1 / track.hits, 1 - math.exp(-passed / _VELOCITY_SECONDS))
    trust *= _SHARED_TRUST if seen.shared else min(seen.area / track.usual_area, 1) ** (_DISTRUST * (track.hits > 3))
    rate, size = 1 - math.exp(-passed / _SHAPE_SECONDS), track.usual_size
    # A walker of whom little shows is behind something, and stays as large for as long as that lasts.
    typical = walker_height(plane, seen.centre[0], track.predicted[3])
    is_walker = abs(size[1] - typical) < typical / 4 and is_upright(size[0], size[1])
    least_height = 0.85 * typical if is_walker else 0.0
    if seen.box[3] - seen.box[1] <= 0.95 * least_height:
        rate = 0.0
    for axis, length in enumerate((width, height)):
        _complete(track, seen, axis, length, 1.0 if seen.shared else rate)
        _steer(track, seen.box, axis, length, elapsed, trust)
    size[1] = max(size[1], least_height)
    _blend(track.box, seen.box, 1.0)
    if not (seen.shared and track.id and track.was_alone):
        for part in range(3):
            _blend(track.colours[part], seen.colours[part], max(rate, 1 / (track.hits + 1)))
    is_hidden = seen.area < track.usual_area and not seen.shared
    track.usual_area += (seen.area - track.usual_area) * (rate if is_hidden else max(rate, _GROWTH_RATE))
    track.area, track.hits, track.unseen = seen.area, track.hits + 1, 0
    if not (seen.shared or track.was_alone):
        track.paired = 0  # It was half of a pair, and is not one itself.
    track.shared, track.was_alone = seen.shared, track.was_alone or not seen.shared
