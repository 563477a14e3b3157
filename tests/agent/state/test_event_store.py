import errno
import json
import os
import shutil
import subprocess
import sys
import threading
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from agent.config import CameraSettings, Settings
from agent.pipeline.blanking import Blanking
from agent.sources import Frame
from agent.sources.orientation import Orientation
from agent.state import disk
from agent.state.events import files as event_files
from agent.state.events.folder import event_folder, wait_for_stores
from agent.state.events.recorder import Recorder
from agent.state.events.store import open_store
from agent.state.events.stored_event import StoredEvent
from agent.state.privacy import purge_files

SIZE = (80, 60)
WINDOW = {"window": [[0.11, 0.11], [0.31, 0.11], [0.31, 0.41], [0.11, 0.41]]}
DOOR = {"window": [[0.7, 0.7], [0.9, 0.7], [0.9, 0.9]]}
TURNS = [{"rotation": rotation, "flip": flip} for rotation in (0, 90, 180, 270) for flip in (None, "horizontal")]


def camera(**settings):
    return CameraSettings.model_validate({"source": "a", "store_mb": 10} | settings)


def noise(index):
    return np.random.default_rng(index).integers(1, 256, (*SIZE[::-1], 3), np.uint8)


def settle():
    wait_for_stores(60, for_blanking=True)


def purge(folder, **settings):
    purge_files(folder, Settings(cameras={"door": camera(**settings)}))


def reopen(folder, **settings):
    purge(folder, **settings)
    settle()


def stored(folder):
    return sorted(folder.glob("events/door/*.npz"))


def images(path):
    """As they are in the file, whatever `replay` would show."""
    with np.load(path) as archive:
        return [archive[name] for name in archive if name.startswith("frame/")]


class Watcher:
    """A recorder, fed with events of noise."""

    def __init__(self, folder, **settings):
        self.settings, self.index = camera(**settings), 0
        self.states = SimpleNamespace(motion=False)
        if folder.is_dir():
            purge(folder, **settings)
        self.recorder = Recorder(self, partial(open_store, folder, "door"))

    def state(self):
        return {"model.picture": noise(0)}

    def see(self, count, event_id=None):
        self.states.motion = event_id is not None
        for _ in range(count):
            frame = Frame(noise(self.index), self.index / 10, self.index, SIZE)
            frame = Orientation(self.settings.rotation, self.settings.flip).apply(frame)
            frame, image = Blanking(self.settings, frame.size).conceal(frame, frame.image)
            facts = {"event_id": event_id, "motion": self.states.motion, "time": None}
            self.recorder.write(SimpleNamespace(frame=frame, working_image=image, **facts))
            self.index += 1

    def event(self, count):
        """Stored as `count` frames: the one before them only gives the state."""
        self.recorder.interrupt([])
        self.see(1)
        self.see(count - 1, f"e{self.index}")
        self.see(1)


def record(folder, count=5, **settings):
    Watcher(folder, **settings).event(count)
    settle()
    return stored(folder)[-1]


@pytest.fixture
def gate(monkeypatch):
    """Writes hang while it is clear."""
    gate, write = threading.Event(), event_files.EventFile.write
    gate.reached = threading.Event()

    def gated(*arguments):
        if not gate.is_set():
            gate.reached.set()
        gate.wait()
        write(*arguments)

    gate.set()
    monkeypatch.setattr(event_files.EventFile, "write", gated)
    yield gate
    gate.set()
    settle()


def test_a_long_event_may_fill_the_store_and_its_cut_is_a_problem_until_one_is_whole(tmp_path, caplog):
    watcher = Watcher(tmp_path, store_mb=1)
    watcher.event(200)
    settle()
    (path,) = stored(tmp_path)
    assert 0.9e6 < path.stat().st_size <= 1e6
    assert "raise store_mb" in watcher.recorder.problem
    assert f"door: the stored event {path.stem} is cut short" in caplog.text
    watcher.event(5)
    settle()
    with StoredEvent(stored(tmp_path)[-1]) as clip:
        assert (watcher.recorder.problem, clip.cut, clip.length) == (None, None, 5)


