"""Whether a candidate that has moved is an object.

Each sign against it adds doubt, and it is confirmed while the sum stays under a limit. Light, leaves, ripples and rain
all give rise to many short-lived candidates, so shape and speed count only among such clutter or in changing light.
In a calm scene anything that moves steadily passes, whatever it looks like.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from algorithms.objects.tracking.candidates import Candidate

_LIMIT = 6.1
_LIMIT_PER_SENSITIVITY = 4.0
_NOVEL = 0.25
_STARTING_SECONDS = 3.0  # Until then, nothing is known about the clutter.
_CHANGING_LIGHT = (0.015, 0.045)
_CLOUD = (0.12, 0.25)
_LARGE = (0.008, 0.03)  # Shares of the picture between which no drop, flake or ripple is left.


class Circumstances(NamedTuple):
    relit: float
    """The model's mean correction for light."""
    watched: float
    """Seconds since the tracker, or the model, began."""
    sensitivity: float


def judge(candidate: Candidate, now: Circumstances, look: Callable[[], float]) -> tuple[str, dict[str, float]]:
    """The weightiest doubt, or "" with the measurements if it passes. `look` gives the novelty, which is costly."""
    starting = _ramp(now.watched, _STARTING_SECONDS, 0)
    clutter = max(_ramp(candidate.births, 1.5, 5.5), _ramp(candidate.visits, 0.8, 1.5), starting)
    light = _ramp(now.relit, *_CHANGING_LIGHT)
    trouble = max(clutter, light)
    doubts = _doubts(candidate, now.relit, clutter, light, starting)
    limit = _LIMIT + _LIMIT_PER_SENSITIVITY * (now.sensitivity - 0.5)
    measurements = candidate._asdict() | {"relit": now.relit}
    if trouble and sum(doubts.values()) < limit:
        measurements["novelty"] = novelty = look()
        doubts["like_the_scene"] = 2 * trouble * _excess(_NOVEL, max(novelty, 0.03))
    if (total := sum(doubts.values())) >= limit:
        return max(doubts, key=doubts.__getitem__), {}
    return "", {name: round(value, 4) for name, value in (measurements | {"doubt": total}).items()}


def _doubts(it: Candidate, relit: float, clutter: float, light: float, starting: float) -> dict[str, float]:
    trouble, large = max(clutter, light), _ramp(it.area, *_LARGE)
    # Cars and boats are flat, solid and fast too. They clear themselves by their size and by going on.
    small, journey = 1 - 0.7 * large, large * min(_excess(it.distance, 2), 1) * _ramp(it.seconds, 0.7, 1.3)
    shape = 3 * min(_excess(it.aspect, 1), 1) + 6 * max(it.fill - 0.6, 0)
    strand = 22 * max(0.35 - it.fill, 0) + 1.5 * _excess(it.aspect, 3)
    # A patch of sun grows where it is, as someone who comes straight at the camera does.
    stationary = 3.5 * min(3 * light, 1) * (it.distance < 0.2) + 2 * clutter * (it.speed < 0.2)
    falling = 2 * min(_excess(it.speed, 2.5), 1.5) + 1.5 * min(abs(it.fall), 2)
    births = math.log(1 + max(it.births_nearby, 1)) + 0.4 * math.log(2 + max(it.births, 1))
    return {
        "too_brief": 1.5 * _excess(1, max(it.seconds, 0.2)) + 2.5 * starting,
        "in_place": 0.5 * math.log(1 / min(max(it.distance, 0.3), 2)) + stationary - journey,
        "erratic": 5 * it.wobble + 2 * it.leap + 9 * max(it.leap - 0.62, 0),
        "clutter": births * (1 - 0.3 * large) + 1.5 * _excess(it.visits, 0.8) + trouble * (small * shape + strand),
        "weather": clutter * (small * falling + 2 * _excess(0.003, it.area)),
        "light": 0.3 * light
        + 1.5 * large * _ramp(relit, *_CLOUD)
        + (2 * light + clutter) * min(_excess(it.area, _LARGE[1]), 1),
    }


def _ramp(value: float, zero: float, one: float) -> float:
    return min(max((value - zero) / (one - zero), 0.0), 1.0)


def _excess(value: float, usual: float) -> float:
    """The log of how many times `value` exceeds `usual`, or 0."""
    return math.log(value / usual) if value > usual else 0.0
