"""Late, lost and surplus frames, through the real feed and its threads on a clock that the test moves."""

import itertools
import queue
import time
from collections import deque
from contextlib import ExitStack
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import DetectionSettings
from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.sources import Frame
from agent.sources.live import backlog
from agent.sources.live.base import LiveSource
from agent.sources.live.clock import MAX_LAG_SECONDS, CaptureClock
from agent.sources.live.feed import Feed
from agent.sources.live.pace import FallingBehindError

START = 1000.0


class Camera(LiveSource):
    """Each picture's top left pixel holds the time at which it was captured."""

    def __init__(self, name="cam", stamp=lambda _: None, **settings):
        super().__init__(SourceSettings(source="-", **settings), None)
        self.name, self.stamp, self.script, self.is_frozen = name, stamp, queue.Queue(), False

    def connect(self):
        numbers = itertools.count()
        while (step := self.script.get()) is not None:
            try:
                if isinstance(step, Exception):
                    raise step
                if self._is_due():
                    image = self.picture(step)
                    yield Frame(image, 0.0, next(numbers), image.shape[1::-1], stamp=self.stamp(step))
            finally:
                self.script.task_done()

    def picture(self, t):
        return np.arange(64.0).reshape(8, 8) + (0 if self.is_frozen else t)

    def send(self, step):
        self.script.put(step)
        self.script.join()


class Run:
    def __init__(self, monkeypatch, cameras):
        self.now, self.cameras, self.frames, self.lags, self.listed = START, cameras, [], [], [{}]
        monkeypatch.setattr(time, "monotonic", lambda: self.now)
        self.feed = Feed(cameras)
        self._poll()

    def play(self, *schedules, cost=0.002, linger=0.5):
        """A schedule holds (arrival, step) for one camera. The consumer takes `cost` seconds for a frame."""
        coming = deque(
            sorted(
                ((START + at, camera, step) for camera, own in zip(self.cameras, schedules) for at, step in own),  # noqa: B905
                key=lambda delivery: delivery[0],
            )
        )
        end = (coming[-1][0] if coming else self.now) + linger
        while self.now < end:
            free = self.now + (cost if self._poll() else 0.02)
            while coming and coming[0][0] <= free:
                self.now, camera, step = coming.popleft()
                camera.send(step)
            self.now = free
        return self

    @property
    def seen(self):
        return np.array([frame.image.flat[0] for frame in self.frames])

    @property
    def errors(self):
        return np.abs([frame.t for frame in self.frames] - self.seen)

    def close(self):
        for camera in self.cameras:
            camera.script.put(None)
        self.feed.close()

    def _poll(self):
        self.feed.wake()
        if frame := self.feed.poll():
            self.frames.append(frame)
            self.lags.append(self.now - self.feed.captured)
        if self.feed.problems != self.listed[-1]:
            self.listed.append(self.feed.problems)
        return frame


@pytest.fixture
def run(monkeypatch):
    with ExitStack() as stack:

        def start(*cameras):
            stack.callback((started := Run(monkeypatch, cameras)).close)
            return started

        yield start


def steady(start, end, fps=10):
    return [(tick / fps, tick / fps) for tick in range(round(start * fps), round(end * fps))]


def held(schedule, start, end, speed=50):
    """Nothing gets through from `start` to `end`, and then everything does."""
    return [(max(at, end + (at - start) / speed) if at >= start else at, step) for at, step in schedule]


STAMPS = {
    "none": lambda _: None,
    "true": lambda t: 777 + t,
    "wrapping": lambda t: t % 14.05,
    "jumping": lambda t: t + 3600 * (t > 3),
    "stuck": lambda _: 5.0,
    "too slow": lambda t: 0.4 * t,
    "too fast": lambda t: 3 * t,
}


@pytest.mark.parametrize("stamps", STAMPS)
@pytest.mark.parametrize(("stall", "speed"), [(1, 50), (5, 1000), (8, 3)])
def test_a_stall_whose_frames_all_come_loses_nothing(run, stamps, stall, speed):
    done = run(Camera(stamp=STAMPS[stamps])).play(held(steady(0, 28), 12, 12 + stall, speed))
    assert done.seen.tolist() == [step for _, step in steady(0, 28)]
    assert done.errors[100:].max() < 0.11
    assert (done.listed, done.feed.dropped) == ([{}], 0)
    assert max(done.lags) == pytest.approx(stall, abs=0.2)


def test_a_burst_after_the_timeout_is_still_watched(run):
    done = run(Camera()).play(held(steady(0, 20), 5, 17))
    assert (len(done.frames), done.errors.max() < 0.11) == (200, True)
    assert done.listed == [{}, {"offline": "cam: no frame has come for 10 s"}, {}]


