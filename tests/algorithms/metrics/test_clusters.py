from itertools import permutations

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from algorithms.metrics.clusters import score_clusters


@given(st.lists(st.tuples(st.integers(0, 3), st.integers(-1, 3)), min_size=1))
def test_accuracy_is_that_of_the_best_of_all_matchings(pairs):
    best = max(sum(label == match[true] for true, label in pairs) for match in permutations(range(4)))
    assert score_clusters(*np.transpose(pairs)).accuracy == best / len(pairs)


def test_matched_clusters_lie_on_the_diagonal():
    score = score_clusters(np.array(["sit", "sit", "sit", "bow", "bow", "bow"]), np.array([0, 0, 1, 2, 2, -1]))
    assert (score.classes.tolist(), score.clusters.tolist()) == (["bow", "sit"], [2, 0, -1, 1])
    assert score.confusion.tolist() == [[2, 0, 1, 0], [0, 2, 0, 1]]
