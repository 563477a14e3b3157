import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import array_shapes, arrays

from algorithms.errors import ModelError
from algorithms.lowrank.initialisation import (
    complete_background,
    estimate_background,
    frame_activity,
    sample_evenly,
    sampling,
    select_frames,
)
from algorithms.lowrank.initialisation.completion import still_pixels
from algorithms.lowrank.initialisation.sketches import weighted_median
from algorithms.metrics.backgrounds import score_background
from benchmarks.backgrounds import load
from tests.public_data import DATA, needs_data

MASKS = DATA / "masks"
SCENE = cv2.resize(np.random.default_rng(1).integers(90, 200, (12, 16, 3), dtype=np.uint8), (96, 64))
PARKED = [30] * 34 + [50, 70] + [None] * 6


def film(places, gains=1.0):
    frames = np.stack([SCENE] * len(places)).astype(float)
    for frame, left in zip(frames, places, strict=True):
        if left is not None:
            frame[20:50, left : left + 20] = (20, 30, 60)
    noise = np.random.default_rng(0).normal(0, 1.5, frames.shape)
    return (frames * np.reshape(gains, (-1, 1, 1, 1)) + noise).round().clip(0, 255).astype(np.uint8)


def worst_error(picture, truth=SCENE):
    return np.abs(picture.astype(float) - truth).max()


@pytest.mark.parametrize("order", [1, -1])
def test_an_object_that_stands_for_most_of_the_clip_is_left_out(order):
    frames = film(PARKED)[::order]
    assert worst_error(np.median(frames, axis=0)) > 100
    assert worst_error(estimate_background(frames)) < 8


def test_an_object_that_stands_briefly_is_left_out():
    assert worst_error(estimate_background(film([None] * 30 + [30] * 10))) < 8


def test_what_is_seen_only_at_another_exposure_is_matched_to_the_rest():
    assert worst_error(estimate_background(film(PARKED, [1.0] * 35 + [0.7] * 7))) < 10


def test_a_change_of_light_gives_the_usual_light_everywhere():
    assert worst_error(estimate_background(film([None] * 40, [0.5] * 12 + [1.0] * 28))) < 8


def test_the_scene_is_found_behind_a_cover_that_keeps_changing():
    frames, random = film([None] * 60), np.random.default_rng(2)
    for index, frame in enumerate(frames):
        if index % 10 > 2:
            frame[:] = cv2.resize(random.integers(0, 80, (16, 24, 3), dtype=np.uint8), (96, 64))
    assert worst_error(estimate_background(frames)) < 8


def test_a_narrow_range_of_many_deep_bands_is_handled_like_colour():
    def deepen(image):
        return np.concatenate([image, image[..., :2]], axis=-1).astype(np.uint16) + 30_000

    assert worst_error(estimate_background(deepen(film(PARKED))), deepen(SCENE)) < 8


def test_values_that_are_not_numbers_are_left_out():
    frames = film([None] * 20)[..., 0].astype(np.float32)
    frames[:5, 10, 10], frames[:, 40, 40] = np.nan, np.nan
    picture = estimate_background(frames)
    assert np.argwhere(np.isnan(picture)).tolist() == [[40, 40]]
    assert np.nanmax(np.abs(picture - SCENE[..., 0])) < 8


@given(arrays(st.sampled_from([np.uint8, np.uint16]), array_shapes(min_dims=2, max_dims=3)), st.integers(1, 9))
def test_a_constant_clip_gives_its_frame(frame, count):
    np.testing.assert_array_equal(estimate_background([frame] * count), frame, strict=True)


def test_a_clip_in_which_everything_changes_gives_its_middle_level():
    frames = np.random.default_rng(0).integers(0, 256, (100, 32, 32), dtype=np.uint8)
    assert np.abs(estimate_background(frames) - 127.5).mean() < 15


@pytest.mark.parametrize(("frames", "message"), [([], "no frames"), ([SCENE, SCENE[1:]], "frames change")])
def test_unusable_clips_are_refused(frames, message):
    with pytest.raises(ModelError, match=message):
        estimate_background(frames)


