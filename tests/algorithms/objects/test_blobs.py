import cv2
import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from algorithms.objects import find_blobs


@given(st.integers(1, 40), st.integers(1, 40), st.floats(0, 1), st.integers(0, 999))
def test_blobs_are_opencvs_connected_components(height, width, density, seed):
    mask = (np.random.default_rng(seed).random((height, width)) < density).astype(np.uint8)
    stats = cv2.connectedComponentsWithStats(mask, connectivity=8)[2][1:]
    blobs = find_blobs(mask)
    found = np.column_stack([blobs.corners, blobs.areas]).tolist()
    assert sorted(found) == sorted([x, y, x + w, y + h, area] for x, y, w, h, area in stats.tolist())


def test_only_the_largest_blobs_over_the_minimum_are_kept():
    mask = np.zeros((10, 30), np.uint8)
    mask[0, 0] = mask[0:2, 3:5] = mask[0:4, 10:14] = mask[5:8, 20:23] = 255
    assert find_blobs(mask, min_area=4).areas.tolist() == [16, 9, 4]
    assert find_blobs(mask, limit=1).corners.tolist() == [[10, 0, 14, 4]]
