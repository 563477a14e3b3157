import os
import time
from dataclasses import replace

import numpy as np
import pytest

from agent.config import CameraSettings
from agent.pipeline import Pipeline
from agent.pipeline.blanking import privacy_fingerprint
from agent.sources import Frame
from agent.state import checkpoints as module
from agent.state.checkpoints import Checkpoints, delete_checkpoints
from agent.state.disk import FileWriter
from algorithms.synthetic import Scene

SIZE = (160, 120)
FRAMES = [Frame(image, t, round(t * 5), SIZE) for t, image, _ in Scene(size=SIZE, fps=5).frames(10)]
WINDOW = {"window": [[0, 0], [0.2, 0], [0.2, 0.2]]}
WRITER = FileWriter()


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "checkpoints"


def begin(folder, frame=FRAMES[0], clock=time.monotonic, **changes):
    settings = CameraSettings(**{"source": "rtsp://me:one@camera/a"} | changes)
    pipeline = Pipeline(settings)
    checkpoints = Checkpoints(folder.parent, "door", pipeline, WRITER, clock)
    checkpoints.restore(frame)
    return pipeline, checkpoints


@pytest.fixture
def learned(folder):
    pipeline, checkpoints = begin(folder)
    for frame in FRAMES:
        pipeline.process(frame)
    checkpoints.save()
    WRITER.flush()
    return pipeline.state()


def suffixes(folder):
    return sorted(path.suffix for path in folder.iterdir())


def test_a_restart_carries_on_even_with_a_new_password_and_zones(folder, learned):
    pipeline, _ = begin(folder, source="rtsp://me:two@camera/a", zones=WINDOW)
    np.testing.assert_equal(pipeline.state(), learned)


def test_a_camera_that_was_turned_while_off_is_tampered_with(folder, learned):
    pipeline, _ = begin(folder)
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
def test_a_checkpoint_of_another_view_is_set_aside(folder, learned, changes):
    begin(folder, **changes)
    assert suffixes(folder) == [".rejected"]


@pytest.mark.parametrize(("days", "suffix"), [(2, ".rejected"), (-400, ".npz")])
def test_an_old_checkpoint_is_set_aside_but_a_clock_that_is_behind_is_no_fault(
    folder, learned, monkeypatch, days, suffix
):
    then = time.time() + days * 86400
    monkeypatch.setattr(time, "time", lambda: then)
    begin(folder)
    assert suffixes(folder) == [suffix]


def test_damage_anywhere_is_set_aside_or_harmless(folder, learned):
    (path,) = folder.iterdir()
    whole, rng = path.read_bytes(), np.random.default_rng(0)
    for place in [0, *rng.integers(len(whole), size=10), *(len(whole) - rng.integers(1, 3000, size=20))]:
        for damaged in (whole[:place], whole[:place] + bytes([whole[place] ^ 255]) + whole[place + 1 :]):
            path.write_bytes(damaged)
            pipeline, _ = begin(folder)
            if path.exists():
                np.testing.assert_equal(pipeline.state(), learned)
            assert not pipeline.process(FRAMES[0]).mask.any()


def test_a_newer_version_is_set_aside(folder, learned, monkeypatch, caplog):
    monkeypatch.setattr(module, "VERSION", 0)
    begin(folder)
    assert (suffixes(folder), "version 1" in caplog.text) == ([".rejected"], True)


def test_new_privacy_regions_delete_every_older_picture(folder, learned):
    (path,) = folder.iterdir()
    path.with_suffix(".rejected").write_bytes(path.read_bytes())
    delete_checkpoints(folder.parent, {"door": privacy_fingerprint(CameraSettings(source="a", privacy=WINDOW))})
    assert suffixes(folder) == []


def test_only_the_checkpoints_of_removed_cameras_are_deleted(folder, learned):
    (folder / "notes.txt").touch()
    delete_checkpoints(folder.parent, {"door": (unchanged := privacy_fingerprint(CameraSettings(source="a")))})
    assert suffixes(folder) == [".npz", ".txt"]
    delete_checkpoints(folder.parent, {"yard": unchanged})
    assert suffixes(folder) == [".txt"]


def test_a_day_brings_one_write_an_hour(folder, monkeypatch):
    now, writes = 0, []
    monkeypatch.setattr(os, "fsync", writes.append)
    pipeline, checkpoints = begin(folder, clock=lambda: now)
    pipeline.process(FRAMES[0])
    for now in range(0, 86400, 60):  # noqa: B007
        checkpoints.write(None)
        WRITER.flush()
    assert len(writes) == 24


def test_a_full_disk_keeps_the_last_checkpoint(folder, learned, caplog):
    pipeline, checkpoints = begin(folder)
    pipeline.process(FRAMES[0])
    (folder / f".{next(folder.iterdir()).name}.part").symlink_to("/dev/full")
    checkpoints.save()
    WRITER.flush()
    assert (suffixes(folder), "No space left" in caplog.text) == ([".npz"], True)
    np.testing.assert_equal(begin(folder)[0].state(), learned)
