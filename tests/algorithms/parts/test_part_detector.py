from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from algorithms.errors import ModelError
from algorithms.graphical import Budget
from algorithms.parts import Example, PartDetector, train
from algorithms.synthetic.poses import FIGURE_MIRROR, FIGURE_PARTS, stick_figures

QUICK = {"trees": 6, "stages": 2, "copies": 2, "steps": 10}
TINY = {"trees": 3, "stages": 1, "copies": 1, "steps": 1}
RADIUS = 7
FIGURES = stick_figures(8, 1)
IMAGE = FIGURES[0].image


@pytest.fixture(scope="module")
def detector():
    return train(stick_figures(36, 0), FIGURE_PARTS, mirror=FIGURE_MIRROR, **QUICK | {"trees": 12})


def errors(pose, points):
    return np.linalg.norm(pose.points - points, axis=1)


@pytest.mark.parametrize("weights", ["learned", "heuristic"])
@pytest.mark.parametrize("graph", ["complete", "tree", "none"])
def test_each_graph_finds_new_figures(detector, graph, weights):
    misses = [errors(detector.detect(each.image, graph=graph, weights=weights), each.points) for each in FIGURES]
    assert np.mean(np.array(misses) < RADIUS) > 0.85


@pytest.mark.parametrize("zoom", [0.6, 3])
def test_a_rough_size_finds_a_figure_at_another_scale(detector, zoom):
    pose = detector.detect(cv2.resize(IMAGE, None, fx=zoom, fy=zoom), size=85 * zoom)
    assert np.median(errors(pose, (FIGURES[0].points + 0.5) * zoom - 0.5)) < 2 * zoom


def test_astar_certifies_the_same_pose(detector):
    usual, searched = detector.detect(IMAGE), detector.detect(IMAGE, solver="astar")
    assert usual.certified
    assert searched.certified
    assert np.array_equal(usual.points, searched.points, equal_nan=True)


def test_a_mask_picks_one_of_two_figures(detector):
    both, width = np.hstack([IMAGE, FIGURES[1].image]), IMAGE.shape[1]
    for side in (0, 1):
        mask = np.zeros(both.shape[:2], np.uint8)
        mask[:, side * width : (side + 1) * width] = 255
        assert (
            np.median(errors(detector.detect(both, within=mask), FIGURES[side].points + np.array([side * width, 0])))
            < 3
        )


def test_a_part_outside_the_mask_is_never_placed_there(detector):
    mask = np.zeros(IMAGE.shape[:2], np.uint8)
    empty = detector.detect(IMAGE, within=mask)
    assert np.isnan(empty.points).all()
    assert empty.score == 0
    mask[:60] = 1
    assert np.nanmax(detector.detect(IMAGE, within=mask).points[:, 1]) < 59.5


def test_a_picture_without_a_figure_scores_low(detector):
    noise = cv2.resize(np.random.default_rng(0).integers(70, 180, (12, 12, 3), np.uint8), (120, 120))
    assert detector.detect(noise).score < 0.3 < 0.7 < detector.detect(IMAGE).score


def test_a_part_that_is_often_hidden_is_called_missing_when_it_is():
    def headless(example):
        image, points = example.image.copy(), example.points.copy()
        cv2.circle(image, np.rint(points[0]).astype(int).tolist(), 10, image[0, 0].tolist(), -1)
        points[0] = np.nan
        return Example(image, points)

    examples = [headless(each) if at % 2 else each for at, each in enumerate(stick_figures(48, 0))]
    detector = train(examples, FIGURE_PARTS, **QUICK | {"trees": 12, "steps": 40})
    assert sum(np.isnan(detector.detect(headless(each).image).points[0, 0]) for each in FIGURES) >= 6
    assert not any(np.isnan(detector.detect(each.image).points[0, 0]) for each in FIGURES)


