"""Which confirmed tracks count as objects."""

from collections import Counter
from collections.abc import Sequence

from algorithms.objects.tracking import Track


class Admission:
    """Keeps out tracks that are too large or that come with tampering. One that was let in stays in."""

    def __init__(self) -> None:
        self.ids: frozenset[int] = frozenset()
        """Of the tracks that are in. Replaced only on a change."""
        self.suppressed: Counter[str] = Counter()
        """Tracks that ended without ever being let in, by cause."""
        self._seen: list[int] = []
        self._waiting: dict[int, str] = {}

    def step(self, tracks: Sequence[Track], max_area: float, *, tampering: bool) -> Sequence[Track]:
        seen = [track.id for track in tracks]
        if seen == self._seen and len(seen) == len(self.ids):
            return tracks
        admitted, waiting = [], {}
        for track in tracks:
            earlier = self._waiting.pop(track.id, None)
            cause = "tamper" if tampering else "too_large" if track.area > max_area else None
            if track.id in self.ids or (cause is None and track.visible):
                admitted.append(track)
            elif cause := earlier or cause:
                waiting[track.id] = cause
        self.suppressed.update(self._waiting.values())
        self._seen, self._waiting = seen, waiting
        if (ids := frozenset(track.id for track in admitted)) != self.ids:
            self.ids = ids
        return admitted
