"""The colours and the cues of detections, from a bounded sample of their pixels."""

import math

import numpy as np
from numpy import float32 as f32

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.diagnostics import Evidence
from algorithms.jit import inline, kernel
from algorithms.objects.tracking.records import CUES, Record

CONFIDENCE, _SIGNIFICANCE, _DYNAMICS, _OUTLINE, _KEPT_TEXTURE, _BRIGHTENING, STIR, _NOVELTY = range(len(CUES))
_ROWS, _COLUMNS = 15, 6  # Of the samples in a detection.
_SIDE = 8  # Samples along a side of the picture, or of a detection's surroundings.
_FLOOR = f32(0.5)  # Levels: the least noise.


@inline
def read_colour(image: Image, y: int, x: int, colour: Floats) -> None:
    """The sum of each third of the bands, into (3,). A value that is no usable number counts as 0."""
    bands = image.shape[2]
    for group in range(3):
        first, total = group * bands // 3, f32(0)
        for band in range(first, max((group + 1) * bands // 3, first + 1)):
            value = f32(image[y, x, band])
            total += value if abs(value) < f32(1e30) else f32(0)
        colour[group] = total


@inline
def _colour_weight(colour: Floats, group: int, palette: Floats) -> f32:
    """What stands out from the picture may also vary more."""
    return f32(1 / (f32(2) * palette[1, group] + abs(colour[group] - palette[0, group])))


@inline
def colour_distance(one: Floats, other: Floats, palette: Floats) -> float:
    """About 0.1 for the same surface, and 0.5 or more for clearly different ones."""
    total = f32(0)
    for group in range(3):
        total += abs(one[group] - other[group]) * _colour_weight(one, group, palette)
    return float(total)


@kernel
def measure_palette(image: Image) -> Floats:
    """(2, 3): the picture's mean colour, and the unit of a difference in colour."""
    samples, palette = np.empty((_SIDE * _SIDE, 3), f32), np.zeros((2, 3), f32)
    for index, colour in enumerate(samples):
        y, x = _spread(index // _SIDE, _SIDE, 0, image.shape[0]), _spread(index % _SIDE, _SIDE, 0, image.shape[1])
        read_colour(image, y, x, colour)
    for group in range(3):
        mean = spread = f32(0)
        for colour in samples:
            mean += colour[group] / f32(len(samples))
        for colour in samples:
            spread += abs(colour[group] - mean) / f32(len(samples))
        # The spread stands in for the brightness where that is mostly an offset, as in raw thermal counts.
        palette[0, group], palette[1, group] = mean, max(min(abs(mean), f32(12) * spread), spread, f32(1e-12))
    return palette


@inline
def _spread(index: int, count: int, start: int, stop: int) -> int:
    """The middle of part `index`, of so many equal parts of a range."""
    return start + int((index + 0.5) * ((stop - start) / count))


@inline
def _cell(evidence: Evidence, y: int, x: int) -> tuple[int, int]:
    rows, columns = evidence.luma.shape
    scale = 1 / evidence.cell  # Dividing integers is several times slower.
    i, j = int((y - evidence.shift[1] + 0.5) * scale) + 1, int((x - evidence.shift[0] + 0.5) * scale) + 1
    return min(max(i, 1), rows - 2), min(max(j, 1), columns - 2)


@inline
def _slope(plane: Floats, i: int, j: int) -> tuple[f32, f32]:
    return plane[i, j + 1] - plane[i, j - 1], plane[i + 1, j] - plane[i - 1, j]


@inline
def _stirs(evidence: Evidence, i: int, j: int) -> bool:
    """Whether an edge has just moved. Light changes edges slowly and in proportion, so it does not count."""
    (x, y), (old_x, old_y) = _slope(evidence.luma, i, j), _slope(evidence.recent, i, j)
    return bool(abs(x - old_x) + abs(y - old_y) > 5 * (evidence.noise[i, j] + _FLOOR) + (abs(x) + abs(y)) / 10)


@inline
def _sample(box: Floats, mask: Mask, inside: Array, rim: Array) -> tuple[int, int]:
    """Fill `inside` and `rim` with (y, x) of foreground pixels, and return how many each has."""
    left, top = max(int(box[0]), 0), max(int(box[1]), 0)
    right, bottom = min(int(box[2]), mask.shape[1]), min(int(box[3]), mask.shape[0])
    rows, count, ends = min(_ROWS, bottom - top), 0, 0
    for row in range(rows):
        y, first, last = _spread(row, rows, top, bottom), left, right - 1
        while first <= last and not mask[y, first]:
            first += 1
        while first < last and not mask[y, last]:
            last -= 1
        if first > last:
            continue
        rim[ends, 0], rim[ends, 1], rim[ends + 1, 0], rim[ends + 1, 1] = y, first, y, last
        ends, columns = ends + 2, min(_COLUMNS, last + 1 - first)
        for column in range(columns):
            x = _spread(column, columns, first, last + 1)
            inside[count, 0], inside[count, 1] = y, x
            count += mask[y, x] != 0
    return count, ends


@inline
def _read_evidence(detection: Record, evidence: Evidence, inside: Array, rim: Array) -> None:
    cues, share = detection.cues, f32(1 / len(inside))
    both, frame, scene = f32(0), f32(0), f32(0)
    for y, x in inside:
        i, j = _cell(evidence, y, x)
        luma, expected, noise = evidence.luma[i, j], evidence.expected[i, j], evidence.noise[i, j] + _FLOOR
        cues[CONFIDENCE] += share * evidence.confidence[i, j] / f32(255)
        cues[_SIGNIFICANCE] += share * abs(luma - expected) / noise
        cues[_DYNAMICS] += share * noise
        cues[_BRIGHTENING] += share * (luma - expected) / (luma + expected + f32(20))
        cues[STIR] += share * _stirs(evidence, i, j)
        (across, down), (old_across, old_down) = _slope(evidence.luma, i, j), _slope(evidence.expected, i, j)
        both += across * old_across + down * old_down
        frame += across * across + down * down + noise
        scene += old_across * old_across + old_down * old_down + noise
    cues[_KEPT_TEXTURE] = both / math.sqrt(frame * scene)
    frame = scene = f32(4 * len(rim))
    for y, x in rim:
        i, j = _cell(evidence, y, x)
        (across, down), (old_across, old_down) = _slope(evidence.luma, i, j), _slope(evidence.expected, i, j)
        frame, scene = frame + abs(across) + abs(down), scene + abs(old_across) + abs(old_down)
    cues[_OUTLINE] = (frame - scene) / (frame + scene)


@inline
def _novelty(box: Floats, colours: Floats, image: Image, mask: Mask, palette: Floats, around: Floats) -> float:
    """The mean distance of `colours` from the nearest in the background around. `around` is scratch space."""
    margin, count = int(math.sqrt((box[2] - box[0]) * (box[3] - box[1])) / 2) + 6, 0
    for index in range(_SIDE * _SIDE):
        y = _spread(index // _SIDE, _SIDE, max(int(box[1]) - margin, 0), min(int(box[3]) + margin, mask.shape[0]))
        x = _spread(index % _SIDE, _SIDE, max(int(box[0]) - margin, 0), min(int(box[2]) + margin, mask.shape[1]))
        if not mask[y, x]:
            read_colour(image, y, x, around[count])
            count += 1
    total, picks = 0.0, min(len(colours), _SIDE)
    for pick in range(picks):
        own, nearest = colours[_spread(pick, picks, 0, len(colours))], f32(1)
        a, b, c = _colour_weight(own, 0, palette), _colour_weight(own, 1, palette), _colour_weight(own, 2, palette)
        for other in range(count):
            distance = a * abs(own[0] - around[other, 0]) + b * abs(own[1] - around[other, 1])
            nearest = min(nearest, distance + c * abs(own[2] - around[other, 2]))
        total += float(nearest)
    return total / picks


@kernel
def describe(detections: Array, image: Image, mask: Mask, evidence: Evidence, palette: Floats) -> None:
    """Fill the colours and cues of (n,) `DETECTION`, which are zero. `evidence` may have empty planes."""
    inside, rim = np.empty((_ROWS * _COLUMNS + 1, 2), np.int64), np.empty((2 * _ROWS, 2), np.int64)
    colours, around = np.empty((len(inside), 3), f32), np.empty((_SIDE * _SIDE, 3), f32)
    unrest = f32(0)  # Shake, rain and keyframes stir the whole picture.
    for index in range(_SIDE * _SIDE if evidence.luma.size else 0):
        y, x = _spread(index // _SIDE, _SIDE, 0, mask.shape[0]), _spread(index % _SIDE, _SIDE, 0, mask.shape[1])
        i, j = _cell(evidence, y, x)
        unrest += f32(not mask[y, x] and _stirs(evidence, i, j)) / f32(_SIDE * _SIDE)
    for detection in detections:
        count, ends = _sample(detection.box, mask, inside, rim)
        if not count:
            continue
        for index in range(count):
            read_colour(image, inside[index, 0], inside[index, 1], colours[index])
        for part in range(3):
            first = part * count // 3
            last = max((part + 1) * count // 3, first + 1)
            for index in range(first, last):
                for group in range(3):
                    detection.colours[part, group] += colours[index, group] / f32(last - first)
        detection.cues[_NOVELTY] = _novelty(detection.box, colours[:count], image, mask, palette, around)
        if evidence.luma.size:
            _read_evidence(detection, evidence, inside[:count], rim[:ends])
            detection.cues[STIR] = max(detection.cues[STIR] - 2 * unrest, 0)
