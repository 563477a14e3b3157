import shutil

import numpy as np
import pytest

from agent.config import DetectionSettings
from benchmarks.alarm_clips import Case, Sighting, Stretch
from benchmarks.false_alarms import Outcome, report, run_ours
from benchmarks.motion_peer import motion_events, write_video
from tests.agent.recordings import write_images

WALKER = Case(None, 5, "none", 0.5, 0, 0.02)


def test_a_short_stretch_plays_back_and_forth(tmp_path):
    write_images(tmp_path, [np.full((4, 4), level, np.uint8) for level in range(1, 6)])
    shots = list(Stretch.parse(f"{tmp_path}:2-4").frames(25))
    assert [image.max() for _, image, _ in shots[:7]] == [2, 3, 4, 3, 2, 3, 4]


@pytest.mark.parametrize(
    ("starts", "right"), [([11.5], True), ([11.6], False), ([9], False), ([11, 20], False), ([], False)]
)
def test_only_one_timely_event_is_right(starts, right):
    assert Outcome(WALKER, starts, Sighting(10, 10.5)).right == right


def test_a_plain_walker_is_reported(capsys):
    outcome = run_ours(WALKER, DetectionSettings())
    assert 10 <= outcome.seen.first_pixel < outcome.seen.whole < 11
    report([outcome], failures=True)
    assert "1 in 1" in capsys.readouterr().out


@pytest.mark.skipif(not shutil.which("motion"), reason="motion is not installed")
def test_motion_reports_a_square_that_appears(tmp_path):
    images = np.full((80, 48, 64, 3), 60, np.uint8)
    images[60:, 10:30, 10:30] = 250  # It reports nothing in its first few seconds.
    video = write_video(((index / 10, image) for index, image in enumerate(images)), tmp_path / "clip.y4m", 10)
    assert len(motion_events(video, 5)[0]) == 1
