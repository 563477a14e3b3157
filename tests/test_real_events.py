"""The default pipeline on the public clips, whose times are model-labelled. The figures that it has must not fall."""

import json
import subprocess
import sys

import pytest

from tests.public_data import DATA, needs_data

pytestmark = needs_data

VISITS = {
    # For each clip, the seconds at which an event must be open.
    "car_leaves.mp4": (5.5, 20, 31, 38),
    "luggage_aboda4.avi": (10.5, 20, 29.5),
    "luggage_avss.mov": (1.5, 18, 50, 60),
    "night_deer.mp4": (2, 11.5, 20, 35, 45),
    "overhead_door.mkv": (4.5, 13.5, 18),
    "thermal_runner.avi": (105.5, 118),
    "wind_branches_van.mp4": (3.5, 6.5, 14.2),
    "bmc_clouds_road.avi": (1.5, 10, 20, 30, 45),
}


def run(*arguments):
    return subprocess.check_output([sys.executable, "-m", "stillwatch", *arguments], text=True)


@pytest.mark.parametrize("clip", VISITS)
def test_an_event_is_open_during_each_visit(clip):
    messages = [json.loads(line) for line in run("replay", DATA / "events" / clip).splitlines()]
    starts, ends = ([each["t"] for each in messages if each["event_type"] == kind] for kind in ("start", "end"))
    assert not [t for t in VISITS[clip] if not any(a <= t <= b for a, b in zip(starts, ends, strict=True))]


def test_identities_are_kept_in_a_crowd():
    folder = DATA / "tracks/PETS09-S2L1"
    (scores,) = json.loads(run("evaluate", folder / "video.avi", "--tracks", folder / "gt.txt", "--json"))["models"]
    assert scores["mota"] > 0.76
    assert scores["idf1"] > 0.8
