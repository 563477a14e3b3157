"""First frames that say little about the scene or the sensor."""

import cv2
import numpy as np
import pytest

from tests.algorithms.background.adaptive.watching import altered, counts

SHAPE = (96, 128)
TEXTURE = cv2.resize(np.random.default_rng(0).uniform(40, 160, (12, 16)), SHAPE[::-1])


def box_over(scene, arrival, noise, convert):
    rng = np.random.default_rng(1)
    for index in range(round(10 * arrival) + 25):
        t, truth = index / 10, np.zeros(SHAPE, np.uint8)
        if t >= arrival:
            left = 5 + round(30 * (t - arrival))
            truth[36:60, left : left + 14] = 255
        yield t, convert(np.where(truth, 250, scene) + rng.normal(0, noise, SHAPE)), truth


def as_float(frame):
    return frame.astype(np.float32)


def as_thermal(frame):
    return (8000 + frame / 3).astype(np.uint16)


def as_14_bits(frame):
    return (64 * frame).astype(np.uint16)


@pytest.mark.parametrize(
    ("convert", "level", "noise"),
    [
        (as_float, np.nan, 0),
        (as_float, 0, 0),
        (as_thermal, 8000, 0),
        (as_thermal, 0, 0),
        (as_thermal, 2000, 3),
        (as_thermal, 12000, 3),
        (as_14_bits, 4, 2),
    ],
)
def test_a_blank_start_does_not_blind_the_model(convert, level, noise):
    rng = np.random.default_rng(2)

    def blank(frame):
        return np.abs(level + rng.normal(0, noise, SHAPE)).astype(frame.dtype)

    assert counts(altered(box_over(TEXTURE, 4, 1, convert), blank, until=1), since=4).f_measure > 0.9


def test_a_band_that_stays_dead_restarts_nothing():
    def with_dead_bands(frame):
        return as_float(np.dstack([frame, np.full(SHAPE, np.nan), np.zeros(SHAPE)]))

    assert counts(box_over(TEXTURE, 1, 1, with_dead_bands)).f_measure > 0.9


@pytest.mark.parametrize("arrival", [0.1, 0.3])
def test_an_early_object_in_a_plain_scene_is_no_new_scene(arrival):
    assert counts(box_over(0, arrival, 0, lambda frame: frame.astype(np.uint8))).f_measure > 0.95
