import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.linalg import subspace_angles
from scipy.optimize import minimize
from tensorly.decomposition import robust_pca

from algorithms.errors import ModelError
from algorithms.lowrank import solve
from algorithms.lowrank.completion.grouse import turn
from algorithms.lowrank.tensor_primitives import fold, unfold
from algorithms.lowrank.tensors.spc import SmoothModel

MATRIX_SOLVERS = ["lrgeomcg", "lmafit", "ialm", "grouse", "mc-nmf"]
SOLVERS = [*MATRIX_SOLVERS, "tmac", "t-svd", "falrtc", "spc", "horpca", "cp", "tucker"]


def t_product(left, right):
    """Kilmer and Martin's (2011) product of (n, a, b) and (n, b, c): a circular convolution along axis 0."""
    return np.fft.irfft(np.fft.rfft(left, axis=0) @ np.fft.rfft(right, axis=0), len(left), axis=0)


def error(found, truth):
    return np.linalg.norm(found - truth) / np.linalg.norm(truth)


def problem(shape, seen=0.6, rank=2):
    """Non-negative outer products, far from constant over frames, and a random mask."""
    random = np.random.default_rng(1)
    truth = np.ones(rank)
    for length in shape:
        truth = truth[..., None, :] * random.random((length, rank)) ** 2
    return truth.sum(axis=-1), random.random(shape) < seen


# Each limit on iterations is about 1.3 times the need, so that a lost acceleration fails too.
@pytest.mark.parametrize(
    ("name", "shape", "parameters", "limit", "largest_error"),
    [
        ("lrgeomcg", (40, 90), {}, 22, 1e-6),
        ("lmafit", (40, 90), {}, 44, 1e-6),
        ("ialm", (40, 90), {"growth": 1.02}, 80, 1e-6),
        ("grouse", (40, 90), {}, 220, 1e-6),
        ("mc-nmf", (40, 90), {"tolerance": 1e-6}, 420, 1e-4),
        ("tmac", (14, 18, 16), {"spatial_rank": 2, "spatial_weight": 1}, 66, 1e-6),
        ("falrtc", (24, 28, 26), {"spatial_weight": 1, "tolerance": 1e-6}, 580, 1e-3),
        ("cp", (14, 18, 16), {"components": 2}, 130, 1e-4),
        ("tucker", (14, 18, 16), {"spatial_rank": 2}, 50, 1e-6),
        ("spc", (14, 18, 16), {"smoothness": 0, "decibels": 120, "max_components": 2}, 64, 1e-6),
    ],
)
def test_recovers_a_rank_two_array_from_sixty_percent(name, shape, parameters, limit, largest_error):
    truth, observed = problem(shape)
    found = solve(name, truth, observed, **{"rank": 2, "tolerance": 1e-8, "max_iterations": limit, **parameters})
    assert found.converged
    assert error(found.low_rank, truth) < largest_error


@pytest.mark.parametrize("axis", [0, 1, 2])
def test_t_svd_recovers_a_low_tubal_rank(axis):
    random = np.random.default_rng(2)
    truth = np.moveaxis(t_product(random.normal(size=(7, 30, 2)), random.normal(size=(7, 2, 28))), 0, axis)
    found = solve("t-svd", truth, random.random(truth.shape) < 0.7, rank=30, axis=axis, growth=1.05, tolerance=1e-8)
    assert found.converged
    assert error(found.low_rank, truth) < 1e-6


def spiked(shape):
    truth, observed = problem(shape, seen=0.9)
    random = np.random.default_rng(3)
    return truth, (random.random(shape) < 0.05) * random.uniform(-1, 1, shape), observed


def test_horpca_removes_spikes_and_fills_gaps():
    truth, spikes, observed = spiked((30, 26, 28))
    found = solve("horpca", truth + spikes, observed, spatial_weight=1, sparsity=0.2, growth=1.1, tolerance=1e-8)
    assert found.converged
    assert error(found.low_rank, truth) < 1e-5
    assert error(found.sparse, spikes * observed) < 1e-5


