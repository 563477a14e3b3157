import numpy as np
import pytest

from algorithms.actions import subspaces
from algorithms.actions.affinities import coefficient_affinity, neighbour_affinity
from algorithms.actions.skeletons import unit
from algorithms.actions.spectral import spectral_clusters
from algorithms.lowrank.primitives import shrink

TRUTH = np.repeat(np.arange(3), 30)


def union(seed=0, noise=0.01):
    """Three subspaces through the origin, so that no method that goes by centres could part them."""
    random = np.random.default_rng(seed)
    points = np.vstack([random.normal(size=(30, 3)) @ np.linalg.qr(random.normal(size=(20, 3))).Q.T for _ in range(3)])
    return unit(unit(points) + random.normal(0, noise, points.shape))


def sparse_strength(points, fidelity):
    return fidelity / np.abs(points @ points.T - np.eye(len(points))).max(axis=1).min()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("name", subspaces.SUBSPACE_METHODS)
def test_each_method_recovers_a_union_of_subspaces(name, seed):
    affinity = coefficient_affinity(subspaces.SUBSPACE_METHODS[name](union(seed)))
    assert affinity[TRUTH[:, None] == TRUTH].sum() > 2 * affinity[TRUTH[:, None] != TRUTH].sum()
    assert spectral_clusters(affinity, 3).tolist() == TRUTH.tolist()


@pytest.mark.parametrize(
    "weights", [1.0, np.random.default_rng(0).uniform(0.5, 1.5, (90, 90))], ids=["plain", "weighted"]
)
def test_ssc_meets_the_conditions_for_an_optimum(weights):
    points = union(noise=0.1)
    found = subspaces.sparse(points, 5, weights)
    stepped = shrink(found + sparse_strength(points, 5) * (points - found @ points) @ points.T, weights)
    np.fill_diagonal(stepped, 0)
    np.testing.assert_allclose(stepped, found, atol=0.02)


def test_each_round_of_rssc_lowers_its_objective():
    points = union(noise=0.1)
    costs = [
        0.1 * np.log1p(np.abs(found) / 0.1).sum()
        + sparse_strength(points, 5) / 2 * np.sum((points - found @ points) ** 2)
        for found in subspaces.reweighted_rounds(points, 5, 0.1)
    ]
    assert (np.diff(costs) < -0.1).all()


def test_lrr_of_clean_points_is_the_shape_interaction_matrix():
    points = union(noise=0)
    np.testing.assert_allclose(subspaces.low_rank(points, 10), points @ np.linalg.pinv(points, 1e-8), atol=1e-4)


def test_lrr_of_noisy_points_meets_the_conditions_for_an_optimum():
    points = union(noise=0.1)
    found = subspaces.low_rank(points, 0.15)
    left, values, right = np.linalg.svd(found + 0.15 * unit(points - found @ points) @ points.T)
    np.testing.assert_allclose(left * np.maximum(values - 1, 0) @ right, found, atol=2e-3)


def test_lrsc_meets_the_conditions_for_an_optimum():
    points = union(noise=0.1)
    found = subspaces.closed_form_low_rank(points, 2)
    left, values, right = np.linalg.svd(found + 2 * (points - found @ points) @ points.T)
    np.testing.assert_allclose(left * np.maximum(values - 1, 0) @ right, found, atol=1e-9)


def test_no_nearby_projection_beats_that_of_ls3c():
    points, random = union(noise=0.1), np.random.default_rng(0)
    coefficients = subspaces.sparse(points)

    def cost(basis):
        return np.sum(((points - coefficients @ points) @ basis) ** 2) + np.sum(
            (points - points @ basis @ basis.T) ** 2
        )

    best = subspaces.latent_projection(points, coefficients, 6)
    assert all(cost(best) < cost(np.linalg.qr(best + random.normal(0, 1e-4, best.shape)).Q) for _ in range(50))


def test_the_threshold_keeps_the_largest_coefficients_that_reach_the_share():
    coefficients = np.zeros((4, 4))
    coefficients[0] = [9, 0.1, -0.6, 0.3]
    assert coefficient_affinity(coefficients, 0.8)[0] == pytest.approx([0, 0, 0.5, 0.25])


def test_spectral_clustering_parts_two_rings():
    angles = np.linspace(0, 2 * np.pi, 60, endpoint=False)
    points = np.concatenate([np.exp(1j * angles), 3 * np.exp(1j * angles)])
    labels = spectral_clusters(neighbour_affinity(np.abs(points[:, None] - points), 6), 2)
    assert labels.tolist() == [0] * 60 + [1] * 60
