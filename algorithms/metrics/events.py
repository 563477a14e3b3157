"""Events against labelled intervals: recall, false events and delay."""

from bisect import bisect_left
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import accumulate
from statistics import median
from typing import NamedTuple


class Interval(NamedTuple):
    """In seconds, both ends included."""

    start: float
    end: float


@dataclass(frozen=True, slots=True)
class EventScore:
    labels: tuple[Interval, ...]
    events: tuple[Interval, ...]
    delays: tuple[float | None, ...]
    """For each label, from its start until an event was on. None if it was missed."""
    false_events: tuple[Interval, ...]
    seconds: float

    @classmethod
    def of(
        cls, events: Iterable[Interval], labels: Iterable[Interval], seconds: float, tolerance: float = 0.0
    ) -> EventScore:
        """An event and a label match if they overlap or lie within `tolerance`. Either may match several."""
        found, wanted = tuple(sorted(events)), tuple(sorted(labels))
        delays = tuple(
            None if match is None else max(match.start - label.start, 0.0)
            for label, match in zip(wanted, _earliest_matches(wanted, found, tolerance), strict=True)
        )
        matches = _earliest_matches(found, wanted, tolerance)
        false = tuple(event for event, match in zip(found, matches, strict=True) if match is None)
        return cls(wanted, found, delays, false, seconds)

    @property
    def missed(self) -> tuple[Interval, ...]:
        return tuple(label for label, delay in zip(self.labels, self.delays, strict=True) if delay is None)

    @property
    def recall(self) -> float | None:
        return 1 - len(self.missed) / len(self.labels) if self.labels else None

    @property
    def false_per_hour(self) -> float | None:
        return 3600 * len(self.false_events) / self.seconds if self.seconds else None

    @property
    def median_delay(self) -> float | None:
        delays = [delay for delay in self.delays if delay is not None]
        return median(delays) if delays else None

    @property
    def max_delay(self) -> float | None:
        return max((delay for delay in self.delays if delay is not None), default=None)

    @property
    def share_on(self) -> float | None:
        """Of the recording. One endless event has full recall and is never false, and shows only here."""
        return sum(end - start for start, end in self.events) / self.seconds if self.seconds else None


def _earliest_matches(
    queries: Iterable[Interval], ordered: tuple[Interval, ...], tolerance: float
) -> Iterable[Interval | None]:
    reach = list(accumulate((interval.end for interval in ordered), max))
    for query in queries:
        index = bisect_left(reach, query.start - tolerance)
        yield ordered[index] if index < len(ordered) and ordered[index].start <= query.end + tolerance else None
