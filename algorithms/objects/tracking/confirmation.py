"""Whether a candidate is an object."""

import math
from typing import Any

import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.jit import inline, kernel

MEASURES = ("slot", "seconds", "sightings", "area", "travel", "journey", "straightness", "wobble", "fill", "clutter", "everywhere", "prominence", "fall", "speed", "edge", "path")
CLUTTER_GRID = (3, 6, 8)


@inline
def _translation(box: Floats, earlier: Floats, width: int, height: int) -> float:
    squared = 0.0
    for axis, length in enumerate((width, height)):
        near, far = box[axis] - earlier[axis], box[axis + 2] - earlier[axis + 2]
        if earlier[axis] < 1:
            near = far
        elif earlier[axis + 2] > length - 1:
            far = near
        squared += min(near * near, far * far) if near * far > 0 else 0.0
    return math.sqrt(squared)


@kernel
def measure(tracks: Array, clutter: Floats, elapsed: float, width: int, height: int) -> Floats:
    clutter *= np.float32(math.exp(-elapsed / 5))
    rows, columns = clutter.shape[1:]
    out = np.empty((len(tracks), len(MEASURES)), np.float32)
    count = 0
    for track in tracks:
        if track.alive and track.sightings == 1 and track.age == 0:
            i, j = int(track.centre[1] * rows / height), int(track.centre[0] * columns / width)
            clutter[0, i, j] += 1
            clutter[1, i, j] += track.area
    for slot, track in enumerate(tracks):
        if track.alive and not track.id and track.sightings >= 3 and track.unseen == 0:
            i, j = int(track.centre[1] * rows / height), int(track.centre[0] * columns / width)
            births = clutter[0, max(i - 1, 0) : i + 2, max(j - 1, 0) : j + 2].sum()
            size, box = math.sqrt(track.area), track.box
            net = math.hypot(track.net[0], track.net[1])
            values = (
                float(slot), float(track.age), float(track.sightings), float(track.area / (width * height)),
                _translation(box, track.lagging_box, width, height) / size, _translation(box, track.first_box, width, height) / size,
                net / (track.path + 1), float(track.wobble / track.steps), float(track.area / ((box[2] - box[0]) * (box[3] - box[1]))),
                float(births), float(clutter[0].sum()), float(track.area * clutter[0].sum() / clutter[1].sum()), track.net[1] / (net + 1),
                math.hypot(track.velocity[0], track.velocity[1]) / size, 1.0 * (min(box[0], box[1], width - box[2], height - box[3]) < 1), track.path / size,
            )
            for k in range(len(MEASURES)):
                out[count, k] = np.float64(0)
            for k, v in enumerate((np.float64(values[0]), np.float64(values[1]), np.float64(values[2]), np.float64(values[3]), np.float64(values[4]), np.float64(values[5]), np.float64(values[6]), np.float64(values[7]), np.float64(values[8]), np.float64(values[9]), np.float64(values[10]), np.float64(values[11]), np.float64(values[12]), np.float64(values[13]), np.float64(values[14]), np.float64(values[15]))):
                out[count, k] = v
            count += 1
    return out[:count]


def distinctness(image: Image, mask: Mask, box: Any) -> float:
    left, top, right, bottom = (int(v) for v in box)
    margin = int(0.5 * math.sqrt((right - left) * (bottom - top))) + 8
    window = np.s_[max(top - margin, 0) : bottom + margin, max(left - margin, 0) : right + margin]
    image = np.atleast_3d(image)
    inner = image[top:bottom, left:right][mask[top:bottom, left:right] > 0]
    outer = image[window][mask[window] == 0]
    if not len(outer) or not len(inner):
        return 1.0
    inner, outer = (p[:: max(len(p) // n, 1)].astype(np.float32) for p, n in ((inner, 40), (outer, 150)))
    distance = np.sqrt(np.sort(((inner[:, None] - outer) ** 2).mean(2), axis=1)[:, min(3, len(outer) - 1)])
    return float(np.quantile(distance, 0.7) / (outer.mean() + 1e-9))
