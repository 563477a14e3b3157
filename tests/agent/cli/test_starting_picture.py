import cv2
import numpy as np
import pytest

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms.metrics import Confusion
from tests.agent.recordings import read_all, square_scene, write_images

(EMPTY, _), (OCCUPIED, SQUARE) = square_scene(count=2, size=(192, 128), arrives=1)


@pytest.fixture
def last_mask(stillwatch, tmp_path):
    """Replays a square that is there from the first frame and never moves."""
    frames = write_images(tmp_path / "frames", [OCCUPIED] * 30)

    def replay(*options):
        result = stillwatch("replay", frames, "--masks", tmp_path / "masks", "--overwrite", *options)
        assert (result.status, result.err) == (0, "")
        return read_all(tmp_path / "masks")[-1].image

    return replay


def saved(folder, image):
    cv2.imwrite(str(folder / "empty.png"), image)
    return folder / "empty.png"


@pytest.mark.parametrize(
    "picture", [EMPTY, cv2.resize(EMPTY, (384, 256)), (EMPTY * 0.7).astype(np.uint8)], ids=["same", "larger", "darker"]
)
def test_what_stands_there_from_the_start_is_found_only_with_a_picture(last_mask, tmp_path, picture):
    assert not last_mask().any()
    assert Confusion.of(last_mask("--background", saved(tmp_path, picture)), SQUARE).f_measure > 0.9


def test_a_cameras_picture_is_turned_as_its_frames_are(last_mask, tmp_path):
    settings = tmp_path / "settings.toml"
    settings.write_text(f"[cameras.door]\nsource = 'x'\nrotation = 90\nbackground = '{saved(tmp_path, EMPTY)}'\n")
    assert Confusion.of(last_mask("--config", settings), np.rot90(SQUARE, -1)).f_measure > 0.9


def test_a_picture_of_another_scene_is_given_up(last_mask, tmp_path):
    tiles = np.random.default_rng(1).integers(0, 256, (16, 24, 3), np.uint8)
    elsewhere = cv2.resize(tiles, (192, 128), interpolation=cv2.INTER_NEAREST)
    assert not last_mask("--background", saved(tmp_path, elsewhere)).any()


@pytest.mark.parametrize(
    ("picture", "cause"), [(EMPTY[..., 0], "192x128 with 1 band of uint8"), (EMPTY[:, :100], "100x128 with 3 bands")]
)
def test_a_picture_that_does_not_suit_the_frames_is_refused(stillwatch, tmp_path, picture, cause):
    frames = write_images(tmp_path / "frames", [OCCUPIED] * 2)
    result = stillwatch("replay", frames, "--background", saved(tmp_path, picture))
    assert result.status == 2
    assert f"the background is {cause}" in result.err


def test_run_refuses_a_recording_as_its_picture(stillwatch, tmp_path, monkeypatch):
    monkeypatch.setattr("signal.signal", lambda *_: None)
    frames = write_images(tmp_path / "frames", [OCCUPIED] * 2)
    result = stillwatch("run", frames, "--background", frames, "--state-dir", tmp_path / "state")
    assert result.status == 2
    assert "is not one picture" in result.err


def test_a_restored_state_replaces_the_picture():
    occupied = Frame(OCCUPIED, 0.0, 0, (192, 128))
    earlier, later = Pipeline(DetectionSettings()), Pipeline(DetectionSettings())
    earlier.process(occupied)
    later.start_from(Frame(EMPTY, 0.0, 0, (192, 128)))
    later.restore(earlier.state(), occupied.size)
    assert not later.process(occupied).mask.any()
