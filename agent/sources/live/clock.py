"""When each frame was captured, on the monotonic clock, however late the network delivers it."""

import math
from collections import deque
from statistics import median_low

MAX_LAG_SECONDS = 30.0
"""No frame counts as older than this when it arrives."""

_LATE_SECONDS = 0.25
_QUICK = 0.75
"""Frames that are closer than this share of the usual interval belong to a burst after a stall."""
_LONGEST_HOLD_SECONDS = 0.25
_RATE_SECONDS, _RATE_SAMPLES = 1.0, 31
_RATE_TOLERANCE = 0.1
_SETTLING_SECONDS = 3.0


class Rate:
    """Seconds per frame, or per unit of timestamp. It is a median, so a stall or a burst does not move it."""

    def __init__(self) -> None:
        self.seconds: float | None = None
        self._samples: deque[float] = deque(maxlen=_RATE_SAMPLES)
        self._since: float | None = None
        self._units = 0.0

    def count(self, now: float, units: float = 1.0) -> None:
        if self._since is None:
            self._since = now
            return
        self._units += units
        if now - self._since >= _RATE_SECONDS:
            self._samples.append((now - self._since) / self._units)
            self.seconds, self._since, self._units = median_low(self._samples), now, 0.0


class CaptureClock:
    """Steps by the stream's timestamps, or in a burst by its usual interval, and never past a frame's arrival.

    Only steps are taken from the timestamps, so they may start anywhere, jump, wrap and drift.
    """

    def __init__(self) -> None:
        self._frames, self._stamps = Rate(), Rate()
        self._captured = -math.inf
        self.restart()

    @property
    def interval(self) -> float | None:
        """The usual seconds between frames, once that is known."""
        return self._frames.seconds

    def restart(self) -> None:
        """Call for each new connection, whose first frames are fresh and no burst of old ones."""
        self._arrived: float | None = None
        self._stamp: float | None = None
        self._settled_at = -math.inf
        self._least_lag = self._earlier_lag = 0.0

    def hold_time(self, arrived: float, stamp: float | None) -> float:
        """Seconds to wait for the next frame before placing this one.

        A late frame without a timestamp is old if a burst follows it, and fresh if none does.
        """
        if self._step_to(stamp) or self._arrived is None or self.interval is None or self._is_quick(arrived):
            return 0.0
        if arrived - self._captured - self.interval < max(_LATE_SECONDS, self.interval / 2):
            return 0.0
        return min(_QUICK * self.interval, _LONGEST_HOLD_SECONDS)

    def place(self, arrived: float, stamp: float | None, *, opens_burst: bool = False) -> float:
        """The next frame's capture time, which never decreases."""
        captured = arrived
        if step := self._step_to(stamp):
            # Some cameras count their timestamps at a rate that they do not keep.
            scale = self._stamps.seconds or 1.0
            captured = self._captured + step * (scale if abs(scale - 1) > _RATE_TOLERANCE else 1.0)
            self._stamps.count(arrived, step)
        elif self.interval is not None and (opens_burst or self._is_quick(arrived)):
            captured = self._captured + self.interval
        self._frames.count(arrived)
        lag = self._settle(min(max(arrived - captured, 0.0), MAX_LAG_SECONDS), arrived)
        self._arrived, self._stamp, self._captured = arrived, stamp, max(arrived - lag, self._captured)
        return self._captured

    def _step_to(self, stamp: float | None) -> float:
        """0 where the timestamps do not tell."""
        return 0.0 if stamp is None or self._stamp is None else max(stamp - self._stamp, 0.0)

    def _is_quick(self, arrived: float) -> bool:
        return self._arrived is not None and arrived - self._arrived < _QUICK * (self.interval or 0.0)

    def _settle(self, lag: float, now: float) -> float:
        """The lag less its lasting part, which is clock drift or time that the camera lost, and no network delay."""
        self._least_lag = min(self._least_lag, lag)
        if now - self._settled_at < _SETTLING_SECONDS:
            return lag
        is_shrinking = self._least_lag < self._earlier_lag - _LATE_SECONDS
        lasting = 0.0 if is_shrinking else min(self._least_lag, self._earlier_lag)
        self._settled_at, self._earlier_lag, self._least_lag = now, self._least_lag - lasting, lag - lasting
        return lag - lasting