@given(st.integers(1, 1500))
def test_the_sample_is_even_bounded_and_reaches_the_end(count):
    kept = [int(frame[0, 0]) for frame in sample_evenly(np.arange(count, dtype=np.uint16).reshape(-1, 1, 1))]
    assert kept == list(range(0, count, kept[1] if count > 1 else 1))
    assert min(count, 64) <= len(kept) <= 128


def test_fewer_large_frames_are_kept(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_BYTES", 20 * SCENE.nbytes)
    assert 10 <= len(sample_evenly([SCENE] * 500)) <= 20


@given(st.lists(st.tuples(st.integers(0, 255), st.integers(1, 5)), min_size=1, max_size=12))
def test_the_weighted_median_is_that_of_the_repeated_values(pairs):
    values, weights = np.array(pairs).T
    found = weighted_median(values.astype(np.uint8).reshape(-1, 1, 1, 1), weights.reshape(-1, 1, 1).astype(np.float32))
    assert found.item() == np.sort(np.repeat(values, weights))[(weights.sum() - 1) // 2]


def test_frame_selection_follows_the_published_equations():
    def norm(vector):
        return (vector - vector.min()) / (vector.max() - vector.min())

    frames = np.random.default_rng(0).integers(0, 256, (60, 4, 4), dtype=np.uint8)
    sums = np.array([0] + [np.sqrt((frames[t] * 1.0 - frames[t - 1]) ** 2).sum() for t in range(1, 60)])
    slope = norm(np.diff(norm(sums), prepend=0))
    expected = np.abs(slope - slope.mean()) > 0.1
    assert 10 < expected.sum() < 50
    assert select_frames(frame_activity(frames), 0.1).tolist() == expected.tolist()


def test_a_step_of_twelve_levels_is_motion_and_one_of_eleven_is_not():
    assert still_pixels(np.array([[[50, 50]], [[61, 62]]], np.uint8), 255).tolist() == [[[True, True]], [[True, False]]]


@pytest.mark.parametrize("solver", ["lmafit", "lrgeomcg"])
def test_completion_fills_in_what_moves(solver, monkeypatch):
    monkeypatch.setattr("algorithms.lowrank.initialisation.completion._STRIP_VALUES", 100_000)
    frames = film([None, 0, 25, 50, 75] * 4)
    assert worst_error(frames.mean(axis=0)) > 25
    picture, converged = complete_background(frames, solver, {"rank": 1})
    assert converged
    assert worst_error(picture) < 8


@needs_data
@pytest.mark.parametrize(("name", "most"), [("Board", 8), ("CaVignal", 2.7), ("HallAndMonitor", 2.5)])
def test_people_who_linger_in_sbi_are_left_out(name, most):
    frames, truth = load(MASKS / name)
    assert score_background(estimate_background(frames), truth).age <= most


def test_an_object_that_stands_in_a_dark_clip_is_left_out():
    random = np.random.default_rng(0)
    scene = cv2.GaussianBlur(random.uniform(3, 18, (120, 160, 3)), (0, 0), 3)
    frames = np.stack([scene] * 100)
    frames[:80, 40:100, 60:84] = random.uniform(0, 6, (60, 24, 3))
    frames = (frames + random.normal(0, 0.16, frames.shape)).round().clip(0).astype(np.uint8)
    assert worst_error(estimate_background(frames), scene) < 2


@pytest.mark.parametrize("places", [PARKED, [None, None]])
def test_values_that_are_not_numbers_do_not_spoil_the_picture(places):
    frames = film(places).astype(np.float32)
    turns = np.random.default_rng(0).integers(5, size=SCENE.shape[:2])
    for index, frame in enumerate(frames):
        frame[turns == index % 5] = np.nan
    assert worst_error(estimate_background(frames)) < 8


def test_a_clip_without_a_number_is_refused():
    with pytest.raises(ModelError, match="every value is NaN"):
        estimate_background(np.full((5, 8, 8), np.nan, np.float32))


@needs_data
def test_a_plain_hull_leaves_no_trace_on_water():
    frames, truth = load(MASKS / "canoe")
    assert worst_error(estimate_background(frames), truth) < 60
