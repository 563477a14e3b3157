"""Seconds since the first frame, from timestamps that may be missing or may start again."""


class Timeline:
    """Follows the timestamps while they advance. Where they do not, a frame takes one nominal interval."""

    def __init__(self, fps: float) -> None:
        self._interval = 1 / fps
        self._origin: float | None = None
        self._last: float | None = None

    def place(self, stamp: float | None) -> float:
        """The time of the next frame, to the microsecond."""
        t = 0.0 if self._last is None else self._last + self._interval
        if stamp is not None:
            if self._origin is not None and self._last is not None and stamp - self._origin >= self._last:
                t = stamp - self._origin
            else:
                self._origin = stamp - t
        self._last = t
        return round(t, 6)
