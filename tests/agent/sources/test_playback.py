import itertools
from dataclasses import replace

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
    """Both the clock and a wake-up event that is never set: waiting only moves the clock."""

    now = 0.0

    def wait(self, seconds):
        self.now += seconds
        return False

    def clear(self):
        pass

    def play(self, frames, loop=False):
        playback = Playback(Recording(frames), (lambda: Recording(frames)) if loop else None, clock=lambda: self.now)
        playback._woken = self
        return playback


def frames_of(playback):
    while not playback.has_ended:
        if frame := playback.poll():
            yield frame


def test_a_long_pause_in_a_recording_is_waited_out_in_short_polls(film):
    time, (first, second) = VirtualTime(), film("..")
    playback = time.play([first, replace(second, t=0.9)])
    polls = [(playback.poll() is not None, time.now) for _ in range(5)]
    assert polls == [(True, 0), (False, 0.25), (False, 0.5), (False, 0.75), (True, pytest.approx(0.9))]
    assert playback.arrived == playback.captured == time.now


def test_waking_ends_one_poll_and_loses_no_frame(film):
    playback = Playback(Recording(film("..")), clock=lambda: 0.0)
    assert playback.poll().index == 0
    playback.wake()
    assert playback.poll() is None
    assert playback.poll().index == 1


def test_a_loop_keeps_its_pace_and_its_times_and_numbers_keep_rising(film):
    time = VirtualTime()
    for index, frame in enumerate(itertools.islice(frames_of(time.play(film("..."), loop=True)), 8)):
        assert (frame.index, frame.t, time.now) == (index, pytest.approx(index / 10), pytest.approx(index / 10))


def test_a_slow_first_frame_drops_nothing(film):
    time = VirtualTime()
    playback = time.play(film("." * 20))
    for frame in frames_of(playback):
        time.wait(30 if frame.index == 0 else 0)
    assert playback.dropped == 0


def test_a_slow_consumer_gets_recent_frames_and_the_rest_are_counted(film):
    time = VirtualTime()
    playback = time.play(film("." * 100))
    lags = []
    for frame in frames_of(playback):
        lags.append(time.now - frame.t)
        time.wait(0.25)
    assert max(lags) < 0.8
    assert playback.dropped == 100 - len(lags) > 50


def test_skipping_is_a_problem_until_a_while_after_it_ends(film):
    time = VirtualTime()
    playback, causes = time.play(film("." * 400)), []
    for frame in frames_of(playback):
        causes.append(list(playback.problems))
        time.wait(2 if frame.index == 10 else 0)
    assert [cause for cause, _ in itertools.groupby(causes)] == [[], ["behind"], []]
