"""The geometry of the report's charts. The template draws it as SVG, and escapes every name."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from algorithms.metrics import Confusion


@dataclass(frozen=True, slots=True)
class Axis:
    """Places values between 0 and 100, as percentages of the plot."""

    low: float
    high: float
    ticks: Sequence[float]
    logarithmic: bool = False

    def place(self, value: float) -> float:
        low, high, at = (math.log(v) if self.logarithmic else v for v in (self.low, self.high, value))
        return round(100 * (at - low) / (high - low), 2)


F_AXIS = Axis(0, 1, (0, 0.25, 0.5, 0.75, 1))


def linear_axis(low: float, high: float) -> Axis:
    """With up to seven ticks at round values."""
    high = high if high > low else low + 1
    power = 10 ** math.floor(math.log10((high - low) / 6))
    step = next(power * factor for factor in (1, 2, 5, 10) if power * factor * 6 >= high - low)
    counts = range(math.ceil(low / step - 1e-9), math.floor(high / step + 1e-9) + 1)
    return Axis(low, high, [count * step for count in counts])


def f_axis(values: Sequence[float]) -> Axis:
    """Only the tenths that are in use, since a sweep's scores lie close together."""
    return linear_axis(max(math.floor(min(values) * 10 - 0.2), 0) / 10, min(math.ceil(max(values) * 10 + 0.2), 10) / 10)


def ratio_axis(ratios: Sequence[float]) -> Axis:
    low, high = math.floor(math.log2(min(ratios)) - 0.2), math.ceil(math.log2(max(ratios)) + 0.2)
    powers = range(low, high + 1, math.ceil((high - low) / 7))
    return Axis(2.0**low, 2.0**high, [2.0**power for power in powers], logarithmic=True)


def pareto_front(points: Sequence[tuple[float, float]]) -> list[tuple[float, float]]:
    """The points that no other beats on both axes, from right to left."""
    front: list[tuple[float, float]] = []
    for point in sorted(points, reverse=True):
        if not front or point[1] > front[-1][1]:
            front.append(point)
    return front


def f_path(timeline: Sequence[tuple[float, Confusion]], time: Axis) -> str:
    """An SVG path. It breaks where nothing is labelled as foreground, since F says nothing there."""
    steps, drawing = [], False
    for t, counts in timeline:
        if has_foreground := counts.tp + counts.fn > 0:
            point = f"{time.place(t):g} {100 - F_AXIS.place(counts.f_measure):g}"
            steps.append(f"L{point}" if drawing else f"M{point}h0")
        drawing = has_foreground
    return "".join(steps)
