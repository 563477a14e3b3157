import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.errors import ModelError
from algorithms.lowrank import Decomposition, solve
from algorithms.lowrank.foreground import foreground_masks
from algorithms.lowrank.saliency import saliency_maps
from algorithms.metrics.masks import Confusion
from benchmarks.robust_pca import f_measure, labelled_clips
from tests.algorithms.lowrank import robust_transcription as literal
from tests.public_data import DATA, needs_data

MARITIME = DATA / "maritime"
METHODS = ["pcp", "stable-pcp", "godec", "3wd", "rmamr", "scm-rpca"]


def error(found, expected):
    return np.linalg.norm(found - expected) / np.linalg.norm(expected)


def corrupted(rows, columns, rank=3):
    random = np.random.default_rng(1)
    low_rank = random.standard_normal((rows, rank)) @ random.standard_normal((rank, columns))
    spikes = random.choice([-8.0, 8.0], low_rank.shape) * (random.random(low_rank.shape) < 0.05)
    return low_rank, spikes


def crossing(count=30, size=(48, 96), bands=(), noise=0.0):
    """A dark square crosses a textured scene whose light changes. Gives frames, backgrounds and masks."""
    random = np.random.default_rng(2)
    scene = 0.6 + 0.4 * cv2.GaussianBlur(random.random(size + bands), (0, 0), 1.5)
    background = np.multiply.outer(np.linspace(0.9, 1, count), scene / scene.max())
    truth = np.zeros((count, *size), bool)
    for index, left in enumerate(np.linspace(3, size[1] - 15, count).astype(int)):
        truth[index, 18:30, left : left + 12] = True
    frames = background + noise * random.standard_normal(background.shape)
    frames[truth] = 0.1
    return frames, background, truth


@pytest.mark.parametrize("shape", [(80, 1500), (300, 80)])
@pytest.mark.parametrize(("dtype", "bound"), [(np.float64, 1e-5), (np.float32, 1e-3)])
def test_pcp_recovers_a_corrupted_matrix(shape, dtype, bound):
    low_rank, spikes = corrupted(*shape)
    found = solve("pcp", (low_rank + spikes).astype(dtype), tolerance=bound / 10)
    assert found.converged
    assert found.low_rank.dtype == found.sparse.dtype == dtype
    assert error(found.low_rank, low_rank) < bound
    assert error(found.sparse, spikes) < bound


def test_stable_pcp_keeps_noise_out_of_both_parts():
    low_rank, spikes = corrupted(80, 600)
    data = low_rank + spikes + 0.1 * np.random.default_rng(3).standard_normal(spikes.shape)
    found = solve("stable-pcp", data, noise=0.1 / np.abs(data).max())
    assert error(found.low_rank, low_rank) < 0.03
    assert np.linalg.matrix_rank(found.low_rank, 0.5) == 3
    assert np.mean(found.sparse != 0) < 0.35


@pytest.mark.parametrize("shape", [(80, 600), (300, 80), (100, 3000)])
def test_godec_recovers_a_corrupted_matrix(shape):
    low_rank, spikes = corrupted(*shape)
    found = solve("godec", low_rank + spikes, rank=3, outliers=0.06, tolerance=1e-8)
    assert found.converged
    assert error(found.low_rank, low_rank) < 1e-6
    assert np.mean(found.sparse != 0) < 0.062


@pytest.mark.parametrize("name", ["pcp", "stable-pcp", "rmamr"])
def test_what_is_seldom_observed_does_not_fade(name):
    frames = np.tile(np.random.default_rng(0).uniform(50, 200, 500), (12, 1))
    observed = np.random.default_rng(1).random(frames.shape) < 0.1
    observed[0] = True
    assert error(solve(name, frames, observed).low_rank, frames) < 0.05


@pytest.mark.parametrize("name", METHODS)
def test_one_frame_is_its_own_background_to_within_a_level(name):
    frame = np.random.default_rng(0).uniform(50, 200, (1, 12, 14, 3))
    assert np.abs(solve(name, frame).low_rank - frame).max() < 1


@pytest.mark.parametrize(("name", "parameters"), [("pcp", {}), ("rmamr", {"noise": 0})])
def test_what_was_not_observed_is_filled_in(name, parameters):
    low_rank, spikes = corrupted(80, 600)
    observed = np.random.default_rng(4).random(spikes.shape) > 0.2
    found = solve(name, low_rank + spikes, observed, tolerance=1e-6, **parameters)
    assert error(found.low_rank, low_rank) < 0.01


