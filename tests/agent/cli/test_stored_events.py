import json
from functools import partial

import numpy as np
import pytest

from agent.config import DetectionSettings, Settings
from agent.pipeline import Pipeline
from agent.sources import Frame
from agent.state.events.folder import wait_for_stores
from agent.state.events.recorder import Recorder
from agent.state.events.store import open_store
from agent.state.events.stored_event import StoredEvent
from agent.state.privacy import purge_files
from algorithms.synthetic import Scene, Walker
from tests.agent.recordings import cut

CORNER = {"corner": [[0, 0], [0.3, 0], [0, 0.3]]}


@pytest.fixture(scope="module")
def frames():
    scene = Scene(0, (160, 120), 3, 10, walkers=[Walker.crossing(at, at + 4, y=0.88, height=0.44) for at in (10, 20)])
    return [Frame(image, t, index, scene.size) for index, (t, image, _) in enumerate(scene.frames(28))]


@pytest.fixture
def record(tmp_path, frames):
    def run(**detection):
        settings = DetectionSettings(**{"store_mb": 100, "off_delay": 1} | detection)
        pipeline, events = Pipeline(settings, "door"), []
        recorder = Recorder(pipeline, partial(open_store, tmp_path, "door"))
        for frame in frames:
            observation = pipeline.process(frame)
            recorder.write(observation)
            events += [json.loads(event.to_json()) for event in observation.events]
        recorder.close()
        wait_for_stores(60, for_blanking=True)
        return events, sorted(tmp_path.glob("events/door/*.npz"))

    return run


def test_replay_reproduces_each_stored_event(stillwatch, record, tmp_path):
    events, clips = record(privacy=CORNER, zones={"right": [[0.5, 0], [1, 0], [1, 1], [0.5, 1]]})
    assert len(clips) == 2
    for number, clip in enumerate(clips, 1):
        result = stillwatch("replay", clip, "--video", tmp_path / f"{number}.mp4")
        replayed = [json.loads(line) for line in result.out.splitlines()]
        live = [event for event in events if event["id"] == str(number)]
        for key in ("event_type", "camera", "frame", "t", "zones", "reason"):
            assert [event[key] for event in replayed] == [event[key] for event in live]
        np.testing.assert_allclose(replayed[0]["objects"][0]["box"], live[0]["objects"][0]["box"], atol=1)
        with np.load(clip) as archive:
            assert not any(archive[name][:15, :15].any() for name in archive if name.startswith("frame/"))


def test_other_settings_can_be_tried_on_a_stored_event(stillwatch, record, tmp_path):
    clip = record()[1][0]
    (tmp_path / "fix.toml").write_text("[detection.ignore]\npath = [[0, 0.3], [1, 0.3], [1, 1], [0, 1]]")
    result = stillwatch("replay", clip, "--config", tmp_path / "fix.toml")
    assert (result.status, result.out) == (0, "")
    assert '"start"' in stillwatch("replay", clip, "--model", "mog2").out
    result = stillwatch("replay", cut(clip))
    assert (result.status, "is damaged" in result.err) == (2, True)


def test_the_oldest_events_make_room_and_the_cap_holds(record):
    _, clips = record(store_mb=5)
    assert [clip.stem[-2:] for clip in clips] == ["-2"]
    assert clips[0].stat().st_size <= 5e6


def test_a_store_that_is_too_small_or_unusable_says_so_once_and_detection_goes_on(record, tmp_path, caplog):
    assert record(store_mb=0.1)[1] == []
    assert [path.name for path in tmp_path.glob("events/door/*")] == ["privacy"]
    (tmp_path / "events").rename(tmp_path / "moved")
    (tmp_path / "events").touch()
    events, _ = record()
    assert (caplog.text.count("raise store_mb"), caplog.text.count("Not a directory"), events[-1]["id"]) == (1, 1, "2")


def test_a_new_privacy_region_is_blanked_even_with_the_store_off_and_the_event_replays(stillwatch, record, tmp_path):
    events, clips = record()
    purge_files(tmp_path, Settings.model_validate({"cameras": {"door": {"source": "a", "privacy": CORNER}}}))
    wait_for_stores(60, for_blanking=True)
    for number, clip in enumerate(clips, 1):
        with np.load(clip) as archive:
            assert not any(archive[name][:15, :15].any() for name in archive if name != "header")
        start, *_, end = map(json.loads, stillwatch("replay", clip).out.splitlines())
        live = [event["t"] for event in events if event["id"] == str(number)]
        assert [start["t"], end["t"]] == pytest.approx([live[0], live[-1]], abs=0.5)
    assert len(clips) == 2


def test_replay_says_where_an_event_is_cut(stillwatch, record, caplog):
    (clip,) = record(store_mb=4)[1]
    with np.load(clip) as archive:
        _, index, _ = [name for name in archive if name.startswith("frame/")][-1].split("/")
    caplog.clear()
    assert '"start"' in stillwatch("replay", clip).out
    assert all(words in caplog.text for words in ("is cut short after", f"at frame {index} ", "raise store_mb"))


def test_a_stored_event_cannot_choose_a_program_to_run(stillwatch, tmp_path):
    header = {"version": 1, "camera": "door", "size": [64, 48], "settings": {"model": "someones.module:factory"}}
    np.savez(tmp_path / "event.npz", header=json.dumps(header))
    assert "if you trust it" in stillwatch("replay", tmp_path / "event.npz").err


@pytest.mark.parametrize(("more", "sensitivity"), [({}, 0.9), ({"orientation": {"rotation": 0}}, 0.5)])
def test_an_event_keeps_the_sensitivity_that_it_ran_with(tmp_path, more, sensitivity):
    settings = {"model": "adaptive,sensitivity=0.9", "sensitivity": 0.5}
    np.savez(tmp_path / "a.npz", header=json.dumps({"camera": "door", "size": [64, 48], "settings": settings} | more))
    with StoredEvent(tmp_path / "a.npz") as clip:
        assert clip.pipeline(None, None).settings.sensitivity == sensitivity


def test_nothing_is_stored_by_default(tmp_path):
    assert (open_store(tmp_path, "door", DetectionSettings()), list(tmp_path.iterdir())) == (None, [])
