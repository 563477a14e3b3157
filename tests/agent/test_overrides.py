import json

import pytest

from agent.config import CameraSettings
from agent.config.overrides import FILE_NAME, Overrides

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
    overrides = Overrides(CAMERAS, tmp_path)
    assert (overrides.cameras(), overrides.is_detecting("door"), "damaged" in caplog.text) == (CAMERAS, True, True)


def test_the_store_cannot_name_a_program_or_lift_a_privacy_region(tmp_path):
    entries = {
        "model": {"value": "os:system", "file": "adaptive"},
        "privacy": {"value": {}, "file": {"window": CORNER}},
    }
    (tmp_path / FILE_NAME).write_text(stored(**entries))
    assert Overrides(CAMERAS, tmp_path).cameras() == CAMERAS