def test_horpca_finds_tensorlys_optimum_where_recovery_is_not_exact():
    data = np.random.default_rng(4).random((7, 5, 6))
    expected, _ = robust_pca(data, reg_E=0.5, mu_init=1, learning_rate=1.01, n_iter_max=1000, verbose=0)
    found = solve("horpca", data, spatial_weight=1, sparsity=0.5, growth=1, tolerance=1e-7, max_iterations=3000)
    assert error(expected, data) > 0.1
    assert error(found.low_rank, expected) < 1e-3


def test_grouse_fits_a_frame_after_one_full_turn_and_stays_orthonormal():
    random = np.random.default_rng(5)
    basis, frame = np.linalg.qr(random.normal(size=(20, 3))).Q.T.copy(), random.normal(size=20)
    turn(basis, frame, np.ones(20, bool), step=1)
    assert basis @ basis.T == pytest.approx(np.eye(3))
    assert subspace_angles(basis.T, frame[:, None]) == pytest.approx(0, abs=1e-7)


def test_spc_sweeps_reach_the_minimum_of_the_smoothed_objective():
    tensor, smoothness = np.random.default_rng(6).random((3, 5, 4)) ** 3, 2.0

    def objective(packed):
        across_frames, down, across = np.split(packed, [3, 8])
        fit = np.einsum("t,y,x", across_frames, down, across).transpose(0, 2, 1)
        roughness = np.sum(np.diff(fit, axis=1) ** 2) + np.sum(np.diff(fit, axis=2) ** 2)
        return np.sum((tensor - fit) ** 2) + smoothness * roughness

    model = SmoothModel(tensor.shape, smoothness, error_share=0, max_components=1)
    for _ in range(30):
        model.sweep(tensor)
    reached = np.hstack([model.weights * model.factors[0], *model.factors[1:]])[0]
    assert objective(reached) == pytest.approx(minimize(objective, np.ones(12)).fun, rel=1e-7)


def test_spc_has_not_converged_if_its_components_run_out():
    data, _ = problem((6, 9, 8), rank=4)
    assert not solve("spc", data, rank=4, max_components=1).converged
    assert solve("spc", data, rank=4).converged


def test_mc_nmf_stays_non_negative_where_the_best_fit_does_not():
    data = np.random.default_rng(7).random((12, 15)) ** 6
    found = solve("mc-nmf", data, rank=3, max_iterations=2000)
    free = solve("lmafit", data, rank=3)
    assert free.low_rank.min() < 0 <= found.low_rank.min()
    assert found.converged
    assert np.linalg.norm(found.sparse) < 1.1 * np.linalg.norm(free.sparse)


def test_mc_nmf_refuses_negative_data():
    with pytest.raises(ModelError, match="negative"):
        solve("mc-nmf", [[1, -1], [1, 1]])


@pytest.mark.parametrize("name", SOLVERS)
def test_a_run_that_is_cut_short_says_so(name):
    found = solve(name, *problem((8, 9, 10)), tolerance=1e-9, max_iterations=2)
    assert (found.converged, found.iterations) == (False, 2)


@pytest.mark.parametrize("name", SOLVERS)
def test_defaults_lift_a_moving_block_from_the_background(name):
    background = np.random.default_rng(8).uniform(50, 100, (12, 24, 3)).astype(np.float32)
    frames, moving = np.repeat(background[None], 20, axis=0), np.zeros((20, 12, 24), bool)
    for time in range(20):
        moving[time, 4:7, time : time + 2] = True
    frames[moving] = 200
    masked, whole = solve(name, frames, ~moving), solve(name, frames)
    assert masked.low_rank.dtype == whole.sparse.dtype == np.float32
    assert np.abs(masked.low_rank - background).mean() < 1
    assert np.array_equal(whole.sparse.mean(axis=-1) > 50, moving)


@pytest.mark.parametrize("name", SOLVERS)
def test_one_frame_is_its_own_background(name):
    frame = np.random.default_rng(9).uniform(0.5, 1, (1, 6, 7, 3))
    assert error(solve(name, frame).low_rank, frame) < 0.02


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_constant_data_is_completed_with_the_constant(name, dtype):
    found = solve(name, np.full((8, 6, 7), 3, dtype), problem((8, 6, 7), seen=0.9)[1])
    assert found.converged
    assert found.low_rank == pytest.approx(3, rel=0.01)