def test_a_burst_is_thinned_evenly_to_the_rate_asked_for(run):
    done = run(Camera(fps=5.0)).play(held(steady(0, 15, 25), 5, 10))
    assert 73 <= len(done.frames) <= 80
    assert np.diff(done.seen).max() < 0.25
    assert done.listed == [{}]


@pytest.mark.parametrize("stamps", ["none", "true"])
def test_a_stall_that_loses_its_frames_is_a_gap_for_a_while(run, stamps):
    done = run(Camera(stamp=STAMPS[stamps])).play(steady(0, 5) + steady(9, 38))
    assert done.errors.max() < 0.01
    assert done.listed == [{}, {"gap": "cam: 4 s were not watched"}]
    assert done.play(steady(38.6, 41)).listed[2:] == [{}]


def test_a_reconnection_is_a_gap_and_time_runs_on(run):
    done = run(camera := Camera(stamp=STAMPS["true"])).play([*steady(0, 5), (5, UserError("the stream ended"))])
    camera.stamp = lambda t: t - 7
    assert done.play(steady(7, 9)).errors.max() < 0.01
    assert done.listed == [{}, {"gap": "cam: 2 s were not watched"}]


def test_a_slow_uneven_source_has_no_gaps(run):
    times = np.cumsum([0, *np.random.default_rng(0).uniform(3, 6, 12)])
    done = run(Camera()).play(zip(times, times, strict=True))
    assert (len(done.frames), done.errors.max() < 0.01, done.listed) == (13, True, [{}])


@pytest.mark.parametrize("cost", [0.12, 0.35])
def test_a_consumer_that_is_too_slow_for_good_stays_prompt_and_says_so_once(run, cost):
    done = run(Camera()).play(steady(0, 40), cost=cost, linger=1)
    assert max(done.lags) < 0.3 + 2 * cost
    assert done.feed.dropped == pytest.approx(400 - len(done.frames), abs=3)
    assert [list(problems) for problems in done.listed] == [[], ["behind"]]


def test_a_consumer_that_only_just_keeps_up_sees_all_of_a_burst_and_catches_up(run):
    done = run(Camera()).play(held(steady(0, 25), 5, 10), cost=0.095)
    assert np.diff(done.seen).max() < 0.21
    assert done.lags[-1] < 0.4


def test_one_slow_frame_loses_nothing(run):
    done = run(Camera()).play(steady(0, 3))
    done.cameras[0].send(2.95)
    done.play(steady(3.6, 7.4), cost=4, linger=0).play(steady(7.6, 9))
    assert (done.feed.dropped, done.listed) == (0, [{}])


def test_a_slow_first_frame_is_no_problem(run):
    done = run(Camera()).play(steady(0, 0.1), cost=0, linger=0)
    done.play(steady(0.1, 40), cost=40, linger=0).play(steady(40.1, 42))
    assert (done.feed.dropped, done.listed, done.lags[-1] < 0.1) == (0, [{}], True)


def test_a_backlog_that_overflows_is_thinned_and_reported(run, monkeypatch):
    monkeypatch.setattr(backlog, "MAX_BYTES", 20 * 8 * 8 * 8)
    done = run(Camera()).play(held(steady(0, 12), 5, 10, speed=1e6))
    assert done.feed.dropped > 25
    assert np.diff(done.seen).max() < 0.55
    assert [list(problems) for problems in done.listed] == [[], ["behind"]]


def test_a_backlog_keeps_to_its_bounds_and_gives_up_full_pictures_first():
    waiting, full = backlog.Backlog(), np.zeros((1080, 1920, 3), np.uint8)
    frame = Frame(np.ones((180, 320, 3), np.uint8), 0, 0, (1920, 1080), lambda: full)
    assert all(waiting.add(backlog.Arrival(frame, 0, tick / 25, tick, 0)) for tick in range(250))
    assert waiting.fullness <= 1
    pictures = (waiting.pop().frame.full_image() for _ in range(250))
    assert [(picture.shape, picture is full) for picture in pictures][2:4] == [(full.shape, True), (full.shape, False)]
    small = replace(frame, unscaled=None)
    assert [waiting.add(backlog.Arrival(small, 0, t, 0, 0)) for t in (0, 20, 40)] == [True, True, False]


def test_a_decoder_that_cannot_keep_up_is_behind(run):
    done = run(Camera()).play([*steady(0, 2), (2, FallingBehindError("too much"))])
    assert done.listed == [{}, {"behind": "cam: too much"}]


