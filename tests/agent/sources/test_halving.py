import av
import numpy as np
import pytest
from av.video.reformatter import VideoReformatter

from agent.sources.halving import can_halve, halve


@pytest.mark.parametrize("colorspace", [1, 2, 6])
@pytest.mark.parametrize("color_range", [0, 1, 2])
def test_halving_gives_the_colours_that_ffmpeg_gives(colorspace, color_range):
    for levels in np.random.default_rng(0).integers(40, 216, (20, 3)):
        picture = av.VideoFrame(36, 20, "yuv420p")
        picture.colorspace, picture.color_range = colorspace, color_range
        for plane, level in zip(picture.planes, levels, strict=True):
            plane.update(bytes([level]) * plane.buffer_size)
        assert can_halve(picture, (18, 10))
        expected = VideoReformatter().reformat(picture, 18, 10, "bgr24").to_ndarray()
        assert np.abs(halve(picture).astype(int) - expected).max() <= 3
