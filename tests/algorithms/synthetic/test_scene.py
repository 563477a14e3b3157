from itertools import groupby

import numpy as np
import pytest

from algorithms.synthetic import Scene, Walker, demo_scene

STANDING = [(0, 0.5, 0.9), (9, 0.5, 0.9)]


def test_a_frame_depends_only_on_the_seed_and_the_time():
    used = demo_scene(seed=1)
    used.render(4)
    np.testing.assert_array_equal(used.render(3)[0], demo_scene(seed=1).render(3)[0])
    assert not np.array_equal(used.render(3)[0], demo_scene(seed=2).render(3)[0])


@pytest.mark.parametrize(("bands", "shape"), [(1, (30, 40)), (2, (30, 40, 2)), (32, (30, 40, 32))])
def test_frames_have_the_bands_and_depth_asked_for(bands, shape):
    frame, truth = Scene(size=(40, 30), bands=bands, bits=12).render(0)
    assert (frame.shape, frame.dtype, truth.shape) == (shape, np.uint16, (30, 40))
    assert 2048 < frame.max() < 4096


def test_the_first_three_of_many_bands_are_the_colour_picture():
    np.testing.assert_array_equal(Scene(bands=7).background()[:, :, :3], Scene().background())


def test_noise_has_its_stated_strength_and_is_new_in_each_frame():
    scene = Scene(noise=4)
    first, second = (scene.render(t)[0].astype(float) for t in (0, 0.04))
    assert np.std(first - second) == pytest.approx(4 * np.sqrt(2), rel=0.03)


@pytest.mark.parametrize("seed", range(8))
def test_the_truth_is_where_a_white_walker_covers_half_a_pixel(seed):
    rng = np.random.default_rng(seed)
    walker = Walker([(t, *rng.uniform(-0.3, 1.3, 2)) for t in (0, 1, 2)], rng.uniform(0.05, 1.5), spectrum=[255])
    scene = Scene(seed, (64, 48), bands=1, fps=10, walkers=[walker], noise=0, bits=16)
    background = scene.background().astype(float)
    for _, frame, truth in scene.frames(2):
        np.testing.assert_array_equal((frame - background) / (65535 - background) > 0.5, truth == 255)


def test_a_walker_stands_still_at_its_place_and_height():
    scene = Scene(walkers=[Walker(STANDING, height=0.5)])
    rows, columns = np.nonzero(scene.render(1)[1])
    assert (rows.min(), rows.max(), columns.mean()) == pytest.approx((96, 216, 160), abs=3)
    np.testing.assert_array_equal(scene.render(1)[1], scene.render(8)[1])
    assert not scene.render(9.1)[1].any()


def test_a_walker_can_show_in_one_band_only():
    scene = Scene(bands=4, noise=0, walkers=[Walker(STANDING, spectrum=[None, None, None, 0])])
    assert (scene.render(1)[0] != scene.background()).any(axis=(0, 1)).tolist() == [False, False, False, True]


def test_a_shadow_darkens_the_ground_but_is_not_foreground():
    (lit, truth), (shaded, same) = (Scene(walkers=[Walker(STANDING)], shadows=s).render(1) for s in (0, 0.4))
    np.testing.assert_array_equal(truth, same)
    assert (shaded <= lit).all()
    assert np.count_nonzero((shaded < 0.8 * lit).all(axis=2) & (truth == 0)) > 50


def test_demo_visitors_keep_coming_with_long_pauses():
    occupied = [truth.any() for _, _, truth in demo_scene(size=(64, 48), fps=4).frames(92)]
    pauses = [len(list(run)) / 4 for busy, run in groupby(occupied) if not busy]
    assert pauses[0] < 2
    assert len(pauses) == 7
    assert min(pauses[1:]) > 6


@pytest.mark.parametrize("setting", [{"bands": 33}, {"size": (0, 4)}, {"fps": 0}, {"bits": 7}, {"shadows": 2}])
def test_a_bad_setting_is_named(setting):
    with pytest.raises(ValueError, match=next(iter(setting))):
        Scene(**setting)


def test_waypoints_out_of_order_are_refused():
    with pytest.raises(ValueError, match="increasing times"):
        Walker(STANDING[::-1])