def test_a_spent_budget_gives_an_uncertified_pose(detector):
    pose = detector.detect(IMAGE, budget=Budget(lambda: 0.0))
    assert not pose.certified
    assert np.isfinite(pose.energy)


@pytest.mark.parametrize("shape", [(1, 1), (3, 200), (200, 2, 3)])
def test_tiny_and_grey_pictures_give_a_pose(detector, shape):
    assert detector.detect(np.zeros(shape, np.uint8)).score < 0.3


def test_threads_and_a_restored_detector_agree(detector):
    restored = PartDetector.from_state(detector.state())
    with ThreadPoolExecutor(3) as pool:
        energies = [pose.energy for pose in pool.map(restored.detect, [each.image for each in FIGURES])]
    assert energies == [detector.detect(each.image).energy for each in FIGURES]
    assert (restored.parts, restored.bones) == (FIGURE_PARTS, detector.bones)


def test_any_lost_or_misshapen_array_is_refused(detector):
    state = detector.state()
    for name, array in state.items():
        with pytest.raises(ModelError, match=name):
            PartDetector.from_state({key: value for key, value in state.items() if key != name})
        with pytest.raises(ModelError, match=name):
            PartDetector.from_state(state | {name: array[None]})


@pytest.mark.parametrize(
    ("name", "at", "value"),
    [
        ("format", (), 2),
        ("stage0_nodes", (0, 0), 10**7),
        ("stage0_nodes", (0, 1), -1),
        ("stage1_nodes", (0, 3), 0),
        ("stage1_nodes", (0, 3), -(10**7)),
        ("bone_forest_roots", 0, 10**7),
        ("bones", (0, 1), 99),
        ("sizes", 0, 0),
        ("sizes", 0, 5e-324),
        ("geometry", (0, 0, 0), np.nan),
    ],
)
def test_a_value_that_would_misdirect_a_kernel_is_refused(detector, name, at, value):
    state = detector.state()
    state[name][at] = value
    with pytest.raises(ModelError, match=name.rsplit("_", 1)[0]):
        PartDetector.from_state(state)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"image": IMAGE.astype(float)}, "bytes"),
        ({"size": 0}, "positive"),
        ({"size": np.nan}, "positive"),
        ({"size": 1}, "too small"),
        ({"within": np.ones((2, 2))}, "mask"),
        ({"graph": "star"}, "complete, tree, none"),
    ],
)
def test_detection_names_what_is_wrong(detector, options, cause):
    with pytest.raises(ModelError, match=cause):
        detector.detect(**{"image": IMAGE} | options)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"examples": FIGURES[:2]}, "at least 3"),
        ({"parts": FIGURE_PARTS[:3]}, "example 1"),
        ({"parts": ["a"] * 7}, "different names"),
        ({"mirror": (1, 2, 0, 3, 4, 5, 6)}, "name each other"),
        ({"examples": [Example(IMAGE, np.vstack([[np.nan] * 2, FIGURES[0].points[1:]]))] * 3}, "'head'"),
        ({"tries": 0}, "at least 1"),
    ],
)
def test_training_names_what_is_wrong(options, cause):
    with pytest.raises(ModelError, match=cause):
        train(**{"examples": FIGURES, "parts": FIGURE_PARTS} | options)


def test_the_smallest_training_repeats_exactly_and_finishes_each_stage():
    examples = [Example(cv2.cvtColor(each.image, cv2.COLOR_BGR2GRAY), each.points[:2]) for each in FIGURES]
    left = {}
    first, second = (
        train(
            examples[:3],
            ["head", "neck"],
            examples[3:4],
            [IMAGE[:9, :9]],
            progress=lambda stage, done, total: left.update({stage: total - done}),
            **TINY | {"tries": 1},
        ).state()
        for _ in range(2)
    )
    assert all(np.array_equal(first[name], second[name]) for name in first)
    assert set(left.values()) == {0}
    assert PartDetector.from_state(first).bones == ((0, 1),)
