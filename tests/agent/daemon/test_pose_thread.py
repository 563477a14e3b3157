"""The daemon with a parts model, against Mosquitto."""

import json
import os
import subprocess
import sys
import threading
from contextlib import closing, contextmanager
from types import SimpleNamespace

import numpy as np
import pytest

from agent.config import Settings
from agent.daemon import pose_thread
from agent.daemon.daemon import Reload, serve
from agent.errors import UserError
from agent.pipeline.poses import TrackedFrame
from agent.sources import Frame
from algorithms.objects.tracking import Track
from tests.agent.daemon.test_control import Bright, Pacing
from tests.agent.detectors import Corners
from tests.agent.recordings import square_images, write_images


@pytest.fixture
def agent(mosquitto, subscribe, tmp_path, monkeypatch):
    address = mosquitto.start()

    def settings(cameras=("door",), **detection):
        detection |= {"model": f"{Bright.__module__}:Bright", "tamper": False, "min_duration": 0}
        tables = {"device": "pi", "mqtt": {"broker": address, "stats_interval": 1}, "detection": detection}
        return Settings.model_validate(tables | {"cameras": {name: {"source": "pacing"} for name in cameras}})

    @contextmanager
    def run(detector=None, cameras=("door",), reload=None, **detection):
        heard, stop = subscribe(address), threading.Event()
        heard.loaded = []
        if detector:
            detection |= {"parts_model": "people.npz"}
            monkeypatch.setattr(
                "agent.daemon.detectors.load_detector", lambda path: heard.loaded.append(path) or detector
            )
        options = {"state_dir": tmp_path / "state", "reload": reload}
        arguments = (settings(cameras, **detection), stop, lambda *_: Pacing())
        thread = threading.Thread(target=serve, args=arguments, kwargs=options)
        thread.start()
        try:
            heard.wait_for("event")
            yield heard
            assert thread.is_alive()
        finally:
            stop.set()
            thread.join()

    run.settings = settings
    return run


def off_the_daemons_thread(action):
    """Lets the rehearsal through."""
    return lambda: threading.current_thread().name.startswith("poses") and action()


def posed(heard, camera="door"):
    reports = map(json.loads, heard.payloads(f"{camera}/objects"))
    return [found for report in reports for found in report["objects"] if "pose" in found]


def test_poses_reach_objects_and_events_and_cameras_share_one_model(agent, wait_until):
    priorities = set()
    detector = Corners(off_the_daemons_thread(lambda: priorities.add(os.nice(0))))
    with agent(detector, ("door", "yard")) as heard:
        wait_until(lambda: min(len(posed(heard)), len(posed(heard, "yard"))) >= 5)
    wait_until(lambda: sum(event["event_type"] == "end" for event in heard.events()) == 2)
    events = [event for event in heard.events() if event["camera"] == "door"]
    assert [(event["event_type"], "best_pose" in event) for event in events[1:]] == [("update", True), ("end", True)]
    for pose in (found["pose"] for found in posed(heard)):
        assert pose["parts"]["first"] == [10 + 2 * abs(pose["frame"] % 80 - 40), 40, 0.9]
    assert len(heard.loaded) == 1
    assert priorities == {min(os.nice(0) + pose_thread.NICENESS, 19)}


def test_no_frame_waits_for_a_detector_that_blocks_for_seconds(agent, wait_until):
    entered, released = threading.Event(), threading.Event()
    with agent(Corners(off_the_daemons_thread(lambda: entered.set() or released.wait(60))), parts_budget=1.0) as heard:
        wait_until(entered.is_set)
        first, *_, last = map(json.loads, heard.wait_for("stats", count=len(heard.payloads("stats")) + 3))
        assert last["frames"] - first["frames"] > 1.5 * Pacing.fps
        assert (last["dropped_frames"], posed(heard)) == (0, [])
        released.set()
        wait_until(lambda: any(found["pose"]["frame"] >= last["frames"] for found in posed(heard)))
    assert len({found["pose"]["frame"] for found in posed(heard) if found["pose"]["frame"] < first["frames"]}) <= 1


def test_a_failure_is_logged_once_and_stops_nothing(agent, wait_until, caplog):
    faults = [ValueError("broken")] * 3

    def fail():
        if faults:
            raise faults.pop()

    with agent(Corners(off_the_daemons_thread(fail))) as heard:
        wait_until(lambda: posed(heard))
        assert {event["event_type"] for event in heard.events()} <= {"start", "update"}
    assert caplog.text.count("door: the search for parts failed") == 1


def test_a_search_is_limited_and_followed_by_a_rest_that_keeps_the_budget(monkeypatch, wait_until):
    clock, rests = SimpleNamespace(now=0.0), []
    monkeypatch.setattr(pose_thread, "time", SimpleNamespace(monotonic=lambda: clock.now))
    detector, image = Corners(lambda: setattr(clock, "now", clock.now + 0.25)), np.full((50, 50), 255, np.uint8)
    with closing(pose_thread.PoseThread(detector, "door", 0.1)) as search:
        monkeypatch.setattr(search._closed, "wait", rests.append)
        search(TrackedFrame(Frame(image, 0, 0, (50, 50)), image, [Track(1, (0, 0, 40, 40), 1600, (0, 0), 1, True, {})]))
        wait_until(lambda: rests)
        assert rests[0] == pytest.approx(2.25)
        assert detector.calls[0][3].seconds_left() == pose_thread.SOLVE_SECONDS - 0.25
    assert detector.calls[0][3].is_spent


def test_a_bad_model_file_is_refused_at_the_start_and_at_a_reload(agent, tmp_path, wait_until, caplog):
    (bad := tmp_path / "bad.npz").write_text("no model")
    settings = agent.settings(parts_model=str(bad))
    with pytest.raises(UserError, match=r"bad\.npz"):
        serve(settings, threading.Event(), lambda *_: Pacing(), state_dir=tmp_path / "state")
    with agent(reload=(reload := Reload(threading.Event(), lambda: settings))) as heard:
        reload.requested.set()
        wait_until(lambda: "Keeping the old settings" in caplog.text)
        assert [event["event_type"] for event in heard.events()] == ["start"]


def test_adding_a_model_keeps_the_checkpoint_and_stored_events_do_not_name_it(agent, tmp_path, caplog):
    caplog.set_level("INFO")
    with agent():
        pass
    with agent(Corners(), parts_budget=0.5, store_mb=50) as heard:
        heard.wait_for("stats")
    assert "carrying on from its checkpoint" in caplog.text
    (clip,) = tmp_path.glob("state/events/door/*.npz")
    with np.load(clip) as entries:
        assert [key for key in json.loads(str(entries["header"]))["settings"] if "parts" in key] == []


def test_without_a_model_the_daemon_imports_no_detector(mosquitto, tmp_path):
    script = "import atexit, sys; atexit.register(lambda: print(*sys.modules)); from agent.cli import main; main()"
    frames = write_images(tmp_path / "frames", square_images(count=20))
    command = [sys.executable, "-c", script, "run", frames, "--broker", str(mosquitto.start())]
    modules = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()
    assert "agent.daemon.daemon" in modules
    optional = ("algorithms.parts", "agent.offline.parts", "agent.pipeline.pose", "agent.daemon.pose")
    assert [name for name in modules if name.startswith(optional)] == []