@pytest.mark.parametrize("seed", range(8))
def test_what_a_crash_leaves_is_kept_up_to_the_damage(tmp_path, caplog, seed):
    path, random = record(tmp_path, 20), np.random.default_rng(seed)
    whole = path.read_bytes()
    end = random.integers(len(whole) // 4, len(whole))
    path.unlink()
    path.with_suffix(".part").write_bytes(whole[:end] + bytes(seed % 2 * 50_000))
    reopen(tmp_path)
    with StoredEvent(path) as clip:
        np.testing.assert_array_equal([frame.image for frame in clip], [noise(n + 1) for n in range(clip.length)])
    assert clip.length >= end // noise(0).nbytes - 2
    assert (clip.cut, f"{path.name} is cut short" in caplog.text) == ("its writing was interrupted", True)


def test_a_crash_before_the_first_frame_is_logged(tmp_path, caplog):
    (tmp_path / "events/door").mkdir(parents=True)
    (part := tmp_path / "events/door/event.part").touch()
    reopen(tmp_path)
    assert (part.exists(), "holds no frame" in caplog.text) == (False, True)


def test_a_failed_write_keeps_the_frames_before_it(tmp_path, monkeypatch):
    write = event_files.EventFile.write

    def failing(file, name, array):
        if name.startswith("frame/7/"):
            raise OSError(errno.EIO, os.strerror(errno.EIO))
        write(file, name, array)

    monkeypatch.setattr(event_files.EventFile, "write", failing)
    watcher = Watcher(tmp_path)
    watcher.event(20)
    settle()
    assert (len(images(stored(tmp_path)[0])), "Input/output error" in watcher.recorder.problem) == (6, True)


def test_a_hung_disk_is_a_problem_and_holds_up_neither_frames_nor_a_reload(tmp_path, gate, monkeypatch):
    monkeypatch.setattr(disk, "MAX_BACKLOG_BYTES", 10 * noise(0).nbytes)
    gate.clear()
    watcher = Watcher(tmp_path)
    watcher.event(50)
    watcher.event(50)
    assert "not stored, since the disk fell behind" in watcher.recorder.problem
    watcher.recorder.close()
    watcher = Watcher(tmp_path, privacy=WINDOW)
    with monkeypatch.context() as patch:
        patch.setattr(event_folder(tmp_path, "door").thread, "_hung_after", 0)
        assert watcher.recorder.problem == "the disk does not answer"
    gate.set()
    settle()
    (path,) = stored(tmp_path)
    with StoredEvent(path) as clip:
        assert (watcher.recorder.problem, clip.cut) == (None, "the disk fell behind")
    assert not np.array(images(path))[:, 10, 10].any()


def test_a_hung_disk_does_not_keep_the_program_from_ending(tmp_path):
    program = """
import pathlib, sys, threading
from agent.state.events import folder as event_folder
event_folder.HUNG_SECONDS = 0
folder = event_folder.event_folder(pathlib.Path(sys.argv[1]), "door")
folder.thread.submit(threading.Event().wait)
event_folder.wait_for_stores()
"""
    result = subprocess.run([sys.executable, "-c", program, tmp_path], capture_output=True, timeout=60, check=True)
    assert b"door: not waiting any longer" in result.stderr


def test_a_late_region_gives_the_frames_that_it_would_have_given_from_the_start(tmp_path):
    late = record(tmp_path / "late", privacy=DOOR)
    reopen(tmp_path / "late", privacy=WINDOW)
    early = record(tmp_path / "early", privacy={"door": DOOR["window"]} | WINDOW)
    np.testing.assert_array_equal(images(late), images(early))
    with StoredEvent(late) as first, StoredEvent(early) as second, np.load(late) as archive:
        assert list(first.header.settings.privacy.values()) == list(second.header.settings.privacy.values())
        assert not [name for name in archive if name.startswith("state/")]
    assert {path.name for path in late.parent.iterdir()} == {late.name, "privacy"}


@pytest.mark.parametrize("after", [{"privacy": WINDOW}, {}])
def test_the_same_regions_or_fewer_change_nothing(tmp_path, after):
    path = record(tmp_path, privacy=WINDOW, rotation=90)
    before = path.read_bytes()
    reopen(tmp_path, rotation=90, **after)
    assert path.read_bytes() == before


def hidden_scene(image, turn):
    """Which pixels of the unturned picture are black in this turned one."""
    numbers = np.arange(SIZE[0] * SIZE[1], dtype=np.uint16).reshape(SIZE[::-1])
    return set(Orientation(**turn).apply(Frame(numbers, 0, 0, SIZE)).image[~image.any(axis=2)].tolist())


@pytest.mark.parametrize("then", TURNS)
@pytest.mark.parametrize("now", [*TURNS[::3], {"rotation": 90, "flip": "vertical"}])
def test_a_region_hides_the_same_part_of_the_scene_however_the_picture_was_turned(tmp_path, then, now):
    old = record(tmp_path, 2, **then)
    new = record(tmp_path, 2, privacy=WINDOW, **now)
    assert hidden_scene(images(old)[0], then) == hidden_scene(images(new)[0], now) != set()


def without_orientation(path):
    with np.load(path) as archive:
        entries = dict(archive)
    header = json.loads(str(entries["header"]))
    del header["orientation"]
    np.savez(path, **entries | {"header": json.dumps(header)})
    return path


@pytest.mark.parametrize(("then", "privacy"), [(TURNS[0], {}), (TURNS[4], {}), (TURNS[3], DOOR)])
def test_an_event_that_states_no_orientation_is_covered(tmp_path, then, privacy):
    old = without_orientation(record(tmp_path, privacy=privacy, **then))
    before = old.read_bytes()
    reopen(tmp_path, privacy=privacy, **then)
    assert old.read_bytes() == before
    new = record(tmp_path, privacy=WINDOW, **TURNS[4])
    assert hidden_scene(images(new)[0], TURNS[4]) <= hidden_scene(images(old)[0], then)
    assert images(old)[0].any(axis=2).mean() > 0.5


def test_blanking_that_is_cut_off_shows_nothing_and_is_taken_up_again(tmp_path, gate):
    name = record(tmp_path / "running").name
    gate.clear()
    purge(tmp_path / "running", privacy=WINDOW)
    assert gate.reached.wait(60)
    path = shutil.copytree(tmp_path / "running", tmp_path / "crashed") / "events/door" / name
    gate.set()
    with StoredEvent(path) as clip:
        assert (images(path)[0][10, 10].all(), any(frame.image[10, 10].any() for frame in clip)) == (True, False)
    reopen(tmp_path / "crashed")
    assert not np.array(images(path))[:, 10, 10].any()
    assert {each.name for each in path.parent.iterdir()} == {name, "privacy"}


def test_an_event_that_is_open_when_a_region_comes_is_blanked_at_its_end(tmp_path):
    watcher = Watcher(tmp_path)
    watcher.see(5, "open")
    reopen(tmp_path, privacy=WINDOW)
    watcher.see(5, "open")
    watcher.recorder.close()
    settle()
    (path,) = stored(tmp_path)
    with StoredEvent(path) as clip:
        assert (clip.length, clip.cut) == (10, "the store was closed during it")
    assert not np.array(images(path))[:, 10, 10].any()


def test_only_an_event_that_cannot_be_rewritten_is_deleted(tmp_path, caplog):
    damaged, sound = record(tmp_path), record(tmp_path)
    damaged.write_bytes(damaged.read_bytes()[:-100])
    reopen(tmp_path, privacy=WINDOW)
    assert (stored(tmp_path), f"deleted {damaged.name}" in caplog.text) == ([sound], True)
