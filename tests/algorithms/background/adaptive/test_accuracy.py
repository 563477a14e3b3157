"""Floors a little under today's scores on generated scenes, so that a loss of accuracy fails."""

import cv2
import numpy as np
import pytest

from algorithms.background import create
from algorithms.synthetic import Scene, Walker
from algorithms.synthetic.disturbances import disturb
from benchmarks.ablation import SHORT_HOLD, f_measure, recurring_states, without_states
from tests.algorithms.background.adaptive.watching import altered, counts


def crossing(seed=0, size=(320, 240), bands=3, fps=10, height=0.4, **more):
    return Scene(seed, size, bands, fps, walkers=[Walker.crossing(4, 9, height=height)], **more).frames(9)


@pytest.mark.parametrize(
    ("scene", "floor"),
    [
        ({}, 0.93),
        ({"bands": 1}, 0.88),
        ({"fps": 5}, 0.93),
        ({"fps": 25, "size": (160, 120)}, 0.86),
        ({"size": (640, 480), "fps": 5}, 0.94),
        ({"height": 0.12}, 0.75),
        ({"noise": 10}, 0.9),
        ({"noise": 0}, 0.93),
        ({"shadows": 0.35}, 0.88),
    ],
    ids=str,
)
def test_outlines_a_walker(scene, floor):
    assert counts(crossing(**scene)).f_measure > floor


@pytest.mark.parametrize(
    ("name", "floor"),
    [
        ("lamp_on", 0.9), ("lamp_off", 0.9), ("cloud", 0.9), ("sun_patch", 0.88), ("exposure", 0.9),
        ("white_balance", 0.9), ("night_noise", 0.8), ("shake", 0.83), ("knock", 0.81), ("snow", 0.76),
        ("infrared_off", 0.8), ("torn_frames", 0.8),
    ],
)  # fmt: skip
def test_outlines_a_walker_through_a_disturbance(name, floor):
    assert counts(disturb(crossing(seed=5), name, 0.5, seed=5, start=3.5), since=3).f_measure > floor


@pytest.mark.parametrize("name", ["water", "foliage"])
def test_learns_what_is_always_moving(name):
    footage = disturb(Scene(2, fps=10).frames(20), name, 0.5, seed=2, start=0, duration=40)
    assert counts(footage, since=15).fpr < 0.005


def test_an_empty_scene_gives_empty_masks():
    assert counts(Scene(3, fps=10, noise=4).frames(15)).fpr == 0


def test_reports_the_shift_of_a_shaken_camera():
    scene, model = Scene(1, fps=10), create("adaptive")
    counts(scene.frames(2), model=model)
    for index, (dx, dy) in enumerate([(5, -3), (-12, 8), (2, 0), (0, 0), (-1, -7)]):
        t = 2 + index / 10
        frame = cv2.warpAffine(
            scene.render(t)[0], np.float32([[1, 0, dx], [0, 1, dy]]), (320, 240), borderMode=cv2.BORDER_REFLECT
        )
        assert not model.apply(frame, t).any()
        assert model.diagnostics.shift == (dx, dy)


def test_reports_the_gain_and_shows_the_scene_in_that_light():
    scene, model = Scene(1, fps=10), create("adaptive")
    counts(altered(scene.frames(3), lambda frame: cv2.convertScaleAbs(frame, alpha=0.6), since=2.8), model=model)
    assert model.diagnostics.gain == pytest.approx(0.65, abs=0.06)
    assert np.abs(model.background() - 0.6 * scene.background()).mean() < 2


def grey_figure(step):
    """As under infrared: hardly any texture, and a figure that is `step` levels brighter than the ground."""
    rng = np.random.default_rng(0)
    for t, frame, truth in crossing(bands=1):
        yield t, (np.where(truth, 120 + step, 112 + frame / 16) + rng.normal(0, 3, truth.shape)).astype(np.uint8), truth


def test_more_sensitivity_finds_a_fainter_object():
    low, high = (counts(grey_figure(8), model=create("adaptive", sensitivity=value)).recall for value in (0.3, 1))
    assert low < 0.2 < 0.6 < high


@pytest.mark.parametrize("step", [20, -20, -40])
def test_finds_a_plain_grey_figure_on_a_plain_ground(step):
    assert counts(grey_figure(step)).f_measure > 0.85


@pytest.mark.parametrize("fps", [1 / 3, 1, 2, 30])
def test_any_frame_rate_gives_the_same_quality(fps):
    scene = Scene(0, (192, 144), fps=fps, walkers=[Walker.crossing(4, 11, height=0.6)], period=13)
    assert counts(scene.frames(min(40 / fps + 11, 100))).f_measure > 0.88


def test_a_state_of_the_light_that_was_seen_once_is_explained_when_it_returns():
    place = list(recurring_states(1, (192, 144)))
    assert f_measure(place, hold=SHORT_HOLD) > max(f_measure(place, [without_states], hold=SHORT_HOLD) + 0.03, 0.85)


@pytest.mark.parametrize(
    ("level", "size", "left", "speed"),
    [(84, (40, 60), -40, 4), (60, (40, 60), -40, 4), (84, (150, 170), -150, 5), (220, (150, 170), 60, 0)],
    ids=["grey", "dark", "large", "large, at once"],
)
def test_a_plain_box_on_a_plain_wall_is_neither_shadow_nor_light(level, size, left, speed):
    def footage():
        rng = np.random.default_rng(0)
        for index in range(100):
            truth, x = np.zeros((240, 320), np.uint8), left + speed * (index - 49)
            truth[30 : 30 + size[1], max(x, 0) : max(x + size[0], 0)] = 255 * (index >= 50)
            frame = np.where(truth, level, 120)[..., None] + rng.normal(0, 2, (240, 320, 3))
            yield index / 25, frame.astype(np.uint8), truth

    assert counts(footage()).f_measure > 0.95
