import itertools
from dataclasses import replace

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.ndimage import gaussian_filter

from algorithms.graphical import marginals
from algorithms.parts.calibration import fit_logistic
from algorithms.parts.features import CELL, ORIENTATIONS, PLAIN, SHARP, cell_channels
from algorithms.parts.forest import Forest, grow_tree
from algorithms.parts.graph import Terms, Weights, complete_pairs, heuristic_weights, learn_weights, soft_targets
from algorithms.parts.histograms import Axis, log_histogram
from algorithms.parts.maps import INNER, REACH, TILE, random_tests, sheet_depth, stage_maps
from algorithms.parts.peaks import best_peaks
from algorithms.parts.segments import describe_segments
from algorithms.parts.shape import facing_alike, object_sizes, skeleton
from algorithms.synthetic.poses import FIGURE_MIRROR, stick_figures

seeded = settings(max_examples=15, deadline=None, derandomize=True)
seeds = st.integers(0, 2**32 - 1)
COLUMNS = 8


def vectors(rng, count):
    rows = rng.integers(0, 256, (count, COLUMNS), np.uint8)
    return rows, np.arange(count) * COLUMNS, np.where(rows[:, 0] > 170, 0, np.where(rows[:, 1] > rows[:, 2], 1, 2))


def vector_forest(rng, tries, trees=5):
    tests = np.array(list(itertools.product(range(COLUMNS), repeat=2)))
    rows, sites, labels = vectors(rng, 1500)
    return Forest.of(
        [
            grow_tree(rows, sites, labels, 2, rng.permutation(tests), rng, tries=tries, smallest_leaf=4)
            for _ in range(trees)
        ]
    )


def walk(forest, node, row):
    first, second, threshold, child = forest.nodes[node]
    if child < 0:
        return forest.leaves[~child] / 255
    return walk(forest, child + (int(row[first]) - (0 if first == second else int(row[second])) > threshold), row)


@seeded
@given(seeds, st.sampled_from([1, 64]))
def test_a_forest_gives_the_mean_of_the_leaves_that_a_plain_walk_reaches(seed, tries):
    rng = np.random.default_rng(seed)
    forest, (rows, sites, _) = vector_forest(rng, tries), vectors(rng, 520)
    expected = [np.mean([walk(forest, root, row) for root in forest.roots], axis=0) for row in rows[-20:]]
    assert forest.is_sound(COLUMNS)
    assert forest.shares(rows, sites)[-20:] == pytest.approx(np.array(expected), abs=1e-5)


def test_chosen_tests_beat_fully_random_ones_which_beat_chance():
    rng = np.random.default_rng(0)
    rows, sites, labels = vectors(rng, 1000)
    accuracy = {}
    for tries in (1, 64):
        shares = vector_forest(rng, tries).shares(rows, sites)
        accuracy[tries] = np.mean(np.column_stack([shares, 1 - shares.sum(axis=1)]).argmax(axis=1) == labels)
    assert 0.5 < accuracy[1] < 0.95 < accuracy[64]


def test_strips_of_a_wide_sheet_join_without_a_seam():
    rng = np.random.default_rng(0)
    sheet = rng.integers(0, 256, (2 * REACH + 9, TILE + INNER + 5, sheet_depth(2)), np.uint8)
    sites, tests = np.arange(400), random_tests(32, 2, True, rng)
    forest = Forest.of(
        [grow_tree(sheet, sites, rng.integers(0, 3, 400), 2, tests, rng, tries=4, smallest_leaf=4) for _ in range(4)]
    )
    whole, shifted = stage_maps(forest, sheet), stage_maps(forest, sheet[:, 20:])
    assert whole.std() > 0.01
    assert whole[:, 26:] == pytest.approx(shifted[:, 6:], abs=1e-6)


@seeded
@given(seeds, st.integers(1, 3))
def test_peaks_are_those_of_plain_greedy_suppression(seed, dimensions):
    scores = np.random.default_rng(seed).normal(size=(7,) * dimensions).astype(np.float32)
    kept = []
    for site in sorted(np.argwhere(scores > 0).tolist(), key=lambda site: -scores[tuple(site)]):
        if all(np.linalg.norm(np.subtract(site, other)) > 2 for other in kept):
            kept.append(site)
    positions, found = best_peaks(scores, 6, 2.0)
    assert np.rint(positions[found > 0]).tolist() == kept[:6]


def test_a_peak_between_cells_is_found_there():
    rows, columns = np.indices((9, 9))
    positions, _ = best_peaks(50 - (rows - 3.3) ** 2 - (columns - 5.6) ** 2, 1, 2.0)
    assert positions[0] == pytest.approx([3.3, 5.6], abs=1e-3)


