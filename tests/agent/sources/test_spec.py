import subprocess
import sys

import pytest

from agent.errors import UserError
from agent.sources import open_source
from tests.agent.recordings import square_images, write_images


@pytest.mark.parametrize(
    ("name", "cause"),
    [("gone.mp4", "does not exist"), ("empty.mp4", "is empty"), ("*.jpg", "no image matches"), ("", "such as .*input")],
)
def test_a_source_with_no_frames_says_why(tmp_path, name, cause):
    (tmp_path / "empty.mp4").touch()
    write_images(tmp_path / "input", square_images(count=1))
    with pytest.raises(UserError, match=cause):
        open_source(str(tmp_path / name))


@pytest.mark.parametrize("url", ["rtsp://me:s3cret@127.0.0.1/a", "HTTP://127.0.0.1/?key=s3cret", "rtsp:/me:s3cret@cam"])
def test_a_password_stays_out_of_the_refusal(url):
    with pytest.raises(UserError) as refusal:
        open_source(url)
    assert "s3cret" not in str(refusal.value)


@pytest.mark.parametrize("fps", [0, -1, float("nan"), float("inf")])
def test_an_impossible_frame_rate_is_refused(tmp_path, fps):
    with pytest.raises(UserError, match="frame rate"):
        open_source(str(write_images(tmp_path, square_images(count=1))), fps=fps)


def test_readers_are_loaded_only_when_needed():
    script = "import sys, agent.sources; print({'av', 'tifffile'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "set()"