def test_rmamr_leaves_out_what_moves():
    frames, background, _ = crossing()
    # At this λ nothing is an outlier, so only the flow can keep the square out of the background.
    blind, guided = (solve("rmamr", frames, sparsity=100, motion=motion).low_rank for motion in (1, 0.003))
    assert error(guided, background) < error(blind, background) / 2


@pytest.mark.parametrize("bands", [(), (3,)])
@pytest.mark.parametrize("name", METHODS)
def test_the_background_and_the_masks_of_a_clip_are_recovered(name, bands):
    frames, background, truth = crossing(bands=bands, noise=0.005)
    found = solve(name, frames.astype(np.float32))
    assert found.converged
    assert error(found.low_rank, background) < 0.02
    assert Confusion.of(foreground_masks(frames, found), truth).f_measure > 0.85


@settings(max_examples=15)
@given(st.integers(1, 40), st.integers(1, 40), st.integers(1, 12))
def test_pcp_equals_its_transcription_after_any_number_of_iterations(rows, columns, iterations):
    data = np.random.default_rng([rows, columns]).random((rows, columns))
    expected = literal.pcp(data, 0, iterations)
    found = solve("pcp", data, tolerance=0, max_iterations=iterations)
    assert found.low_rank == pytest.approx(expected.low_rank, abs=1e-7)
    assert found.sparse == pytest.approx(expected.sparse, abs=1e-7)


@pytest.mark.parametrize("bands", [(), (3,)])
@pytest.mark.parametrize(("name", "shape"), [("scm-rpca", 1), ("3wd", 0)])
def test_the_salient_methods_equal_their_transcription(name, shape, bands):
    frames = crossing(20, bands=bands, noise=0.05)[0].clip(0, 1)
    found = solve(name, frames)
    expected = literal.scm_rpca(frames, 0, found.iterations, shape)
    assert error(found.low_rank, expected.low_rank) < 1e-4
    assert error(found.sparse, expected.sparse) < 1e-3


@settings(max_examples=25)
@given(st.integers(1, 3), st.integers(1, 40), st.integers(1, 200), st.sampled_from([(), (1,), (3,), (7,)]))
def test_saliency_equals_that_of_one_flood_fill_for_each_threshold(count, height, width, bands):
    frames = np.random.default_rng([height, width]).random((count, height, width, *bands))
    expected = np.stack([literal.boolean_map_saliency(frame) for frame in frames])
    assert saliency_maps(frames) == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("name", METHODS)
def test_running_out_of_iterations_is_reported(name):
    found = solve(name, crossing()[0], max_iterations=2, tolerance=1e-9)
    assert (found.converged, found.iterations) == (False, 2)


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("noise", [0, 0.01, 0.1])
def test_an_empty_scene_has_no_foreground(name, noise):
    background = crossing()[1]
    frames = background + noise * np.random.default_rng(5).standard_normal(background.shape)
    assert not foreground_masks(frames, solve(name, frames)).any()


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("shape", [(1, 20, 30), (2, 20, 30, 3), (8, 20, 30), (8, 1, 1), (70, 2, 3, 7)])
def test_a_lamp_in_a_still_dark_scene_is_background(name, shape):
    frames = np.full(shape, 10, np.uint8)
    frames[:, shape[1] // 2 :, shape[2] // 2 :][:, :4, :4] = 255
    found = solve(name, frames)
    assert not foreground_masks(frames, found).any()
    assert error(found.low_rank, frames) < 0.2


def test_masks_do_not_depend_on_the_units():
    frames = crossing(noise=0.02)[0]
    small, large = (foreground_masks(scaled, solve("pcp", scaled)) for scaled in (frames, frames * 65536))
    assert small.dtype == np.uint8
    assert np.unique(small).tolist() == [0, 255]
    assert np.array_equal(small, large)


def test_masks_need_pictures():
    rows = np.ones((4, 9))
    with pytest.raises(ModelError, match="need pictures"):
        foreground_masks(rows, Decomposition(rows, rows, converged=True, iterations=1))


@pytest.mark.parametrize("name", METHODS)
@pytest.mark.parametrize("parameters", [{"tolerance": "tight"}, {"max_iterations": 0}])
def test_a_bad_parameter_is_named(name, parameters):
    with pytest.raises(ModelError, match=next(iter(parameters))):
        solve(name, np.ones((3, 4, 5)), **parameters)


@needs_data
def test_scm_rpca_finds_the_boats_and_birds():
    scores = [f_measure("scm-rpca", frames, truths) for frames, truths in labelled_clips(MARITIME).values()]
    assert np.mean(scores) >= 0.6
