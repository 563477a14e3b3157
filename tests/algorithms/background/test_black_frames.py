import numpy as np
import pytest

from algorithms.background import create
from algorithms.metrics import Confusion
from algorithms.synthetic import Scene, Walker

pytestmark = pytest.mark.parametrize("name", ["imtsl", "grasta"])

SCENE = Scene(size=(64, 48), bits=12, walkers=[Walker.crossing(1.2, 2.4, height=0.6)])


def test_black_first_frames_leave_no_trace(name):
    fresh, woken = create(name), create(name)
    assert not woken.apply(np.zeros((48, 64, 3), np.uint16)).any()
    for _, frame, _ in SCENE.frames(2):
        np.testing.assert_array_equal(woken.apply(frame), fresh.apply(frame))
    np.testing.assert_array_equal(woken.background(), fresh.background())


@pytest.mark.parametrize("value", [0, 4095])
def test_a_black_or_saturated_frame_does_not_spoil_the_masks_that_follow(name, value):
    steady, upset, counts = create(name), create(name), Confusion()
    for t, frame, _ in SCENE.frames(2):
        expected, mask = steady.apply(frame), upset.apply(np.full_like(frame, value) if t == 0.8 else frame)
        if t > 1.2:
            counts += Confusion.of(mask, expected)
    assert counts.f_measure > 0.9
