import cv2
import numpy as np
import pytest
import tifffile

from algorithms.background import create
from algorithms.background.online_rpca import OnlineRpca
from algorithms.metrics import Confusion
from algorithms.synthetic import Scene, Walker
from tests.algorithms.background.ostd_transcription import AllModesOstd
from tests.public_data import DATA, needs_data

CAR = DATA / "multispectral/car"


def footage(bands=3):
    scene = Scene(size=(61, 47), bands=bands, fps=10, walkers=[Walker.crossing(0.5, 2, height=0.6)])
    return [(np.atleast_3d(frame), truth) for _, frame, truth in scene.frames(2)]


@pytest.mark.parametrize("start", ["projection", "random"])
@pytest.mark.parametrize(("bands", "rank"), [(1, 10), (3, 10), (7, 3)])
def test_matches_the_all_modes_transcription(start, bands, rank):
    model, literal = create("ostd", start=start, rank=rank), AllModesOstd(rank, start)
    for frame, _ in footage(bands):
        mask, expected = model.apply(frame), literal.apply(frame)
        np.testing.assert_allclose(model.sparse(), 255 * np.mean(literal.sparse, axis=0), atol=0.5)
        np.testing.assert_allclose(model.background(), np.clip(255 * np.mean(literal.low_rank, axis=0), 0, 255), atol=1)
        assert np.mean(mask != expected) < 0.002


@pytest.mark.parametrize("start", ["projection", "random"])
def test_every_mode_of_the_published_algorithm_gives_the_same_answer(start):
    literal = AllModesOstd(start=start)
    for frame, _ in footage():
        literal.apply(frame)
        for mode in (1, 2):
            np.testing.assert_allclose(literal.low_rank[mode], literal.low_rank[0], atol=1e-6)
            np.testing.assert_allclose(literal.sparse[mode], literal.sparse[0], atol=1e-6)


@pytest.mark.parametrize("magnitude", [2, 10])
@pytest.mark.parametrize("seed", range(3))
def test_recovers_the_synthetic_tensor_of_section_6_4_1(magnitude, seed):
    rng, i = np.random.default_rng(seed), np.arange(1, 31)
    square_wave = np.rint(np.sin(np.pi * i / 2))
    factors = [[np.sin(2 * np.pi * k * i / 30), np.cos(2 * np.pi * k * i / 30), square_wave] for k in (1, 2, 3)]
    truth = np.einsum("ri,rj,rt->tij", *factors).reshape(30, 900)
    outliers = (rng.random(truth.shape) < 0.1) * rng.uniform(-magnitude, magnitude, truth.shape)
    observed = (truth + outliers + rng.normal(0, 0.1, truth.shape)).astype(np.float32)
    rpca = OnlineRpca(900, rank=3, sparsity=10)
    rpca.basis[:] = rng.random(rpca.basis.shape)

    # Thirty slices are a short stream, and the first ones meet a random basis: score the third pass.
    recovered = np.empty_like(truth)
    for t in np.tile(np.arange(30), 3):
        rpca.update(observed[t])
        recovered[t] = rpca.low_rank

    def rrse(estimate):
        return np.linalg.norm(estimate - truth) / np.linalg.norm(truth)

    assert rrse(observed) > 0.5
    assert rrse(recovered) < 0.15


def test_black_first_frames_leave_no_trace():
    frames = [frame for frame, _ in footage()]
    fresh, woken = create("ostd"), create("ostd")
    woken.apply(np.zeros_like(frames[0]))
    for frame in frames:
        np.testing.assert_array_equal(woken.apply(frame), fresh.apply(frame))


@needs_data
def test_finds_the_car_in_seven_bands():
    model, counts = create("ostd"), Confusion()
    for bands, truth in zip(sorted(CAR.glob("input/*")), sorted(CAR.glob("groundtruth/*")), strict=True):
        mask = model.apply(np.moveaxis(tifffile.imread(bands), 0, -1))
        counts += Confusion.of(mask, cv2.imread(str(truth), cv2.IMREAD_GRAYSCALE))
    assert model.background().shape[2] == 7
    assert counts.f_measure > 0.75
