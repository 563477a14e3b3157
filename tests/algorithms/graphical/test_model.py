import numpy as np
import pytest

from algorithms.graphical import ModelError, packed_model, pairwise_model


def test_tables_on_one_pair_add_up_whichever_way_round_they_are_given():
    model = pairwise_model([[0, 1], [0, 10, 20]], [((0, 1), [[1, 2, 3], [4, 5, 6]]), ((1, 0), 100 * np.eye(3, 2))], 0.5)
    assert (len(model.edges), model.energy([1, 1]), model.energy([0, 2])) == (1, 116.5, 23.5)


@pytest.mark.parametrize(
    ("build", "cause"),
    [
        (lambda: pairwise_model([]), "at least one variable"),
        (lambda: pairwise_model([[0, np.nan]]), "never NaN"),
        (lambda: pairwise_model([[0, -np.inf]]), "never NaN or -inf"),
        (lambda: pairwise_model([[0], [0]], {(0, 2): [[0]]}), r"edge \(0, 2\) must join"),
        (lambda: pairwise_model([[0], [0, 0]], {(0, 1): [[0]]}), r"must have shape \(1, 2\)"),
        (lambda: packed_model([1, 1], [0, 0], [(1, 0)], [0]), "sorted pairs"),
        (lambda: packed_model([1, 2], [0, 0, 0], [(0, 1)], [0]), "call for 2 pairwise"),
        (lambda: pairwise_model([[0, 0]]).energy([2]), "one label for each"),
    ],
)
def test_what_would_mislead_a_kernel_is_refused(build, cause):
    with pytest.raises(ModelError, match=cause):
        build()
