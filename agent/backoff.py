"""How long to wait before connecting again, for cameras and brokers alike."""

import random


class Backoff:
    """Pauses that double up to a limit. They vary a little, so that clients of one server do not all return at once."""

    def __init__(self, first: float, longest: float) -> None:
        self._first, self._longest = first, longest
        self.reset()

    def reset(self) -> None:
        """Call after a connection that worked for a while."""
        self._next = self._first

    def pause(self) -> float:
        """Seconds."""
        seconds, self._next = self._next, min(2 * self._next, self._longest)
        return seconds * random.uniform(0.75, 1)