def test_a_refused_connection_is_offline_at_once(run, wait_until):
    done = run(camera := Camera())
    camera.send(UserError("it refused the user name or password"))
    wait_until(lambda: done.feed.problems)
    assert done.feed.problems == {"offline": "cam: it refused the user name or password"}
    assert not done.play(steady(1, 2)).feed.problems


@pytest.mark.parametrize("timeout", [10.0, 600.0])
@pytest.mark.parametrize("dead", [0, 1])
def test_a_stack_misses_nothing_of_the_sensor_that_lives(run, dead, timeout):
    schedules = [steady(0, 25), steady(0, 25)]
    schedules[dead] = steady(0, 3)
    done = run(Camera("a", timeout=timeout), Camera("b", timeout=timeout)).play(*schedules, linger=0.1)
    live = np.array([frame.image[0, 0, 1 - dead] for frame in done.frames])
    assert np.diff(live).max() < 0.21
    assert live[-1] > (24.8 if timeout == 10 else 9)
    if timeout == 10:
        assert done.listed == [{}, {"sensor_lost": f"{'ab'[dead]}: no frame has come for 10 s"}]


class Yard(Camera):
    """A noisy view that a walker crosses from 20 s to 26 s, if `is_visited`."""

    is_visited = True

    def picture(self, t):
        image = np.random.default_rng(0).integers(40, 110, (18, 24)).repeat(5, 0).repeat(5, 1)
        if self.is_visited and 20 <= t < 26:
            left = round((t - 20) * 18)
            image[25:65, left : left + 14] = 220
        noise = np.random.default_rng([ord(self.name), round(10 * t)]).normal(0, 2, image.shape)
        return (image + noise).astype(np.uint8)


@pytest.mark.parametrize("dead", [0, 1])
@pytest.mark.parametrize("is_visited", [True, False])
def test_the_last_picture_of_a_dead_sensor_keeps_no_event_open(run, dead, is_visited):
    cameras, schedules = [Yard("a", timeout=4), Yard("b", timeout=4)], [steady(0, 45, 5), steady(0, 45, 5)]
    schedules[dead] = steady(0, 23, 5)
    for camera in cameras:
        camera.is_visited = is_visited
    pipeline = Pipeline(DetectionSettings(off_delay=2.0))
    events = [event for frame in run(*cameras).play(*schedules).frames for event in pipeline.process(frame).events]
    times = [(event.event_type, event.t) for event in events if event.event_type != "update"]
    assert times == ([("start", pytest.approx(21, abs=1)), ("end", pytest.approx(30, abs=3))] if is_visited else [])


def test_a_stack_pairs_a_burst_with_the_frames_of_its_time(run):
    done = run(Camera("a"), Camera("b")).play(held(steady(0, 15), 5, 10), steady(0, 15))
    assert len(done.frames) == 150
    assert max(np.ptp(frame.image[0, 0]) for frame in done.frames) < 0.11
    assert done.listed == [{}]


@pytest.mark.parametrize(("count", "causes"), [(1, {"frozen"}), (2, {"frozen", "sensor_lost"})])
def test_a_frozen_source_is_named_until_it_moves_again(run, count, causes):
    done = run(*(cameras := [Camera(name) for name in "ab"[:count]]))
    cameras[0].is_frozen = True
    assert done.play(*[steady(0, 33, 2)] * count).listed == [{}, dict.fromkeys(causes, "a: it repeats one picture")]
    cameras[0].is_frozen = False
    assert not done.play(*[steady(33.5, 35, 2)] * count).feed.problems


@pytest.mark.parametrize("drift", [-0.02, -0.0002, 0.0002, 0.02])
@pytest.mark.parametrize("batch", [1, 4])
def test_time_stays_tied_to_the_monotonic_clock_for_hours(drift, batch):
    clock, jitter = CaptureClock(), np.random.default_rng(0).uniform(0, 0.05, 20_000)
    for tick in range(20_000):
        arrived = (tick // batch + 1) * batch / 2 + jitter[tick // batch]
        captured = clock.place(arrived, tick / 2 * (1 + drift))
    assert 0 <= arrived - captured < 0.5


@given(st.lists(st.tuples(st.floats(0, 100), st.none() | st.floats(-1e6, 1e6, width=32), st.booleans())))
def test_no_timestamps_turn_time_back_or_far_from_the_arrival(frames):
    clock, arrived, last = CaptureClock(), START, 0.0
    for wait, stamp, opens_burst in frames:
        arrived += wait
        captured = clock.place(arrived, stamp, opens_burst=opens_burst)
        assert max(last, arrived - MAX_LAG_SECONDS) <= captured <= arrived
        last = captured
