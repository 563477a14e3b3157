import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.actions.pyramid import fourier_pyramid
from algorithms.actions.warping import warp_onto, warp_together, warping_distances


def paths(row, column):
    if row == column == 0:
        yield [(0, 0)]
    elif min(row, column) >= 0:
        for before in [(row - 1, column - 1), (row - 1, column), (row, column - 1)]:
            yield from ([*path, (row, column)] for path in paths(*before))


def cheapest(first, second):
    costs = np.linalg.norm(first[:, None] - second, axis=2)
    return min((sum(costs[cell] for cell in path), path) for path in paths(len(first) - 1, len(second) - 1))


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 4))
def test_distances_are_those_of_the_best_of_all_paths(seed, frames, values):
    curves = np.random.default_rng(seed).normal(size=(3, frames, values))
    expected = [[cheapest(first, second)[0] for first in curves] for second in curves]
    np.testing.assert_allclose(warping_distances(curves), expected, atol=2e-3)


def test_distances_are_right_across_blocks():
    curves = np.random.default_rng(0).normal(size=(300, 3, 4))
    expected = [cheapest(curves[200], other)[0] for other in curves]
    np.testing.assert_allclose(warping_distances(curves)[200], expected, atol=1e-3)


@given(st.integers(0, 999), st.integers(1, 5), st.integers(1, 5))
def test_a_warp_averages_along_the_best_of_all_paths(seed, rows, columns):
    template, curve = np.split(np.random.default_rng(seed).normal(size=(rows + columns, 2)), [rows])
    _, path = cheapest(template, curve)
    expected = [curve[[column for each, column in path if each == row]].mean(axis=0) for row in range(rows)]
    np.testing.assert_allclose(warp_onto(curve, template), expected)


def test_warping_together_removes_differences_of_pace():
    curves = np.sin(np.pi * np.linspace(0, 1, 40) ** np.linspace(0.6, 1.6, 7)[:, None])[..., None]
    assert warp_together(curves).var(axis=0).sum() < curves.var(axis=0).sum() / 10


def test_the_pyramid_holds_the_low_spectra_of_seven_segments():
    curve = np.random.default_rng(0).normal(size=12)
    spans = [(0, 12), (0, 6), (6, 12), (0, 3), (3, 6), (6, 9), (9, 12)]
    expected = [
        abs(np.mean(curve[start:end] * np.exp(-2j * np.pi * wave * np.arange(end - start) / 12)))
        for start, end in spans
        for wave in range(3)
    ]
    assert fourier_pyramid(curve[None, :, None])[0] == pytest.approx(expected)


def test_the_pyramid_is_as_long_as_in_the_thesis():
    assert fourier_pyramid(np.zeros((1, 74, 57))).shape == (1, 7182)
