import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pycocotools import mask as coco

from algorithms.objects import decode_rle, encode_rle


def assert_agrees_with_pycocotools(mask):
    counts = encode_rle(mask)
    assert counts == coco.encode(np.asfortranarray(mask // 255))["counts"].decode()
    np.testing.assert_array_equal(decode_rle(counts, *mask.shape), mask)


@given(st.integers(1, 60), st.integers(1, 60), st.floats(0, 1), st.integers(0, 999))
def test_text_is_that_of_pycocotools_and_decodes_to_the_same_pixels(height, width, density, seed):
    assert_agrees_with_pycocotools((np.random.default_rng(seed).random((height, width)) < density) * np.uint8(255))


def test_runs_of_millions_of_pixels_survive():
    mask = np.zeros((2160, 3840), np.uint8)
    mask[5, 0] = mask[100:900, 3000:3003] = mask[-1, -1] = 255
    assert_agrees_with_pycocotools(mask)


@pytest.mark.parametrize("counts", ["", "3", "5", "4P", "5O", "2 2", "é"])
def test_text_that_is_not_a_mask_of_that_size_is_refused(counts):
    with pytest.raises(ValueError, match="run-length text"):
        decode_rle(counts, 2, 2)
