import cv2
import numpy as np
import pytest

from agent.config import DetectionSettings
from agent.offline.outputs.annotation import annotate
from agent.pipeline import Pipeline
from agent.report.pictures import mask_png, snapshot_jpeg
from agent.sources import Frame
from tests.agent.recordings import read_all, square_images, write_video

WINDOW = [[0.413, 0.107], [0.771, 0.219], [0.693, 0.611], [0.457, 0.523]]


def with_secret(images, seed):
    """Noise in every pixel that the window touches."""
    height, width = images[0].shape[:2]
    outline = np.float32(WINDOW) * np.float32([width, height])
    inside = np.array(
        [[cv2.pointPolygonTest(outline, (x + 0.5, y + 0.5), True) > -0.7 for x in range(width)] for y in range(height)]
    )
    noise = np.random.default_rng(seed)
    for image in images:
        changed = image.copy()
        changed[inside] = noise.integers(0, 2, changed[inside].shape) * 255
        if image.dtype.kind == "f" and seed:
            changed[inside] = np.nan
        yield changed


def outputs(frames, pipeline):
    seen = [pipeline.process(frame) for frame in frames]
    assert any(each.mask.any() for each in seen)
    pictures = [(snapshot_jpeg(each), mask_png(each), annotate(each).tobytes()) for each in seen]
    stored = [each.working_image.tobytes() for each in seen] + [array.tobytes() for array in pipeline.state().values()]
    return pictures, stored, [(each.report, each.events) for each in seen]


@pytest.mark.parametrize(
    ("max_pixels", "bands", "dtype"), [("native", 3, np.uint8), (4000, 7, np.uint16), (9000, 1, np.float32)]
)
def test_no_output_depends_on_what_is_inside(max_pixels, bands, dtype):
    images = [image[:, :, 2 - np.arange(bands) % 3].astype(dtype) for image in square_images(size=(203, 131))]

    def run(seed):
        frames = [Frame(image, n / 10, n, (203, 131)) for n, image in enumerate(with_secret(images, seed))]
        return outputs(frames, Pipeline(DetectionSettings(model="mog2", max_pixels=max_pixels, privacy={"w": WINDOW})))

    assert run(0) == run(1)


@pytest.mark.parametrize("max_pixels", ["native", 20_000, 3000])
def test_nothing_leaks_through_a_decoders_scaling(tmp_path, max_pixels):
    def run(seed, **privacy):
        images = list(with_secret(square_images(count=25, size=(326, 182)), seed))
        video = write_video(tmp_path / f"{seed}.mkv", images, codec="ffv1")
        pipeline = Pipeline(DetectionSettings(max_pixels=max_pixels, privacy=privacy))
        return outputs(read_all(video, working_size=pipeline.working_size), pipeline)

    assert run(0, window=WINDOW) == run(1, window=WINDOW)
