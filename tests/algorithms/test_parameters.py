import math

import numpy as np
import pytest

from algorithms.background import ModelError
from algorithms.parameters import choice, flag, number, whole_number


def test_the_ends_of_a_range_and_numpy_scalars_are_accepted():
    assert [whole_number("rank", value, 1, 8) for value in (1, np.int64(8))] == [1, 8]
    assert [number("hold", value, 0, 2) for value in (0, np.float32(0.5), 2.0)] == [0, 0.5, 2]


@pytest.mark.parametrize("value", [0, 9, 2.5, True, "3", None])
def test_a_bad_whole_number_is_told_its_range(value):
    with pytest.raises(ModelError, match="rank must be a whole number from 1 to 8"):
        whole_number("rank", value, 1, 8)


@pytest.mark.parametrize("value", [-0.1, math.nan, math.inf, False, "1"])
def test_a_bad_number_is_refused_even_with_no_upper_limit(value):
    with pytest.raises(ModelError, match="hold must be a number"):
        number("hold", value, 0, math.inf)


def test_flags_and_choices_list_what_they_take():
    with pytest.raises(ModelError, match="true or false, not 1"):
        flag("shadows", 1)
    with pytest.raises(ModelError, match="one of a, b, not 'c'"):
        choice("start", "c", ("a", "b"))
