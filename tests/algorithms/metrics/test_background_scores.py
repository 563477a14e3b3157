import math
from dataclasses import astuple

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from scipy import ndimage, signal

from algorithms.errors import ModelError
from algorithms.metrics.backgrounds import score_background


def test_a_wrong_square_is_scored_as_by_hand():
    truth = np.full((10, 10), 100, np.uint8)
    picture = truth.copy()
    picture[2:6, 2:6], picture[8, 8] = 70, 120
    assert astuple(score_background(picture, truth)) == pytest.approx(
        (5, 16, 4, 10 * math.log10(255**2 / 148), None, None)
    )


def test_colour_is_scored_as_by_hand():
    truth = np.full((4, 4, 3), 100, np.uint8)
    truth[..., 0] = 103
    score = score_background(truth + np.array([0, 8, 19], np.uint8), truth)
    # Y goes from 100.75 to 109.5, each floored. V goes from 3 to -5, which counts as 0.
    y, u, v = (20 * math.log10(255 / error) for error in (9, 11, 3))
    assert score.cqm == pytest.approx(0.9449 * y + 0.0551 * (u + v) / 2)
    # The greys are 100.342 and 110.719, which would differ by 11 if each were rounded.
    assert (score.age, score.psnr) == (10, pytest.approx(20 * math.log10(255 / 10.377), abs=1e-4))


@pytest.mark.parametrize(("shape", "side"), [((181, 203), 11), ((136, 200), 8)])
def test_ms_ssim_matches_a_transcription_of_the_paper(shape, side):
    random = np.random.default_rng(0)
    truth = ndimage.zoom(random.uniform(50, 200, (20, 20)), np.divide(shape, 20), order=1).astype(np.uint8)
    picture = (0.8 * truth + random.uniform(0, 40, shape)).astype(np.uint8)
    window = np.outer(*[signal.windows.gaussian(side, 1.5)] * 2)
    x, y, expected = picture * 1.0, truth * 1.0, 1.0
    for weight in (0.0448, 0.2856, 0.3001, 0.2363, 0.1333):
        mx, my, xx, yy, xy = (signal.convolve(a, window / window.sum(), "valid") for a in (x, y, x * x, y * y, x * y))
        term = (2 * (xy - mx * my) + 7.65**2) / (xx - mx**2 + yy - my**2 + 7.65**2)
        if weight == 0.1333:
            term *= (2 * mx * my + 2.55**2) / (mx**2 + my**2 + 2.55**2)
        expected *= term.mean() ** weight
        x, y = (signal.convolve2d(np.pad(a, (0, 1), "edge"), np.ones((2, 2)) / 4, "valid")[::2, ::2] for a in (x, y))
    assert score_background(picture, truth).ms_ssim == pytest.approx(expected, abs=1e-9)


@given(arrays(st.sampled_from([np.uint8, np.uint16]), (16, 17, 3)))
def test_equal_pictures_score_perfectly(picture):
    assert astuple(score_background(picture, picture)) == pytest.approx((0, 0, 0, math.inf, 1, math.inf))


def test_twelve_bit_errors_are_in_the_same_levels():
    truth = np.full((4, 4), 3200, np.uint16)
    assert score_background(truth - 160, truth).age == 10


def test_pictures_of_two_sizes_are_refused():
    with pytest.raises(ModelError, match="cannot score"):
        score_background(np.zeros((4, 4), np.uint8), np.zeros((4, 5), np.uint8))
