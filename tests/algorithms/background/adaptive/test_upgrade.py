"""version_1.npz is the state that release 0.1.0 had after 10 s of `SCENE`."""

from pathlib import Path

import cv2
import numpy as np
import pytest

from algorithms.background import ModelError, create
from algorithms.synthetic import Scene, Walker
from tests.algorithms.background.adaptive.watching import counts

SCENE = Scene(size=(96, 72), fps=5, walkers=[Walker([(6, -0.1, 0.9), (8, 0.5, 0.9), (30, 0.5, 0.9)], height=0.7)])


@pytest.fixture
def old():
    with np.load(Path(__file__).with_name("version_1.npz")) as stored:
        return dict(stored)


def test_the_scene_and_its_noise_carry_over_so_someone_who_stands_is_still_seen(old):
    model = create("adaptive")
    model.restore(old)
    np.testing.assert_array_equal(model.state()["noise"], old["noise"])
    assert np.abs(model.background() - SCENE.background().astype(float)).mean() < 2
    assert counts((shot for shot in SCENE.frames(13) if shot[0] >= 10), model=model).f_measure > 0.8
    assert model.state()["version"] == 2


def test_a_large_frame_is_brought_to_its_larger_cells(old):
    def stretched(array):
        planes = array.reshape(-1, 38, 50)[:, 1:-1, 1:-1]
        return np.array([np.pad(cv2.resize(p, (384, 288)), 1, "edge") for p in planes]).reshape(*array.shape[:-1], -1)

    large = {name: stretched(array) if array.shape[-1:] == (38 * 50,) else array for name, array in old.items()}
    model = create("adaptive")
    model.restore(large | {"shape": np.array([864, 1152, 3]), "detail": np.zeros((864, 1152), np.float32)})
    shrunk = cv2.resize(model.background(), (96, 72), interpolation=cv2.INTER_AREA)
    assert np.abs(cv2.blur(shrunk, (5, 5)) - cv2.blur(SCENE.background(), (5, 5)).astype(float)).mean() < 2


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"version": np.array(3)}, "version 3"),
        ({"mean": np.zeros(5, np.float32)}, "mean"),
        ({"progress": np.full(6, np.nan)}, "damaged"),
    ],
)
def test_a_damaged_or_newer_state_is_refused(old, change, cause):
    with pytest.raises(ModelError, match=cause):
        create("adaptive").restore(old | change)
