import numpy as np
import pytest
from PIL import Image, ImageOps

from agent.config import CameraSettings, DetectionSettings
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.pipeline.blanking import privacy_fingerprint
from agent.sources import Frame
from agent.sources.camera import open_camera, open_recording
from agent.sources.orientation import Orientation
from tests.agent.recordings import cut, read_all, write_images, write_video

TURNS = [(rotation, flip) for rotation in (0, 90, 180, 270) for flip in (None, "horizontal", "vertical")]
CORNER = {"window": [[0, 0], [0.5, 0], [0.5, 0.25], [0, 0.25]]}


def turned(band, rotation, flip):
    picture = Image.fromarray(band).rotate(-rotation, expand=True)
    return np.array({"horizontal": ImageOps.mirror, "vertical": ImageOps.flip, None: Image.Image.copy}[flip](picture))


def frames(working_size=None, **settings):
    with open_camera(CameraSettings(**settings), working_size) as source:
        return list(source)


@pytest.mark.parametrize(("rotation", "flip"), TURNS)
@pytest.mark.parametrize("bands", [3, 7])
def test_turning_agrees_with_pillow(rotation, flip, bands):
    image = np.random.default_rng(0).integers(0, 255, (4, 6, bands), np.uint8)
    expected = np.dstack([turned(image[..., band], rotation, flip) for band in range(bands)])
    frame = Orientation(rotation, flip).apply(Frame(image, 0, 0, (6, 4)))
    assert (frame.size, frame.image.tolist()) == (expected.shape[1::-1], expected.tolist())


@pytest.mark.parametrize(("rotation", "flip"), TURNS)
def test_a_privacy_region_hides_what_the_turned_picture_shows_there(tmp_path, bright_pipeline, rotation, flip):
    places = turned(np.arange(128 * 192, dtype=np.int32).reshape(128, 192), rotation, flip)
    scene = np.full((128 * 192, 3), 60, np.uint8)
    scene[places[: places.shape[0] // 4, : places.shape[1] // 2].ravel()] = 255
    video = write_video(tmp_path / "a.mkv", [scene.reshape(128, 192, 3)])
    settings = CameraSettings(source="picamera:", rotation=rotation, flip=flip)
    for privacy in ({}, CORNER):
        pipeline = bright_pipeline(privacy=privacy, max_pixels=96 * 64)
        with open_recording(str(video), settings, None, pipeline.working_size) as source:
            seen = pipeline.process(next(iter(source)))
        assert seen.frame.full_image().shape[:2] == places.shape
        for picture in (seen.working_image, seen.frame.full_image()):
            assert (40 < picture.max() < 100) == bool(privacy)


def test_what_was_stored_before_the_picture_was_turned_has_another_fingerprint():
    cameras = [CameraSettings(source="a", privacy=CORNER, rotation=rotation, flip=flip) for rotation, flip in TURNS]
    assert len(set(map(privacy_fingerprint, cameras))) == len(TURNS)


def test_a_homography_aligns_a_smaller_deeper_layer_at_both_sizes(tmp_path):
    colour, thermal = np.zeros((96, 128, 3), np.uint8), np.full((40, 50), 7000, np.uint16)
    colour[40:60, 60:80], thermal[10:20, 20:30] = 255, 9000
    layer = {
        "source": str(write_images(tmp_path / "thermal", [thermal])),
        "homography": [[2, 0, 20.5], [0, 2, 20.5], [0, 0, 1]],
        "levels": [7000, 9000],
    }
    (frame,) = frames(lambda *_: (64, 48), source=str(write_video(tmp_path / "a.mkv", [colour])), stack=[layer])
    for picture, shape in ((frame.image, (48, 64, 4)), (frame.full_image(), (96, 128, 4))):
        assert (picture.shape, picture.dtype) == (shape, np.uint8)
        assert np.array_equal(picture[..., 3] > 127, picture[..., 0] > 127)


def test_recordings_of_different_rates_are_paired_by_time(tmp_path):
    for name, count in (("fast", 9), ("slow", 2)):
        write_images(tmp_path / name, [np.full((16, 16), index, np.uint8) for index in range(count)])
    stacked = frames(source=str(tmp_path / "fast"), fps=9.0, stack=[{"source": str(tmp_path / "slow"), "fps": 3.0}])
    assert [frame.image[0, 0, 1] for frame in stacked] == [0, 0, 1, 1, 1, 1, 1, 1, 1]


@pytest.mark.parametrize("spec", ["stack:{0}", "stack:{0}/rgb+{0}/thermal"])
def test_a_stack_of_mixed_types_keeps_the_contrast_of_each(tmp_path, spec):
    write_images(tmp_path / "rgb", [np.full((16, 16, 3), 9, np.uint8)])
    write_images(tmp_path / "thermal", [np.tile(np.uint16([7000, 7300]), (16, 8))])
    with open_recording(
        spec.format(tmp_path), DetectionSettings(), None, Pipeline(DetectionSettings()).working_size
    ) as source:
        assert next(iter(source)).image[0, :2].tolist() == [[9, 9, 9, 85], [9, 9, 9, 170]]


def test_a_file_of_raw_frames_is_a_recording(tmp_path):
    cubes = np.random.default_rng(0).random((3, 4, 6, 5), np.float32)
    cubes.tofile(path := tmp_path / "a.raw")
    assert np.array_equal([frame.image for frame in read_all(f"raw:6x4x5:float32:{path}")], cubes)
    with pytest.raises(UserError, match="not a whole number"):
        read_all(f"raw:6x4x5:float32:{cut(path)}")
