"""`replay`, `check` and `compile` with a small, real parts model."""

import json
import subprocess
import sys

import numpy as np
import pytest

from agent.pipeline.pose_search import MIN_SIDE
from agent.state.parts_model import save_detector
from algorithms.parts import train
from algorithms.synthetic import Scene, Walker
from algorithms.synthetic.poses import FIGURE_PARTS, stick_figures
from tests.agent.recordings import read_all, write_images

AFTER_THE_REHEARSAL = """
import sys
from numba.core.dispatcher import Dispatcher
from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.pipeline.pose_search import ImmediateSearch
from agent.daemon.detectors import ready_detectors
from agent.sources import open_source

pipeline = Pipeline(DetectionSettings(parts_model=sys.argv[1]))
search, sightings = ImmediateSearch(ready_detectors({"door": pipeline.settings})["door"]), []
pipeline.find_poses_with(lambda sighting: sightings.append(sighting) or [])
for frame in open_source(sys.argv[2]):
    pipeline.process(frame)
Dispatcher.compile = lambda kernel, signature: sys.exit(f"not rehearsed: {kernel} {signature}")
print(sum(len(search(sighting)) for sighting in sightings))
"""


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    path = tmp_path_factory.mktemp("parts") / "figures.npz"
    save_detector(train(stick_figures(16, 0), FIGURE_PARTS, trees=6, stages=1, tries=16, copies=1, steps=5), path)
    return path


@pytest.fixture(scope="module")
def walk(tmp_path_factory):
    scene = Scene(0, (240, 180), 3, 25, walkers=[Walker.crossing(1, 3, y=0.88, height=0.6)])
    return write_images(tmp_path_factory.mktemp("walk"), [image for _, image, _ in scene.frames(2.6)])


def lines(text):
    return [json.loads(line) for line in text.splitlines()]


def test_replay_writes_the_same_dense_poses_every_time(stillwatch, model, walk, tmp_path):
    results = [stillwatch("replay", walk, "--parts", model, "--poses", tmp_path / name) for name in "ab"]
    assert (results[0], (tmp_path / "a").read_text()) == (results[1], (tmp_path / "b").read_text())
    poses, (start, *_, end) = lines((tmp_path / "a").read_text()), lines(results[0].out)
    assert list(poses[0]) == ["schema", "camera", "event", "track", "frame", "t", "box", "pose"]
    assert (list(poses[0]["pose"]), tuple(poses[0]["pose"]["parts"])) == (["score", "parts", "bones"], FIGURE_PARTS)
    assert len(poses) > 4
    assert np.median(np.diff([pose["frame"] for pose in poses])) == 3
    assert start["objects"][0]["pose"]["parts"] == poses[0]["pose"]["parts"]
    assert end["best_pose"]["score"] == max(pose["pose"]["score"] for pose in poses)


def test_a_model_adds_poses_to_events_and_video_and_changes_nothing_else(stillwatch, model, walk, tmp_path):
    (config := tmp_path / "settings.toml").write_text(f"[detection]\nparts_model = '{model}'")
    posed = lines(stillwatch("replay", walk, "--config", config, "--video", tmp_path / "posed.mkv").out)
    plain = lines(stillwatch("replay", walk, "--video", tmp_path / "plain.mkv").out)
    for event in posed:
        del event["best_pose"]
        for found in event["objects"]:
            assert (found.pop("pose", None) is not None) == (max(found["box"][2:]) >= MIN_SIDE)
    assert posed == plain
    drawn, bare = (read_all(tmp_path / name)[-1].image.astype(int) for name in ("posed.mkv", "plain.mkv"))
    assert np.count_nonzero(abs(drawn - bare).max(axis=2) > 80) > 20


def test_the_poses_overwrite_nothing_unasked_and_never_an_input(stillwatch, model, walk, tmp_path):
    (old := tmp_path / "old").write_text("mine")
    mistakes = {
        "needs a parts model": ["--poses", tmp_path / "new"],
        "--overwrite": ["--parts", model, "--poses", old],
        "is one of the inputs": ["--parts", model, "--poses", model, "--overwrite"],
        "a place of its own": ["--parts", model, "--poses", tmp_path / "a.mp4", "--video", tmp_path / "a.mp4"],
        "not a parts model": ["--parts", old, "--poses", old, "--overwrite"],
        "cannot write": ["--parts", model, "--poses", tmp_path],
    }
    for message, options in mistakes.items():
        result = stillwatch("replay", walk, *options)
        assert (result.status, message in result.err) == (2, True), result.err
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"old": "mine"}


def test_check_and_compile_try_the_model(stillwatch, model, walk, mosquitto, tmp_path):
    config = tmp_path / "settings.toml"
    cameras = {"good": model, "bad": tmp_path / "absent.npz"}
    tables = [f"[cameras.{name}]\nsource = '{walk}'\nparts_model = '{path}'\n" for name, path in cameras.items()]
    config.write_text(f"mqtt.broker = '{mosquitto.start()}'\n" + "".join(tables))
    checked, compiled = (stillwatch(command, "--config", config) for command in ("check", "compile"))
    assert f"ok      camera good: a pose of {len(FIGURE_PARTS)} parts" in checked.out
    assert "FAILED  camera bad: cannot read" in checked.out
    assert (checked.status, compiled.status, "absent.npz" in compiled.err) == (2, 2, True)


def test_after_the_rehearsal_no_search_needs_another_kernel(model, walk):
    command = [sys.executable, "-c", AFTER_THE_REHEARSAL, model, walk]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.stderr == ""
    assert int(result.stdout) > 4
