"""Frame rate and latency over the time between two reports."""

from dataclasses import dataclass


@dataclass(slots=True)
class Meter:
    """Times are seconds on the monotonic clock."""

    since: float
    frames: int = 0
    total_latency: float = 0.0
    max_latency: float = 0.0

    def add(self, latency: float) -> None:
        self.frames += 1
        self.total_latency += latency
        self.max_latency = max(self.max_latency, latency)

    def fps(self, now: float) -> float:
        return round(self.frames / (now - self.since), 2)

    @property
    def latency_ms(self) -> float:
        return round(1000 * self.total_latency / max(self.frames, 1), 2)

    @property
    def max_latency_ms(self) -> float:
        return round(1000 * self.max_latency, 2)
