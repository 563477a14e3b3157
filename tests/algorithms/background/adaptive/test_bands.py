"""Sensors of every depth, gain and kind."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.background import ModelError, create
from algorithms.synthetic import Scene, Walker
from tests.algorithms.background.adaptive.watching import altered, counts

SIZE = (192, 144)
PATH = [(2, -0.1, 0.9), (6, 1.1, 0.9)]


def footage(bands, spectrum=None, seed=0, seconds=6, **more):
    return Scene(seed, SIZE, bands, 10, walkers=[Walker(PATH, 0.55, spectrum=spectrum)], **more).frames(seconds)


@pytest.mark.parametrize(
    "convert",
    [
        lambda frame: frame.astype(np.uint16),
        lambda frame: frame * np.uint16(4),
        lambda frame: frame * np.uint16(16),
        lambda frame: frame * np.uint16(64),
        lambda frame: frame * np.uint16(257),
        lambda frame: frame / np.float32(255),
        lambda frame: frame * 1e-9,
        lambda frame: frame * 1e9,
    ],
    ids=["8 bits", "10 bits", "12 bits", "14 bits", "16 bits", "unit", "tiny", "huge"],
)
def test_the_range_of_the_numbers_does_not_matter(convert):
    assert counts(altered(footage(3), convert)).f_measure == pytest.approx(counts(footage(3)).f_measure, abs=0.02)


@pytest.mark.parametrize(("bands", "band"), [(3, 1), (7, 0), (7, 6), (32, 17)])
def test_finds_an_object_that_differs_in_one_band(bands, band):
    assert counts(footage(bands, [235 if b == band else None for b in range(bands)])).f_measure > 0.8


@pytest.mark.parametrize("bands", [4, 7, 16, 32])
@pytest.mark.parametrize("seed", range(2))
def test_more_bands_score_as_well_as_colour(bands, seed):
    assert counts(footage(bands, seed=seed)).f_measure > counts(footage(3, seed=seed)).f_measure - 0.006


def test_bands_may_differ_in_gain_and_noise():
    rng, gains, noises = (
        np.random.default_rng(0),
        np.array([1, 200, 10, 60, 3, 100, 30]),
        np.array([0, 0, 25, 0, 8, 0, 60]),
    )

    def sense(frame):
        return ((frame + noises * rng.standard_normal(frame.shape)) * gains).clip(0).astype(np.uint16)

    assert counts(altered(footage(7), sense)).f_measure > 0.85
    assert counts(altered(footage(7, [250] + [None] * 6), sense)).f_measure > 0.7


def thermal(warmer, pedestal=7800, drift=0.0):
    """A raw core: forty counts from the coldest wall to the warmest, on a large offset."""
    rng, place = np.random.default_rng(0), Scene(size=SIZE, bands=1).background() / 5
    for t, _, truth in footage(1):
        yield t, pedestal + drift * t + place + warmer * (truth > 0) + rng.normal(0, 1, place.shape), truth


@pytest.mark.parametrize("warmer", [12, -12, 900])
def test_finds_a_warm_or_cold_body_in_raw_thermal_counts(warmer):
    assert counts(altered(thermal(warmer, drift=2), lambda frame: frame.astype(np.uint16))).f_measure > 0.85


def test_finds_a_body_in_degrees_below_zero():
    assert counts(altered(thermal(20, pedestal=-150), lambda frame: frame / 10)).f_measure > 0.85


def test_a_thermal_band_gets_no_tolerance_for_shadows():
    def cooler():
        return ((t, (120 + frame - 30 * (truth > 0)).astype(np.uint8), truth) for t, frame, truth in thermal(0, 0))

    assert counts(cooler(), model=create("adaptive", thermal=True)).recall > max(counts(cooler()).recall, 0.9)


def test_a_lamp_does_not_disturb_the_thermal_band_beside_the_colours():
    def stacked():
        for (t, colour, _), (_, heat, truth) in zip(footage(3, [None] * 3), thermal(25), strict=True):
            yield t, np.dstack([colour * (8.0 if t < 3 else 4.5), heat]).astype(np.uint16), truth

    assert counts(stacked()).f_measure > 0.85


@pytest.mark.parametrize("value", [0, 255, np.nan])
@pytest.mark.parametrize(("since", "until"), [(0, 9), (0, 1), (1, 1.2), (1, 9)])
def test_a_dead_band_does_no_harm(value, since, until):
    def kill(frame):
        frame[..., 2] = value
        return frame

    model = create("adaptive")
    assert counts(altered(altered(footage(5), np.float32), kill, since, until), since=3, model=model).f_measure > 0.85
    assert all(np.isfinite(array).all() for array in model.state().values() if array.dtype.kind == "f")


def test_follows_a_dawn_that_multiplies_the_counts_by_forty():
    scene = Scene(size=(96, 72), fps=1, walkers=[Walker.crossing(400, 410, height=0.7)])
    dawn = (
        (t, (frame * 6.0 * 40 ** min(t / 380, 1)).astype(np.uint16), truth) for t, frame, truth in scene.frames(410)
    )
    assert counts(dawn).f_measure > 0.8


@pytest.mark.parametrize(("thermal_bands", "cause"), [(3, "bands 0 to 2"), ("1+x", "thermal"), ([0, 1.5], "thermal")])
def test_a_thermal_band_that_does_not_exist_is_refused(thermal_bands, cause):
    with pytest.raises(ModelError, match=cause):
        create("adaptive", thermal=thermal_bands).apply(np.zeros((8, 8, 3), np.uint8))


@settings(max_examples=60, deadline=None)
@given(
    seed=st.integers(0, 2**32 - 1),
    shape=st.tuples(st.integers(1, 90), st.integers(1, 90), st.sampled_from([1, 3])),
    steps=st.lists(
        st.tuples(st.sampled_from([0, 1, -1, 1e-38, 1e20, 3e38, np.nan, np.inf]), st.sampled_from([0, 0.04, 1e9])),
        min_size=1,
        max_size=8,
    ),
)
def test_no_frames_make_the_state_anything_but_finite(seed, shape, steps):
    rng, model, t = np.random.default_rng(seed), create("adaptive"), 0
    picture = rng.random(shape, np.float32) + np.float32(1e-3)
    for scale, elapsed in steps:
        for _ in range(4):
            t += elapsed
            model.apply(
                np.where(rng.random(shape[:2])[..., None] < rng.choice([0.1, 1]), picture * np.float32(scale), picture),
                t,
            )
    create("adaptive").restore(model.state())


def test_keeps_under_64_bytes_for_a_colour_pixel():
    model = create("adaptive")
    model.apply(Scene().render(0)[0])
    assert sum(array.nbytes for array in model.state().values()) < 64 * 320 * 240
