import itertools
import queue
import threading
import time
from contextlib import suppress

import numpy as np
import pytest

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources import Frame
from agent.sources.live import reader
from agent.sources.live.base import LiveSource
from agent.sources.live.feed import Feed


class Scripted(LiveSource):
    """Gives a flat picture of each value put in, and hangs on each event put in."""

    name = "scripted"

    def __init__(self, **settings):
        super().__init__(SourceSettings(source="-", **settings), None)
        self.script = queue.Queue()

    def connect(self):
        numbers = itertools.count()
        while True:
            yield None
            with suppress(queue.Empty):
                if isinstance(step := self.script.get(timeout=0.02), threading.Event):
                    self.script.task_done()
                    step.wait()
                    yield Frame(np.full((8, 8), 99, np.uint8), 0, 0, (8, 8))
                else:
                    yield Frame(np.full((8, 8), step, np.uint8), 0, next(numbers), (8, 8))
                    self.script.task_done()

    def send(self, *steps):
        for step in steps:
            self.script.put(step)
        self.script.join()


def connected(*sources):
    feed = Feed(sources)
    feed.wake()
    assert feed.poll() is None
    return feed


def test_a_stuck_read_is_replaced_and_what_it_brings_late_is_ignored(wait_until):
    with connected(source := Scripted(timeout=0.2)) as feed:
        source.send(release := threading.Event())
        wait_until(lambda: feed.poll() is None and feed.abandoned_reads == 1)
        source.timeout = 60
        source.send(1)
        release.set()
        wait_until(lambda: feed.abandoned_reads == 0)
        assert feed.poll().image[0, 0] == 1


def test_retries_slow_down_to_a_limit_and_no_error_is_quoted(wait_until, caplog):
    class Failing(Scripted):
        def connect(self):
            attempts.append(time.monotonic())
            raise RuntimeError("s3cret")

    attempts = []
    with connected(Failing()):
        wait_until(lambda: len(attempts) > 4)
    assert all(np.diff(attempts)[:4] >= 0.75 * np.minimum(0.05 * 2 ** np.arange(4), reader.LAST_RETRY_SECONDS))
    assert [record.message for record in caplog.records] == ["scripted: unexpected RuntimeError; trying again"]


@pytest.mark.parametrize("stalling", [0, 1])
def test_a_stack_carries_on_with_the_last_picture_of_a_source_that_stalls(wait_until, stalling):
    sources = [Scripted(), Scripted()]
    with connected(*sources) as feed:
        for source in sources:
            source.send(1)
        assert feed.poll().image[0, 0].tolist() == [1, 1]
        sources[stalling].timeout = 0.2
        wait_until(lambda: feed.poll() is None and "sensor_lost" in feed.problems)
        sources[1 - stalling].send(2)
        assert feed.poll().image[0, 0].tolist() == [1 + stalling, 2 - stalling]
        assert not feed.is_stalled


def test_a_stack_starts_without_a_source_that_never_came(wait_until):
    with connected(colour := Scripted(), thermal := Scripted(timeout=0.2)) as feed:
        wait_until(lambda: feed.poll() is None and "sensor_lost" in feed.problems)
        colour.send(1)
        assert feed.poll().image.shape == (8, 8)
        thermal.send(2)
        colour.send(3)
        assert feed.poll().image[0, 0].tolist() == [3, 2]


def test_a_stack_whose_first_source_never_came_is_stalled():
    with connected(Scripted(timeout=0.2), thermal := Scripted()) as feed:
        thermal.send(1)
        with pytest.raises(UserError, match="no frame has come"):
            next(iter(feed))


def test_a_stack_pairs_by_capture_time_and_not_by_arrival(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])
    with connected(prompt := Scripted(), late := Scripted(delay=0.3)) as feed:
        for tick in range(10, 20):
            now[0] = tick / 10
            late.send(tick - 3)
            prompt.send(tick)
            frame = feed.poll()
        assert frame.image[0, 0].tolist() == [16, 16]


def test_actions_run_while_the_camera_is_absent(watch, wait_until):
    door = watch("-", lambda *_: connected(Scripted(timeout=0.2)))
    wait_until(lambda: door.sent["status"] == ["offline"])
    door.overrides.set("door", "zones", {"path": [[0, 0], [1, 0], [1, 1]]})
    door.worker.submit(door.worker.apply)
    wait_until(lambda: door.sent["path"] == ["OFF"] and door.worker.stalled_for() == 0)
    release = threading.Event()
    door.worker.submit(release.wait)
    wait_until(lambda: door.worker.stalled_for() > 0.1)
    release.set()


def test_a_missing_device_is_named(feed):
    with pytest.raises(UserError, match="/dev/video987: No such file"):
        next(iter(feed("/dev/video987", timeout=0.5)))


def test_a_live_camera_carries_on_after_a_bug(watch, wait_until, caplog):
    source = Scripted()
    door = watch("-", lambda *_: connected(source))
    door.worker.submit(lambda: 1 / 0)
    wait_until(lambda: "starting afresh" in caplog.text)
    source.send(1, 2)
    wait_until(lambda: "online" in door.sent["status"])
