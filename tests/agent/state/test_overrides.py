import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent.config import CameraSettings, MqttSettings
from agent.state.overrides import FILE_NAME, Overrides

CORNER = [[0, 0], [1, 0], [0, 1]]
CAMERAS = {"door": CameraSettings(source="a.mp4", privacy={"window": CORNER})}


def stored(version=1, **entries):
    return json.dumps({"version": version, "cameras": {"door": entries}})


@pytest.mark.parametrize(
    "text",
    [
        "",
        "[]",
        "{",
        stored(zones=3),
        stored(sensitivity={"value": 7, "file": 0.5}),
        stored(2, detection={"value": False}),
    ],
)
def test_a_damaged_store_leaves_the_file_in_force(tmp_path, caplog, text):
    (tmp_path / FILE_NAME).write_text(text)
    overrides = Overrides(CAMERAS, tmp_path, MqttSettings())
    assert overrides.camera("door") == CAMERAS["door"]
    assert (overrides.is_detecting("door"), "damaged" in caplog.text) == (True, True)


def test_the_store_cannot_name_a_program_or_lift_a_privacy_region(tmp_path):
    entries = {
        "model": {"value": "os:system", "file": "adaptive"},
        "privacy": {"value": {}, "file": {"window": CORNER}},
    }
    (tmp_path / FILE_NAME).write_text(stored(**entries))
    assert Overrides(CAMERAS, tmp_path, MqttSettings()).camera("door") == CAMERAS["door"]


def square(x):
    return ((x, 0.0), (x + 0.01, 0.0), (x + 0.01, 0.5))


SHAPES = st.dictionaries(st.sampled_from("abcde"), st.sampled_from([square(0.0), square(0.1), square(0.2)]))


@given(SHAPES, SHAPES, SHAPES)
def test_each_zone_follows_the_file_only_if_the_file_changed_it(old, drawn, new):
    with TemporaryDirectory() as folder:
        before = Overrides({"door": CameraSettings(source="a", zones=old)}, Path(folder), MqttSettings())
        before.set("door", "zones", drawn)
        before.save()
        after = Overrides({"door": CameraSettings(source="a", zones=new)}, Path(folder), MqttSettings())
    for name in "abcde":
        assert after.camera("door").zones.get(name) == (drawn if old.get(name) == new.get(name) else new).get(name)


def test_the_files_zones_come_first_when_there_is_no_room_for_all(tmp_path, caplog):
    overrides = Overrides(CAMERAS, tmp_path, MqttSettings())
    overrides.set("door", "zones", {f"z{number}": square(0.0) for number in range(32)})
    overrides.rebase("door", CameraSettings(source="a", zones={"new": square(0.1)}))
    zones = overrides.camera("door").zones
    assert (len(zones), "new" in zones, "'z31' is deleted" in caplog.text) == (32, True, True)


def test_what_was_drawn_waits_for_a_camera_that_is_out_of_the_file(tmp_path):
    (tmp_path / FILE_NAME).write_text(stored(zones={"value": {"a": CORNER}, "file": {}}))
    other = Overrides({"yard": CAMERAS["door"]}, tmp_path, MqttSettings())
    other.set("yard", "sensitivity", 0.7)
    other.save()
    assert list(Overrides(CAMERAS, tmp_path, MqttSettings()).camera("door").zones) == ["a"]


def test_an_open_remote_broker_keeps_what_was_drawn_but_not_a_pause(tmp_path):
    zones, pause = {"value": {"a": CORNER}, "file": {}}, {"value": False, "file": True}
    (tmp_path / FILE_NAME).write_text(stored(zones=zones, detection=pause))
    overrides = Overrides(CAMERAS, tmp_path, MqttSettings(broker="mqtt://192.0.2.1"))
    assert (list(overrides.camera("door").zones), overrides.is_detecting("door")) == (["a"], True)


def test_a_damaged_store_is_set_aside_and_not_written_over(tmp_path):
    (tmp_path / FILE_NAME).write_text("{")
    overrides = Overrides(CAMERAS, tmp_path, MqttSettings())
    overrides.set("door", "sensitivity", 0.7)
    overrides.save()
    assert (tmp_path / "commands.damaged").read_text() == "{"


def test_a_stored_sensitivity_wins_over_the_models_parameter(tmp_path):
    (tmp_path / FILE_NAME).write_text(stored(sensitivity={"value": 0.7, "file": 0.5}))
    cameras = {"door": CameraSettings(source="a", model="adaptive,sensitivity=0.9")}
    assert Overrides(cameras, tmp_path, MqttSettings()).camera("door").sensitivity == 0.7
