import cv2
import numpy as np
import pytest

from algorithms.background import create
from algorithms.background.imtsl_features import derive_features, feature_weights, similarity
from algorithms.background.incremental_hosvd import IncrementalHosvd
from algorithms.synthetic import Scene, Walker

WINDOW = 10


def leading(tensor, mode, rank):
    unfolding = np.moveaxis(tensor, mode, 0).reshape(tensor.shape[mode], -1)
    return np.linalg.svd(unfolding, full_matrices=False)[0][:, :rank]


def batch_hosvd(slices, forgetting, ranks):
    """The newest slice of the truncated HOSVD of a stored (time, features, pixels) tensor."""
    tensor = slices * forgetting ** np.arange(len(slices))[::-1, None, None]
    pixel, window = leading(tensor, 2, ranks[0]), tensor[-WINDOW:]
    time, feature = leading(window, 0, ranks[1]), leading(window, 1, ranks[2])
    core = np.einsum("tfp,ta,fb,pc->abc", window, time, feature, pixel, optimize=True)
    return np.einsum("abc,a,fb,pc->fp", core, time[-1], feature, pixel, optimize=True)


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("forgetting", [1, 0.9])
@pytest.mark.parametrize("ranks", [(4, 3, 2), (6, 1, 8), (4, 8, 5)])
def test_matches_the_batch_hosvd_when_the_pixel_rank_suffices(seed, forgetting, ranks):
    rng, hosvd = np.random.default_rng(seed), IncrementalHosvd(24, 8, WINDOW, ranks)
    slices = rng.normal(size=(14, 8, 4)) @ rng.normal(size=(4, 24))
    for t, features in enumerate(slices):
        hosvd.slice[:] = features
        hosvd.update(forgetting)
        np.testing.assert_allclose(hosvd.low_rank, batch_hosvd(slices[: t + 1], forgetting, ranks), atol=2e-3)


@pytest.mark.parametrize("seed", range(3))
def test_stays_near_the_batch_hosvd_of_a_noisy_tensor(seed):
    rng, ranks = np.random.default_rng(seed), (3, 2, 3)
    factors = rng.normal(size=(60, 2)), rng.normal(size=(8, 3)), rng.normal(size=(500, 3))
    clean = np.einsum("abc,ta,fb,pc->tfp", rng.normal(size=(2, 3, 3)), *factors)
    slices, hosvd = clean + rng.normal(0, 0.5, clean.shape), IncrementalHosvd(500, 8, WINDOW, ranks)
    for features in slices:
        hosvd.slice[:] = features
        hosvd.update(0.98)
    assert np.std(hosvd.low_rank - batch_hosvd(slices, 0.98, ranks)) < 0.02
    assert np.std(hosvd.low_rank - clean[-1]) < 0.1


def test_features_match_opencv_and_a_direct_lbp():
    image, features = np.random.default_rng(0).random((13, 21, 3), np.float32), np.zeros((8, 13, 21), np.float32)
    features[:3] = image.transpose(2, 0, 1)
    derive_features(features)
    grey = cv2.cvtColor(image, cv2.COLOR_BGR2GRAY)
    gx, gy = (cv2.Sobel(grey, -1, *order, scale=0.25, borderType=cv2.BORDER_REPLICATE) for order in ((1, 0), (0, 1)))
    padded, ring = np.pad(grey, 1, "edge"), [(0, 0), (0, 1), (0, 2), (1, 2), (2, 2), (2, 1), (2, 0), (1, 0)]
    lbp = sum(2**bit * (padded[y : y + 13, x : x + 21] > grey + 0.02) for bit, (y, x) in enumerate(ring)) / 255
    np.testing.assert_allclose(features[3:], [grey, lbp, gx, gy, np.hypot(gx, gy)], atol=1e-5)


def test_similarity_is_the_published_weighted_ratio_for_positive_features():
    a, b = np.random.default_rng(0).uniform(0.01, 1, (2, 8, 99)).astype(np.float32)
    published = [0.125, 0.125, 0.125, 0.225, 0.025, 0.125, 0.125, 0.125] @ np.where(a < b, a / b, b / a)
    np.testing.assert_allclose(similarity(a, b, feature_weights(3), np.float32(0)), published, atol=1e-5)


def test_similarity_is_defined_for_zeros_and_signed_gradients():
    a, b = np.float32([[0, -0.5, -0.5, -0.25]]), np.float32([[0, -0.5, 0.5, -0.5]])
    np.testing.assert_allclose(similarity(a, b, np.float32([1]), np.float32(1e-6)), [1, 1, 0, 0.5], atol=1e-4)


@pytest.mark.parametrize("fps", [5, 25])
def test_an_object_that_stays_is_absorbed_on_the_clock_of_its_memory(fps):
    walker = Walker([(6, 0.5, 0.9), (60, 0.5, 0.9)], height=0.6, spectrum=[250, 10, 245])
    scene, found = Scene(size=(64, 48), walkers=[walker]), {}
    (empty, _), (occupied, truth) = scene.render(0), scene.render(7)
    for memory in (0.5, 600):
        model = create("imtsl", pixel_rank=3, memory=memory)
        for t in np.arange(0, 12, 1 / fps):
            model.apply(empty if t < 10 else occupied, t)
        found[memory] = np.abs(model.background() - occupied.astype(float))[truth > 0].mean()
    assert found[0.5] < found[600] / 2


def test_a_long_blackout_leaves_no_denormal_numbers():
    model, frame = create("imtsl", memory=0.1), Scene(size=(32, 24)).render(0)[0]
    model.apply(frame)
    frame[:12] = 0
    for _ in range(400):
        model.apply(frame)
    sizes = np.abs(model.state()["weighted_basis"])
    assert sizes[sizes > 0].min() > np.finfo(np.float32).tiny ** 0.5
