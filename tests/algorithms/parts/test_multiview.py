from itertools import combinations

import cv2
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.optimize import minimize

from algorithms.errors import ModelError
from algorithms.graphical import Budget, pairwise_model, solve
from algorithms.metrics.parts import PartScore
from algorithms.parts import Example, train
from algorithms.parts.multiview import MultiViewDetector, Rig
from algorithms.parts.multiview.cameras import geometric_medians
from algorithms.parts.multiview.joint import ViewGraph, solve_views

PARTS = ["head", "neck", "hip", "left_hand", "right_hand"]
SIZE = 64


def camera(degrees, height):
    """Four units from the origin, and looking at it."""
    rotation = cv2.Rodrigues(np.array([height / 4, 0, 0]))[0] @ cv2.Rodrigues(np.array([0, np.radians(degrees), 0]))[0]
    return np.array([[240, 0, 56], [0, 240, 56], [0, 0, 1]]) @ np.column_stack([rotation, [0, 0, 4]])


CAMERAS = np.array([camera(-35, 0.3), camera(-12, -0.4), camera(12, 0.5), camera(35, -0.2)])
RIG = Rig(CAMERAS)


def project(points):
    """(views, points, 2)"""
    seen = np.column_stack([points, np.ones(len(points))]) @ CAMERAS.swapaxes(1, 2)
    return seen[..., :2] / seen[..., 2:]


def body(rng):
    hands = [
        (side * 0.5 * np.cos(lift), -0.2 + 0.5 * np.sin(lift), 0) for side in (-1, 1) for lift in [rng.uniform(-1, 1)]
    ]
    return np.array([(0, -0.5, 0), (0, -0.2, 0), (0, 0.5, 0), *hands]) + rng.normal(0, 0.02, (5, 3))


def picture(pixels, rng, spare_hands=()):
    image = np.full((112, 112, 3), rng.integers(70, 150, 3), np.uint8)
    head, neck, hip, *hands = np.rint([*pixels, *spare_hands]).astype(int).tolist()
    for end, width in [(hip, 10), (head, 4), *((hand, 3) for hand in hands)]:
        cv2.line(image, neck, end, (50, 60, 200), width, cv2.LINE_AA)
    for centre, radius in [(head, 7), *((hand, 4) for hand in hands)]:
        cv2.circle(image, centre, radius, (140, 175, 230), cv2.FILLED, cv2.LINE_AA)
    return np.clip(image + rng.normal(0, 4, image.shape), 0, 255).astype(np.uint8)


def ambiguous_scene(seed):
    """Each view has two spare arms of its own, which look like the true ones."""
    rng = np.random.default_rng(seed)
    points = body(rng)
    return points, [picture(project(points)[view], rng, project(body(rng))[view, 3:]) for view in range(len(CAMERAS))]


@pytest.fixture(scope="module")
def detector():
    rng = np.random.default_rng(0)
    views = [project(body(rng))[index % len(CAMERAS)] for index in range(48)]
    return train([Example(picture(each, rng), each) for each in views], PARTS, trees=9, stages=1, copies=3, steps=5)


def test_epipolar_terms_find_the_true_hands_where_separate_views_guess(detector):
    together, scenes = MultiViewDetector(detector, RIG), [ambiguous_scene(seed) for seed in range(1, 13)]
    poses = [together.detect(images, [SIZE] * 4) for _, images in scenes]
    apart = [detector.detect(image, SIZE).points for _, images in scenes for image in images]
    truth = np.concatenate([project(points) for points, _ in scenes])
    separate, joint = (
        PartScore.of(found[:, 3:], truth[:, 3:], [SIZE] * len(truth), 0.1).within
        for found in (np.array(apart), np.concatenate([pose.pixels for pose in poses]))
    )
    assert joint > max(0.85, separate + 0.15)
    assert PartScore.of([pose.points for pose in poses], [points for points, _ in scenes], [1] * 12, 0.1).within > 0.85


def test_a_views_graph_is_the_one_that_the_detector_solves(detector):
    _, images = ambiguous_scene(20)
    for image in images:
        graph, pose = MultiViewDetector(detector, RIG).view_graph(image, SIZE), detector.detect(image, SIZE)
        solution, is_found = solve(graph.model), np.isfinite(pose.points[:, 0])
        assert solution.energy == pytest.approx(pose.energy)
        np.testing.assert_allclose(graph.candidates[is_found, solution.labels[is_found]], pose.points[is_found])


def test_a_view_without_the_true_candidate_calls_the_part_missing():
    pixels = project(np.array([[0.1, 0.2, 0.3]]))
    pixels[2] += (0, 25)
    views = [ViewGraph(pairwise_model([[-0.5, 0]]), each[:, None], SIZE) for each in pixels]
    pose = solve_views(views, RIG, 0.03, Budget(), "auto")
    assert pose.certified
    assert np.isnan(pose.pixels[:, 0, 0]).tolist() == [False, False, True, False]
    np.testing.assert_allclose(pose.points, [[0.1, 0.2, 0.3]], atol=1e-9)


def test_epipolar_distances_are_those_to_the_projected_ray():
    rng = np.random.default_rng(0)
    for first, second in combinations(range(len(CAMERAS)), 2):
        point, there = rng.normal(0, 0.5, 3), rng.uniform(0, 112, 2)
        centre = np.linalg.solve(CAMERAS[first, :, :3], -CAMERAS[first, :, 3])
        pixels = project(np.array([point, (point + 9 * centre) / 10]))
        along, aside = pixels[second, 1] - pixels[second, 0], there - pixels[second, 0]
        expected = abs(np.linalg.det([along, aside])) / np.linalg.norm(along)
        assert RIG.epipolar_distances(first, second, pixels[first, 0], there)[1] == pytest.approx(expected)
        assert RIG.epipolar_distances(second, first, there, pixels[first, 0])[0] == pytest.approx(expected)


@given(st.integers(0, 1000), st.integers(0, 3))
def test_one_wrong_view_of_four_does_not_move_a_point(seed, wrong):
    rng = np.random.default_rng(seed)
    points = rng.normal(0, 0.4, (6, 3))
    pixels = project(points)
    pixels[wrong] += rng.normal(0, 30, (6, 2))
    np.testing.assert_allclose(RIG.triangulate(pixels), points, atol=1e-6)


def test_a_point_needs_two_views():
    points = np.array([[0.1, 0.2, 0.3]] * 3)
    pixels = project(points)
    pixels[2:], pixels[1, 1:], pixels[0, 2] = np.nan, np.nan, np.nan
    np.testing.assert_allclose(RIG.triangulate(pixels), [points[0], [np.nan] * 3, [np.nan] * 3])


@given(st.integers(0, 1000), st.integers(1, 8))
def test_the_geometric_median_is_as_good_as_a_general_minimisers(seed, count):
    points = np.random.default_rng(seed).normal(0, 1, (count, 3))

    def cost(place):
        return np.linalg.norm(points - place, axis=1).sum()

    (median,) = geometric_medians(np.vstack([points, [np.nan] * 3])[None])
    assert cost(median) <= minimize(cost, points.mean(axis=0) + 0.01).fun + 1e-4


@pytest.mark.parametrize(
    ("cameras", "message"),
    [(CAMERAS[:1], "at least 2"), ([CAMERAS[0], 2 * CAMERAS[0]], "one place"), (np.ones((2, 3, 4)), "singular")],
)
def test_cameras_that_cannot_see_depth_are_refused(cameras, message):
    with pytest.raises(ModelError, match=message):
        Rig(cameras)
