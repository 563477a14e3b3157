import numpy as np
import pytest

from algorithms.background.wide_products import gram_matrix, mix_rows


@pytest.mark.parametrize("shape", [(1, 1), (2, 511), (6, 512), (14, 1300)])
def test_match_numpy_even_in_place(shape):
    rng = np.random.default_rng(0)
    rows, weights = rng.normal(size=shape).astype(np.float32), rng.normal(size=(shape[0] // 2 + 1, shape[0]))
    np.testing.assert_allclose(gram_matrix(rows), rows.astype(float) @ rows.T, atol=1e-3)
    expected, out = weights @ rows, rows[: len(weights)]
    mix_rows(weights, rows, out)
    np.testing.assert_allclose(out, expected, atol=1e-5)
