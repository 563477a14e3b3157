import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.objects.averaging import average_down


def exact_means(image, size):
    """Repeat each pixel until the new ones cover whole numbers of them."""
    fine = image.astype(float).repeat(size[1], axis=0).repeat(size[0], axis=1)
    return fine.reshape(size[1], image.shape[0], size[0], image.shape[1], *image.shape[2:]).mean(axis=(1, 3))


@settings(deadline=None, derandomize=True, max_examples=60)
@given(st.data(), st.sampled_from([((), "uint8"), ((3,), "uint8"), ((7,), "uint16"), ((), "float32")]))
def test_each_pixel_is_the_mean_over_its_area(data, layout):
    bands, dtype = layout
    width, height = data.draw(st.integers(1, 24)), data.draw(st.integers(1, 24))
    size = data.draw(st.integers(1, width)), data.draw(st.integers(1, height))
    white = 1 if dtype == "float32" else np.iinfo(dtype).max
    image = np.random.default_rng(width * height).uniform(0, white, (height, width, *bands)).astype(dtype)
    small = average_down(image, size)
    assert small.dtype == image.dtype
    np.testing.assert_allclose(small, exact_means(image, size), rtol=0, atol=white * 1e-6 + 0.5 * (white > 1))


def test_a_view_of_a_large_frame_agrees_with_opencv():
    image = np.random.default_rng(0).integers(0, 256, (720, 1280, 3), np.uint8)[:, ::-1]
    differences = cv2.absdiff(
        average_down(image, (426, 240)), cv2.resize(image, (426, 240), None, 0, 0, cv2.INTER_AREA)
    )
    assert differences.max() <= 1
    assert differences.mean() < 0.01


def test_white_stays_white():
    assert (average_down(np.full((1001, 900, 7), 65535, np.uint16), (1, 1)) >= 65530).all()


def test_a_dead_pixel_spoils_only_the_pixel_that_covers_it():
    image = np.ones((9, 9), np.float32)
    image[3, 3] = np.nan
    assert np.argwhere(np.isnan(average_down(image, (3, 3)))).tolist() == [[1, 1]]


def test_a_larger_size_is_refused():
    with pytest.raises(ValueError, match="4x4 down to 5x2"):
        average_down(np.zeros((4, 4), np.uint8), (5, 2))
