import numpy as np
import pytest
import tensorly
from hypothesis import given, settings
from hypothesis import strategies as st

from algorithms.lowrank import tensor_primitives as tensors


@settings(max_examples=60, deadline=None, derandomize=True)
@given(st.lists(st.integers(1, 6), min_size=2, max_size=4), st.integers(0, 3), st.floats(0.1, 6))
def test_mode_operations_match_those_on_the_unfolding(shape, mode, threshold):
    random, mode = np.random.default_rng(0), mode % len(shape)
    tensor, factors = random.normal(size=shape), [random.normal(size=(3, length)) for length in shape]
    matrix, columns = tensors.unfold(tensor, mode), (np.ones(3), [factor.T for factor in factors])
    multiplied = tensors.mode_product(tensor, factors[mode], mode)
    left, values, right = np.linalg.svd(matrix, full_matrices=False)

    assert tensors.unfold(multiplied, mode) == pytest.approx(factors[mode] @ matrix)
    assert tensors.mode_contraction(multiplied, tensor, mode) == pytest.approx(factors[mode] @ matrix @ matrix.T)
    thresholded = tensors.unfold(tensors.threshold_mode(tensor, threshold, mode), mode)
    assert thresholded == pytest.approx(left * np.maximum(values - threshold, 0) @ right)
    assert tensors.cp_values(factors) == pytest.approx(tensorly.cp_to_tensor(columns))
    targets = tensorly.tenalg.unfolding_dot_khatri_rao(tensor, columns, mode)
    assert tensors.cp_targets(tensor, factors, mode) == pytest.approx(targets.T)


def test_thresholding_tubes_thresholds_the_block_circulant_matrix():
    tensor = np.random.default_rng(1).normal(size=(4, 3, 5))
    circulant = np.block([[tensor[row - column] for column in range(4)] for row in range(4)])
    left, values, right = np.linalg.svd(circulant, full_matrices=False)
    expected = (left * np.maximum(values - 3, 0) @ right)[:, :5].reshape(tensor.shape)
    assert tensors.threshold_tubes(tensor, 3) == pytest.approx(expected)
