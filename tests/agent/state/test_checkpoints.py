import os
import time
from dataclasses import replace

import numpy as np
import pytest

from agent.config import CameraSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from agent.state import checkpoints as module
from agent.state.checkpoints import Checkpoints, forget_other_cameras
from algorithms.synthetic import Scene

SIZE = (160, 120)
FRAMES = [Frame(image, t, round(t * 5), SIZE) for t, image, _ in Scene(size=SIZE, fps=5).frames(10)]
WINDOW = {"window": [[0, 0], [0.2, 0], [0.2, 0.2]]}


def begin(folder, frame=FRAMES[0], clock=time.monotonic, **changes):
    settings = CameraSettings(**{"source": "rtsp://me:one@camera/a"} | changes)
    pipeline, checkpoints = Pipeline(settings), Checkpoints(folder, "door", settings, clock)
    checkpoints.restore(pipeline, frame)
    return pipeline, checkpoints


@pytest.fixture
def learned(tmp_path):
    pipeline, checkpoints = begin(tmp_path)
    for frame in FRAMES:
        pipeline.process(frame)
    checkpoints.save(pipeline)
    return pipeline.state()


def suffixes(folder):
    return sorted(path.suffix for path in folder.iterdir())


def test_a_restart_carries_on_even_with_a_new_password_and_zones(tmp_path, learned):
    pipeline, _ = begin(tmp_path, source="rtsp://me:two@camera/a", zones=WINDOW)
    np.testing.assert_equal(pipeline.state(), learned)


def test_a_camera_that_was_turned_while_off_is_tampered_with(tmp_path, learned):
    pipeline, _ = begin(tmp_path)
    for frame in FRAMES:
        pipeline.process(replace(frame, image=frame.image[::-1, ::-1].copy()))
    assert pipeline.states.tamper == "moved"


@pytest.mark.parametrize(
    "changes",
    [
        {"source": "rtsp://camera/b"},
        {"model": "mog2"},
        {"rotation": 180},
        {"frame": replace(FRAMES[0], size=(320, 240))},
        {"frame": replace(FRAMES[0], image=FRAMES[0].image[:, :, 0])},
    ],
)
def test_a_checkpoint_of_another_view_is_set_aside(tmp_path, learned, changes):
    begin(tmp_path, **changes)
    assert suffixes(tmp_path) == [".rejected"]


@pytest.mark.parametrize(("days", "suffix"), [(2, ".rejected"), (-400, ".npz")])
def test_an_old_checkpoint_is_set_aside_but_a_clock_that_is_behind_is_no_fault(
    tmp_path, learned, monkeypatch, days, suffix
):
    then = time.time() + days * 86400
    monkeypatch.setattr(time, "time", lambda: then)
    begin(tmp_path)
    assert suffixes(tmp_path) == [suffix]


def test_damage_anywhere_is_set_aside_or_harmless(tmp_path, learned):
    (path,) = tmp_path.iterdir()
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [0, *rng.integers(len(whole), size=10), *(len(whole) - rng.integers(1, 3000, size=20))]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            pipeline, _ = begin(tmp_path)
            if path.exists():
                np.testing.assert_equal(pipeline.state(), learned)
            assert not pipeline.process(FRAMES[0]).mask.any()


def test_a_newer_version_is_set_aside(tmp_path, learned, monkeypatch, caplog):
    monkeypatch.setattr(module, "VERSION", 0)
    begin(tmp_path)
    assert (suffixes(tmp_path), "version 1" in caplog.text) == ([".rejected"], True)


def test_new_privacy_regions_delete_every_older_picture_before_any_frame(tmp_path, learned):
    (path,) = tmp_path.iterdir()
    path.with_suffix(".rejected").write_bytes(path.read_bytes())
    Checkpoints(tmp_path, "door", CameraSettings(source="a", privacy=WINDOW))
    assert suffixes(tmp_path) == []


def test_only_the_checkpoints_of_removed_cameras_are_deleted(tmp_path, learned):
    (tmp_path / "notes.txt").touch()
    forget_other_cameras(tmp_path, ["door"])
    assert suffixes(tmp_path) == [".npz", ".txt"]
    forget_other_cameras(tmp_path, ["yard"])
    assert suffixes(tmp_path) == [".txt"]


def test_a_day_brings_one_write_an_hour(tmp_path, monkeypatch):
    now, writes = 0, []
    monkeypatch.setattr(os, "fsync", writes.append)
    pipeline, checkpoints = begin(tmp_path, clock=lambda: now)
    pipeline.process(FRAMES[0])
    for now in range(0, 86400, 60):  # noqa: B007
        checkpoints.offer(pipeline)
        checkpoints._writer.flush()
    assert len(writes) == 24


def test_a_full_disk_keeps_the_last_checkpoint(tmp_path, learned, caplog):
    pipeline, checkpoints = begin(tmp_path)
    pipeline.process(FRAMES[0])
    (tmp_path / f".{next(tmp_path.iterdir()).name}.part").symlink_to("/dev/full")
    checkpoints.save(pipeline)
    assert (suffixes(tmp_path), "No space left" in caplog.text) == ([".npz"], True)
    np.testing.assert_equal(begin(tmp_path)[0].state(), learned)
