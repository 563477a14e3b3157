import numpy as np
import pytest
from scipy.ndimage import gaussian_filter
from scipy.optimize import minimize

from algorithms.errors import ModelError
from algorithms.parts import Example
from algorithms.parts.graph import complete_pairs
from algorithms.parts.volume import train_volume
from algorithms.parts.volume.gaussians import Steps

DISCS = [f"disc_{number}" for number in range(12)]
SHAPE = (128, 30, 26)


def spine(seed, missing=None, scale=None):
    """A curved row of discs that widen slowly, among stray discs, on a mottled ground."""
    rng = np.random.default_rng(seed)
    scale, along = scale or rng.uniform(0.9, 1.1), np.linspace(-1, 1, len(DISCS))
    shape = np.column_stack([rng.normal(0, 1) * along**2, rng.uniform(2, 4) * np.sin(3 * along), 46 * along])
    points = scale * shape + np.array(SHAPE[::-1]) / 2 + rng.uniform(-3, 3, 3) + rng.normal(0, 0.3, shape.shape)
    discs = [(point, scale * (4.5 + 1.5 * at)) for point, at in zip(points, along, strict=True)]
    strays = [((rng.choice([2, 24]), rng.uniform(0, 30), rng.uniform(0, 128)), rng.uniform(3, 6)) for _ in range(5)]
    volume = 80 + 100 * gaussian_filter(rng.normal(size=SHAPE), 2) + rng.normal(0, 6, SHAPE)
    z, y, x = np.ogrid[: SHAPE[0], : SHAPE[1], : SHAPE[2]]
    for index, ((a, b, c), radius) in enumerate(discs + strays):
        if index != missing:
            volume += 90 * np.clip(2 - 2 * (((x - a) ** 2 + (y - b) ** 2) / radius**2 + (z - c) ** 2 / 6), 0, 1)
    return Example(volume.clip(0, 255).astype(np.uint8), points)


@pytest.fixture(scope="module")
def detector():
    examples = [spine(seed) for seed in range(12)]
    examples[0] = spine(0, missing=3)
    examples[0].points[3] = np.nan
    return train_volume(examples, DISCS)


@pytest.mark.parametrize("scale", [0.88, 1.0, 1.14])
def test_each_disc_gets_its_own_name_and_the_scale_is_measured(detector, scale):
    example = spine(100, scale=scale)
    pose = detector.detect(example.image)
    assert pose.certified
    assert pose.is_found.all()
    assert np.linalg.norm(pose.points - example.points, axis=1).max() < 2
    assert pose.scale == pytest.approx(scale, abs=0.04)


@pytest.mark.parametrize("missing", [2, 6, 9])
def test_a_missing_disc_is_reported_and_placed_from_the_others(detector, missing):
    example = spine(200 + missing, missing)
    pose = detector.detect(example.image)
    assert np.flatnonzero(~pose.is_found).tolist() == [missing]
    assert np.linalg.norm(pose.points - example.points, axis=1).max() < 2


def test_a_volume_of_another_shape_and_memory_order_gives_the_same_discs(detector):
    example = spine(300)
    wider = np.asfortranarray(np.pad(example.image, ((4, 0), (0, 7), (10, 3)), mode="edge"))
    np.testing.assert_allclose(detector.detect(wider).points, example.points + np.array([10, 0, 4]), atol=2)


def test_an_empty_volume_has_no_parts(detector):
    pose = detector.detect(np.full((20, 20, 20), 80, np.uint8))
    assert not pose.is_found.any()
    assert np.isnan(pose.points).all()


def test_a_missing_part_goes_where_a_general_minimiser_puts_it():
    rng = np.random.default_rng(0)
    examples = rng.normal(0, 20, (4, 3)) + rng.normal(0, 3, (9, 4, 3))
    steps, points = Steps.fit(examples, complete_pairs(4)), examples[0].copy()

    def cost(place):
        return steps.squared_deviations(np.array([points[0], place, *points[2:]])[:, None]).sum()

    points[1] = np.nan
    np.testing.assert_allclose(steps.completed(points)[1], minimize(cost, np.zeros(3)).x, atol=1e-3)


@pytest.mark.parametrize(
    ("volume", "points", "message"),
    [
        (np.zeros((4, 4, 4)), [[0, 0, 0], [1, 1, 1]], "must be bytes"),
        (np.zeros((4, 4, 4), np.uint8), [[0, 0], [1, 1]], "example 1 needs x, y and z"),
        (np.zeros((4, 4, 4), np.uint8), [[0, 0, 0], [np.nan] * 3], "shows both 'a' and 'b'"),
    ],
)
def test_bad_examples_are_refused_by_their_cause(volume, points, message):
    with pytest.raises(ModelError, match=message):
        train_volume([Example(volume, np.array(points))] * 3, ["a", "b"])
