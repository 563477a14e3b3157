import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.lowrank.primitives import bilateral_projection, randomised_svd, shrink, threshold_singular_values

sides = st.integers(1, 30)
quick = settings(max_examples=40, derandomize=True, deadline=None)


def low_rank(rows, columns, rank):
    random = np.random.default_rng([rows, columns])
    return random.standard_normal((rows, rank)) @ random.standard_normal((rank, columns))


def test_shrinking_moves_values_towards_zero_and_stops_there():
    assert shrink(np.array([-3.0, -0.5, 0.0, 1.0, 2.5]), 1.0).tolist() == [-2, 0, 0, 0, 1.5]


@quick
@given(sides, sides, st.floats(0.1, 12), st.booleans())
def test_thresholding_equals_that_of_a_full_svd(rows, columns, threshold, is_complex):
    matrix = low_rank(rows, columns, 30) / 5
    if is_complex:
        matrix = matrix + 1j * matrix[::-1, ::-1]
    left, values, right = np.linalg.svd(matrix, full_matrices=False)
    found, rank = threshold_singular_values(matrix, threshold)
    assert found == pytest.approx((left * np.maximum(values - threshold, 0)) @ right, abs=1e-9)
    assert rank == (values > threshold).sum()


@quick
@given(st.integers(4, 60), st.integers(4, 60), st.integers(1, 4))
def test_randomised_factorisations_are_exact_on_low_rank_matrices(rows, columns, rank):
    matrix, random = low_rank(rows, columns, rank), np.random.default_rng(0)
    left, values, right = randomised_svd(matrix, rank, random)
    assert values == pytest.approx(np.linalg.svd(matrix, compute_uv=False)[:rank])
    assert (left * values) @ right == pytest.approx(matrix, abs=1e-8)
    basis, weights = bilateral_projection(matrix, random.standard_normal((rows, rank)))
    assert basis @ weights == pytest.approx(matrix, abs=1e-8)