def test_a_circular_histogram_matches_scipys_smoothing():
    angles = np.random.default_rng(0).normal(0, 0.4, 500)
    counts = gaussian_filter(np.histogram(angles % 6, 24, (0, 6))[0] / 500, 1.0, mode="wrap")
    chances = np.exp(log_histogram([Axis(6, 24, 1.0, is_circular=True)], [angles]))
    assert chances == pytest.approx((counts + 0.01 / 24) / 1.01, abs=1e-4)


def test_calibration_recovers_the_curve_that_made_the_labels():
    rng = np.random.default_rng(0)
    scores = rng.normal(size=(20_000, 1))
    is_right = rng.random(len(scores)) < 1 / (1 + np.exp(1 - 2 * scores[:, 0]))
    assert fit_logistic(scores, is_right) == pytest.approx([2, -1], abs=0.1)


def test_a_segment_looks_the_same_in_a_turned_picture():
    image = cv2.GaussianBlur(np.random.default_rng(0).integers(0, 256, (40 * CELL, 40 * CELL, 3), np.uint8), (0, 0), 2)
    ends = np.array([[13.2, 20.2], [25.2, 20.2]])
    turned = np.column_stack([39 - ends[:, 1], ends[:, 0]])
    before, after = (
        describe_segments(cell_channels(picture), points[:1] - REACH, points[1:] - REACH).astype(int)
        for picture, points in ((image, ends), (cv2.rotate(image, cv2.ROTATE_90_CLOCKWISE), turned))
    )
    assert np.abs(before - after).max() <= 2 < before.reshape(-1, SHARP)[:, PLAIN:].std()


def test_level_stripes_fill_the_upright_gradients_channel():
    image = np.zeros((64, 64, 3), np.uint8)
    image[::4] = 200
    assert cell_channels(image)[8, 8, PLAIN:SHARP].argmax() == ORIENTATIONS // 2


def figure_points(count):
    return np.array([example.points for example in stick_figures(count, 0)])


def test_the_skeleton_and_sizes_come_from_the_points_even_with_hidden_ones():
    points = figure_points(30)
    necks = np.linalg.norm(points[:, 0] - points[:, 1], axis=1)
    points[::3, 5] = np.nan
    bones = skeleton(points)
    assert bones.tolist() == [[0, 1], [1, 2], [1, 3], [1, 4], [2, 5], [2, 6]]
    ratios = object_sizes(points, bones) / necks
    assert ratios == pytest.approx(ratios[0], rel=0.01)


def test_examples_seen_from_behind_get_the_sides_of_the_rest():
    points, mirror = figure_points(20), np.array(FIGURE_MIRROR)
    mixed = points.copy()
    mixed[::4] = points[::4][:, mirror]
    assert np.array_equal(facing_alike(mixed, mirror), points)


def random_terms(rng, pairs):
    return Terms(rng.normal(size=(3, 2, 1)), rng.normal(size=(len(pairs), 2, 2, 2)), np.ones((3, 2), bool))


@seeded
@given(seeds)
def test_the_graphs_energy_is_the_weighted_sum_with_missing_labels(seed):
    rng, pairs = np.random.default_rng(seed), complete_pairs(3)
    terms = random_terms(rng, pairs)
    weights = Weights(pairs, *(rng.normal(size=(3, width)) for width in (2, 3, 1, 2)))
    for labels in itertools.product(range(3), repeat=3):
        gain = sum(
            weights.nodes[a, 1] if x == 2 else weights.nodes[a, :1] @ (terms.nodes[a, x] - weights.node_levels[a])
            for a, x in enumerate(labels)
        )
        for edge, (a, b) in enumerate(pairs):
            if 2 in (labels[a], labels[b]):
                gain += weights.edges[edge, 2]
            else:
                gain += weights.edges[edge, :2] @ (terms.edges[edge, labels[a], labels[b]] - weights.edge_levels[edge])
        assert weights.model(terms).energy(labels) == pytest.approx(-gain)


def test_learning_trusts_the_telling_feature_over_the_noise():
    rng, pairs = np.random.default_rng(0), complete_pairs(3)

    def draw():
        terms = random_terms(rng, pairs)
        terms.edges[:, 0, 0, 1] += 2
        return terms, soft_targets(np.tile([0.0, 9.0], (3, 1)), 1.0)

    def belief(weights):
        return np.mean([marginals(weights.model(draw()[0]), "junction-tree").nodes[::3] for _ in range(30)])

    start = heuristic_weights(pairs, (0.25, 0.25), [draw() for _ in range(20)])
    learned = learn_weights(start, draw, 80)
    assert learned.edges[:, 1].min() > 2 * learned.edges[:, 0].max()
    assert belief(learned) > 0.75 > belief(start)
    assert np.isinf(learned.model(replace(draw()[0], is_used=np.zeros((3, 2), bool))).node(0)[:2]).all()
