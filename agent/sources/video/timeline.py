"""Seconds since the first frame, from timestamps that may be missing, out of order, or start again."""

_RESTART = 1.0
"""A longer step back, in seconds, is a new clock. A shorter one is disorder, which must not add up to a drift."""


class Timeline:
    """Follows the timestamps where it can. Where it cannot, a frame takes one nominal interval."""

    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps
        self._origin: float | None = None
        self._last: float | None = None

    def place(self, stamp: float | None) -> float:
        """The time of the next frame, to the microsecond."""
        t = 0.0 if self._last is None else self._last + self._interval
        if stamp is not None:
            if self._origin is None or self._last is None or stamp - self._origin < self._last - _RESTART:
                self._origin = stamp - t
            else:
                t = max(stamp - self._origin, self._last)
        self._last = t
        return round(t, 6)
