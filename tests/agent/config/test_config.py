import re
from pathlib import Path

import pytest

from agent.config import CameraSettings, MqttSettings, Settings, apply_options, detection_for, load_settings
from agent.errors import UserError

MANUAL = (Path(__file__).parents[3] / "docs/settings.md").read_text()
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
        ("[detection.zones]\npath = [[0, 0], [1, 1]]", "detection.zones.path: should have 3 to 64 points, not 2"),
        ("[detection.zones]\npath = [[0, 0], [1, 1], [640, 0]]", "zones.path: point 3 should lie between 0 and 1"),
        ("[detection.zones]\npath = [[0, 0], [1, nan], [1, 0]]", "zones.path: point 2 should lie between 0 and 1"),
        ("[detection.zones]\npath = [[0, 0], [0,5, 1], [1, 0]]", "zones.path: point 2 should be two numbers"),
        ("[detection.zones]\npath = '0,0,1,1,1,0'", "zones.path: should be a list of [x, y] points"),
        ("[detection.zones]\n'a/b' = [[0, 0], [1, 1], [1, 0]]", "zones.a/b: a name must be"),
        ("[detection.ignore]\nroad = [[0, 0], [0.5, 0.5], [1, 1]]", "ignore.road: its points are all in line"),
        ("[detection.privacy]\nw = [[0, 0], [1, 0], [0, 1], [1, 1]]", "privacy.w: the edges after points 2 and 4"),
        ("[detection]\nprivacy = [[0, 0], [1, 0], [0, 1]]", "privacy: should be a table of named entries"),
        ("[detection.lines]\ngate = [[0, 0], [0, 0]]", "lines.gate: its two points should differ"),
        ("[detection.lines]\n" + "".join(f"l{n} = 0\n" for n in range(33)), "at most 32 entries, not 33"),
        ("[cameras.door]\nsource = 'a'\nmax_area = 0.00005", "door: min_area is above max_area"),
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


def test_privacy_regions_are_never_dropped_in_silence(load):
    triangle = "[[0, 0], [1, 0], [0, 1]]"
    settings = load(f"{TWO_CAMERAS}privacy.own = {triangle}\n[detection.privacy]\nshared = {triangle}")
    assert list(detection_for(settings, "yard").privacy) == ["shared", "own"]
    assert override(settings).cameras["yard"].privacy == settings.cameras["yard"].privacy
    with pytest.raises(UserError, match="camera 'yard' would not apply"):
        override(settings, source="x.mp4")
    with pytest.raises(UserError, match="choose one with --camera"):
        detection_for(settings, None)


def test_no_option_changes_nothing(load):
    settings = load("[mqtt]\nbroker = 'mqtt://me:pw@host'\n" + TWO_CAMERAS)
    assert dict(override(settings)) == dict(settings)


def test_the_manual_names_every_setting_and_its_example_loads(load):
    names = {*Settings.model_fields, *MqttSettings.model_fields, *CameraSettings.model_fields}
    assert [name for name in names if not re.search(rf"`\[?{name}\b", MANUAL)] == []
    assert list(load(re.search(r"```toml\n(.*?)```", MANUAL, re.DOTALL)[1]).cameras) == ["door", "field"]


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        (r'source = "C:\Users\me\a.mp4"', "single quotes"),
        ("source = \u201ca.mp4\u201d", "curly quotes"),
        ('source =\u00a0"a.mp4"', "no-break space"),
        ('source = "a.mp4"\r\nrotation = "90"', "without quotes"),
    ],
)
def test_what_windows_and_word_processors_do_to_a_line_is_named(load, line, advice):
    with pytest.raises(UserError, match=advice):
        load(f"[cameras.door]\r\n{line}\r\n")
