"""How much each unfolding counts."""

from algorithms.arrays import Array
from algorithms.parameters import number

SPATIAL_WEIGHT = 0.02
"""A background has a low rank across frames but not down or across the picture, where equal weights would blur it."""
_LEAST_WEIGHT, _MOST_WEIGHT = 1e-6, 1e6


def mode_weights(spatial_weight: float, axes: Array) -> list[float]:
    """1 for the frames' unfolding, which is at `axes[0]`, and `spatial_weight` for the others."""
    weight = number("spatial_weight", spatial_weight, _LEAST_WEIGHT, _MOST_WEIGHT)
    return [1.0 if mode == axes[0] else weight for mode in range(len(axes))]
