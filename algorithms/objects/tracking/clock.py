"""The time from frame to frame, as the tracker's motion model should see it."""

_LONGEST_STEP = 3.0  # Seconds. No velocity predicts across more.
_MOST_AHEAD = 1.0  # Seconds.


class Clock:
    """Frames that are stamped in bursts were taken evenly, so they get a usual step, which the next gap repays."""

    def __init__(self) -> None:
        self._time: float | None = None
        self._usual, self._ahead = 0.1, 0.0

    def step(self, t: float) -> float:
        """Seconds since the last frame, which are never 0."""
        step = self._usual if self._time is None else float(min(max(t - self._time, 0.0), _LONGEST_STEP))
        self._time = t
        self._usual = max(self._usual + (min(step, 8 * self._usual) - self._usual) / 10, 1e-3)
        if step < self._usual / 5:
            self._ahead = min(self._ahead + self._usual - step, _MOST_AHEAD)
            return self._usual
        repaid = min(self._ahead, max(step - self._usual, 0.0))
        self._ahead -= repaid
        return step - repaid