@pytest.mark.parametrize("name", SOLVERS)
def test_a_frame_that_is_never_observed_gets_the_background(name):
    frames, observed = np.tile(np.linspace(1, 2, 42).reshape(6, 7), (9, 1, 1)), np.ones((9, 6, 7), bool)
    observed[2] = False
    assert error(solve(name, frames, observed).low_rank, frames) < 0.02


@pytest.mark.parametrize("name", SOLVERS)
def test_a_column_that_is_never_observed_is_refused(name):
    observed = np.ones((5, 6), bool)
    observed[:, 3] = False
    with pytest.raises(ModelError, match="position 3 of axis 1"):
        solve(name, np.ones((5, 6)), observed)


@pytest.mark.parametrize("name", SOLVERS)
@pytest.mark.parametrize("parameters", [{"tolerance": "tight"}, {"max_iterations": 0}])
def test_a_bad_parameter_is_named(name, parameters):
    with pytest.raises(ModelError, match=next(iter(parameters))):
        solve(name, np.ones((3, 4)), **parameters)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", SOLVERS)
@settings(max_examples=25, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 5), min_size=2, max_size=4), st.integers(1, 6), st.integers(0, 99))
def test_any_small_array_gives_finite_parts_that_add_up(name, shape, rank, seed):
    random = np.random.default_rng(seed)
    data, observed = random.integers(0, 2, shape), random.random(shape) < 0.8
    observed[0] = observed.reshape(shape[0], -1)[:, 0] = True
    found = solve(name, data, observed, max_iterations=8, **({} if name == "horpca" else {"rank": rank}))
    assert np.isfinite(found.low_rank).all()
    assert (found.low_rank + found.sparse)[observed] == pytest.approx(data[observed], abs=1e-4)


def test_falrtc_takes_the_published_steps():
    truth, observed = problem((6, 7, 5), seen=0.8)
    current = anchor = np.where(observed, truth, np.mean(truth, axis=0, where=observed))
    first_smoothing, total = np.linalg.svd(unfold(current, 0), compute_uv=False)[1], 0
    for step in range(1, 7):
        smoothing = first_smoothing / step**1.15
        weight = (1 + np.sqrt(1 + 4 * total / smoothing)) * smoothing / 2
        probe, gradient = (weight * anchor + total * current) / (total + weight), 0
        for mode, share in enumerate([0.5, 0.25, 0.25]):
            left, values, right = np.linalg.svd(unfold(probe, mode), full_matrices=False)
            gradient += share * ~observed * fold(left * np.minimum(values / smoothing, 1) @ right, mode, truth.shape)
        current, anchor, total = probe - smoothing * gradient, anchor - weight * gradient, total + weight
    found = solve("falrtc", truth, observed, rank=6, spatial_weight=0.5, tolerance=0, max_iterations=6)
    assert found.low_rank == pytest.approx(current)


def test_t_svd_completes_a_plain_matrix():
    truth, observed = problem((40, 90))
    assert error(solve("t-svd", truth, observed, rank=2).low_rank, truth) < 0.02


def test_horpca_keeps_a_still_lamp_in_a_dark_scene():
    frames = np.tile(np.random.default_rng(0).uniform(5, 20, (24, 32)), (10, 1, 1))
    frames[:, 4:8, 4:8] = 250
    assert np.abs(solve("horpca", frames).sparse).max() < 1


def test_horpca_does_not_take_a_fast_rising_penalty_for_convergence():
    random = np.random.default_rng(0)
    truth = np.einsum("ir,jr,kr", *random.normal(size=(3, 30, 3)))
    data = truth + (random.random(truth.shape) < 0.05) * random.uniform(-10, 10, truth.shape)
    slow, fast = (solve("horpca", data, growth=growth) for growth in (1, 10))
    assert fast.converged
    assert error(fast.low_rank, slow.low_rank) < 0.08
