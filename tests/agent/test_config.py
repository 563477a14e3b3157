import re
from pathlib import Path

import pytest

from agent.config import CameraSettings, MqttSettings, Settings, apply_options, load_settings
from agent.errors import UserError

MANUAL = (Path(__file__).parents[2] / "docs/settings.md").read_text()
TWO_CAMERAS = """
[detection]
off_delay = 9
model = "mog2"

[cameras.door]
source = "door.mp4"
off_delay = 5.0

[cameras.yard]
source = "Hof ä.mp4"
max_pixels = "native"
"""


@pytest.fixture
def load(tmp_path):
    def write_and_load(text, encoding="utf-8"):
        (tmp_path / "settings.toml").write_bytes(text.encode(encoding))
        return load_settings(tmp_path / "settings.toml")

    return write_and_load


def override(settings, **options):
    return apply_options(settings, **{"source": None, "broker": None, "device": None, "loop": False} | options)


def test_cameras_inherit_what_they_do_not_set(load):
    door, yard = load(TWO_CAMERAS).cameras.values()
    assert (door.off_delay, door.model, door.max_pixels) == (5, "mog2", 120_000)
    assert (yard.off_delay, yard.model, yard.max_pixels) == (9, "mog2", "native")


def test_a_file_saved_on_windows_reads_the_same(load):
    assert load(TWO_CAMERAS.replace("\n", "\r\n"), "utf-8-sig") == load(TWO_CAMERAS)


def test_another_encoding_is_named_as_the_cause(load):
    with pytest.raises(UserError, match="save it as UTF-8"):
        load(TWO_CAMERAS, "utf-16")


def test_a_missing_file_is_named(tmp_path):
    with pytest.raises(UserError, match=r"absent\.toml: No such file"):
        load_settings(tmp_path / "absent.toml")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[detection]\noff_dealy = 1", "unknown setting 'detection.off_dealy' (did you mean 'off_delay'?)"),
        ("[camera.door]\nsource = 'a'", "did you mean 'cameras'?"),
        ("[cameras.door]\nsorce = 'a'", "did you mean 'source'?"),
        ("[cameras]\nsource = 'a'", "under the heading [cameras.NAME]"),
        ("[cameras.'a/#']\nsource = 'a'", "cameras.a/#: a name must be"),
        ('device = "door\\n"', "device: a name must be"),
        ("[mqtt]\nprefix = 'home/+'", "mqtt.prefix: a prefix must be"),
        ("[detection]\noff_delay = -1", "detection.off_delay: should be greater than or equal to 0"),
        ("[detection]\noff_delay = nan", "should be a finite number"),
        ("[detection]\noff_delay = true", "should be a valid number"),
        ("[detection]\nmax_pixels = 'full'", 'max_pixels: should be a whole number of at least 1024, or "native"'),
        ("[detection]\noff_delay = 1,5", "line 2"),
        ("version = 2", "reads version 1"),
    ],
)
def test_a_mistake_is_named_once(load, text, message):
    with pytest.raises(UserError) as caught:
        load(text)
    assert str(caught.value).count(message) == 1


@pytest.mark.parametrize(
    "url",
    [
        "http://me:hunter2@host",
        "mqtt://me:hunter2",
        "mqtt://me:hunter2/x@host",
        "mqtt://me:1#hunter2@host",
        "mqtt://me:[hunter2]@host:0",
        "mqtt://me:hunter2@a..b",
    ],
)
def test_a_bad_broker_url_is_explained_without_its_password(url):
    with pytest.raises(UserError, match="a broker is mqtt://") as caught:
        override(Settings(), broker=url)
    assert "hunter2" not in str(caught.value)


def test_printed_settings_hold_no_password():
    settings = override(Settings(), broker="mqtts://me:hunter2%2F@[::1]", source="rtsp://me:hunter2@camera")
    assert settings.mqtt.broker.password == "hunter2/"
    assert str(settings.mqtt.broker) == "mqtts://[::1]:8883"
    assert "hunter2" not in f"{settings} {settings!r}"


def test_a_source_on_the_command_line_replaces_the_cameras_but_keeps_detection(load):
    cameras = override(load(TWO_CAMERAS), source="x.mp4", loop=True).cameras
    assert cameras == {"camera": CameraSettings(source="x.mp4", loop=True, off_delay=9, model="mog2")}


def test_no_option_changes_nothing(load):
    settings = load("[mqtt]\nbroker = 'mqtt://me:pw@host'\n" + TWO_CAMERAS)
    assert dict(override(settings)) == dict(settings)


def test_the_manual_names_every_setting_and_its_example_loads(load):
    names = {*Settings.model_fields, *MqttSettings.model_fields, *CameraSettings.model_fields}
    assert [name for name in names if not re.search(rf"`\[?{name}\b", MANUAL)] == []
    assert list(load(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]).cameras) == ["door", "field"]
