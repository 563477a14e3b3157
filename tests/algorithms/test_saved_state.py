import numpy as np
import pytest

from algorithms.errors import ModelError
from algorithms.saved_state import SavedState

OWN = {"mean": np.zeros((2, 3), np.float32)}


@pytest.mark.parametrize(
    "saved",
    [np.zeros((3, 2)), np.zeros(6), np.zeros((2, 3), int), np.full((2, 3), "0")]
    + [np.full((2, 3), value) for value in (np.nan, -np.inf, 1e300)],
)
def test_an_array_that_does_not_fit_is_refused_by_name(saved):
    with pytest.raises(ModelError, match="the state is damaged: 'mean'"):
        SavedState({"mean": saved}, "the state").like(OWN)


def test_a_wider_type_is_converted_unless_it_must_be_exact():
    saved = SavedState({"mean": np.ones((2, 3))}, "the state")
    np.testing.assert_array_equal(saved.like(OWN)["mean"], np.ones((2, 3), np.float32), strict=True)
    with pytest.raises(ModelError, match="'mean'"):
        saved.array("mean", np.float32, (2, None), exact=True)
