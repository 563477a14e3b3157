import itertools

import pytest

from agent.sources import Source
from agent.sources.playback import Playback


class Recording(Source):
    fps = 10

    def __init__(self, frames):
        self._frames = frames

    def __iter__(self):
        return iter(self._frames)


class VirtualTime:
    """Both the clock and a stop event that is never set: waiting only moves the clock."""

    now = 0.0

    def wait(self, seconds):
        self.now += seconds
        return False

    def play(self, frames, loop=False):
        return Playback(Recording(frames), self, (lambda: Recording(frames)) if loop else None, clock=lambda: self.now)


def test_a_loop_keeps_its_pace_and_its_times_and_numbers_keep_rising(film):
    time = VirtualTime()
    for index, frame in enumerate(itertools.islice(time.play(film("..."), loop=True), 8)):
        assert (frame.index, frame.t, time.now) == (index, pytest.approx(index / 10), pytest.approx(index / 10))


def test_a_slow_first_frame_drops_nothing(film):
    time = VirtualTime()
    playback = time.play(film("." * 20))
    for frame in playback:
        time.wait(30 if frame.index == 0 else 0)
    assert playback.dropped == 0


def test_a_slow_consumer_gets_recent_frames_and_the_rest_are_counted(film):
    time = VirtualTime()
    playback = time.play(film("." * 100))
    lags = []
    for frame in playback:
        lags.append(time.now - frame.t)
        time.wait(0.25)
    assert max(lags) < 0.8
    assert playback.dropped == 100 - len(lags) > 50


def test_skipping_is_a_problem_until_a_while_after_it_ends(film):
    time = VirtualTime()
    playback, causes = time.play(film("." * 400)), []
    for frame in playback:
        causes.append(list(playback.problems))
        time.wait(2 if frame.index == 10 else 0)
    assert [cause for cause, _ in itertools.groupby(causes)] == [[], ["behind"], []]
