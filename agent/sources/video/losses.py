"""Puts into words what a damaged recording has lost, and where."""

from array import array
from bisect import bisect_left

from agent.sources.video.timeline import Timeline

_NEAR = 32
"""Frames. A decoder gives out a picture up to this long after it took the packet."""
_PLACES_NAMED = 5


class Losses:
    """A gap in the timestamps counts as a loss only near a sign of damage, since frame rates vary."""

    def __init__(self, fps: float) -> None:
        self._fps = fps
        self._timeline = Timeline(fps)
        self._times = array("d")
        self._signs: set[int] = set()
        self.undecoded = 0
        """Packets that the decoder has refused since it last took one."""

    @property
    def played(self) -> int:
        return len(self._times)

    def picture(self, stamp: float | None) -> None:
        self._times.append(self._timeline.place(stamp))

    def damage(self, played: int | None = None) -> None:
        """Note a sign of damage, met now or when that many pictures had been played."""
        self._signs.add(self.played if played is None else played)

    def describe(self, cut_frames: float | None) -> str | None:
        """`cut_frames` are missing at the end: 0 if it is not known how many, and None if the end is whole."""
        places = self._places()
        if cut_frames is not None and places and places[-1][0] >= self.played - _NEAR:
            places.pop()
        words = [self._place(*place) for place in places[:_PLACES_NAMED]]
        if rest := places[_PLACES_NAMED:]:
            words.append(f"is damaged in {len(rest)} more places, up to {self._time(rest[-1][1]):.1f} s")
        if cut_frames is not None:
            amount = f", which loses {self._amount(cut_frames)}" if round(cut_frames) else ""
            words.append(f"is truncated after {self._time(self.played) + 1 / self._fps:.1f} s{amount}")
        return ", and ".join(words) or None

    def _places(self) -> list[tuple[int, int]]:
        signs, places, at = sorted(self._signs), [], 0
        while at < len(signs):
            first = last = signs[at]
            while signs[(at := bisect_left(signs, last + _NEAR)) - 1] > last:
                last = signs[at - 1]
            places.append((first, last))
        return places

    def _place(self, first: int, last: int) -> str:
        near = range(max(first - _NEAR // 2, 1), min(last + _NEAR // 2, self.played))
        steps = {index: (self._times[index] - self._times[index - 1]) * self._fps for index in near}
        if pauses := [index for index, step in steps.items() if step > 1.5]:
            amount = self._amount(sum(steps[index] - 1 for index in pauses))
            return f"lacks {amount} between {self._time(pauses[0] - 1):.1f} s and {self._time(pauses[-1]):.1f} s"
        start, end = (f"{self._time(index):.1f} s" for index in (first, last))
        return f"is damaged at {start}" if start == end else f"is damaged from {start} to {end}"

    def _amount(self, frames: float) -> str:
        return f"about {round(frames)} frame{'s' * (round(frames) != 1)} ({frames / self._fps:.2f} s)"

    def _time(self, index: int) -> float:
        return self._times[min(index, self.played - 1)]
