"""A generated person over any footage."""

import math
from collections.abc import Iterator

import numpy as np

from algorithms.synthetic.footage import Footage, Sensor, Shot
from algorithms.synthetic.painting import paint_walker
from algorithms.synthetic.spectra import band_responses
from algorithms.synthetic.walker import Outfit, Walker

_AREA = 0.165  # Of a walking figure, in square body heights.
_PACE = 0.8  # Body heights a second.
_NOISE = 2.0


def add_walker(
    frames: Footage,
    share: float = 0.02,
    seed: int = 0,
    start: float = 0.0,
    duration: float | None = None,
    *,
    shadows: float = 0.0,
    bits: int | None = None,
) -> Iterator[Shot]:
    """Someone who covers `share` of the picture steps in at one side at `start`, and is added to the truth.

    They leave on the other side after `duration` seconds, by default at a walking pace.
    The seed chooses the clothes, the side and the line. `shadows` is as for a `Scene`.
    """
    if not 0 < share <= 1:
        raise ValueError(f"a walker's share of the picture must be above 0 and at most 1, not {share}")
    rng = np.random.default_rng(seed)
    sensor = None
    for t, frame, truth in frames:
        if sensor is None:
            sensor = Sensor(frame, bits)
            aspect, responses = sensor.width / sensor.height, band_responses(sensor.bands)
            walker = _cast(rng, share, aspect, start, duration)
        if (pose := walker.pose(t, aspect)) is None:
            yield t, frame, truth
            continue
        light, figure = sensor.levels(frame), np.zeros_like(truth)
        paint_walker(walker, pose, light, figure, responses, shadows)
        # The figure hides the footage's own noise, and would be easier to find without any.
        covered = np.flatnonzero(figure)
        light.reshape(-1, sensor.bands)[covered] += rng.normal(0, _NOISE, (len(covered), sensor.bands))
        yield t, sensor.digitise(light), truth | figure


def _cast(rng: np.random.Generator, share: float, aspect: float, start: float, duration: float | None) -> Walker:
    height = math.sqrt(share * aspect / _AREA)
    margin = 0.1 * height / aspect
    if duration is None:
        duration = (1 + 2 * margin) * aspect / (_PACE * height)
    enter, leave = rng.permutation([-margin, 1 + margin])
    near, far = rng.uniform(min(max(height + 0.02, 0.6), 0.97), 0.97, 2)
    jacket, trousers = (rng.uniform(30, brightest) * rng.uniform(0.35, 1.15, 4) for brightest in (210, 120))
    outfit = Outfit(jacket=tuple(jacket), trousers=tuple(trousers))
    return Walker([(start, enter, near), (start + duration, leave, far)], height, outfit)
