"""Keeps a brief problem listed for long enough to be seen."""

import math

LISTED_SECONDS = 30.0


class RecentProblem:
    """While it is listed, only a worse case changes its text, since each change is a message and a log line."""

    def __init__(self) -> None:
        self._detail, self._severity, self._until = "", 0.0, -math.inf

    def report(self, detail: str, now: float, severity: float = 0.0) -> None:
        if now >= self._until or severity > self._severity:
            self._detail, self._severity = detail, severity
        self._until = now + LISTED_SECONDS

    def detail(self, now: float) -> str:
        """Empty when it is not listed."""
        return self._detail if now < self._until else ""
