"""The point of a track, and the margin around it, that zones and lines test."""

import math

from agent.sources import Size
from algorithms.objects.tracking import Track

_MARGIN_PER_DIAGONAL = 0.015


def foot_point(track: Track) -> tuple[float, float]:
    """The middle of the box's lowest row: under perspective, the one point that says where on the ground it is."""
    left, _, right, bottom = track.corners
    return (left + right) / 2, bottom - 0.5


def jitter_margin(size: Size) -> float:
    """Working pixels by which a track must clear an edge before it counts as past it."""
    return max(_MARGIN_PER_DIAGONAL * math.hypot(*size), 2.0)
