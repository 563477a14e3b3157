import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from algorithms.actions import METHODS, REPRESENTATIONS, UNCLUSTERED, cluster_actions, clustering
from algorithms.errors import ModelError
from algorithms.metrics.clusters import score_clusters
from tests.algorithms.actions.bodies import BONES, REST, performances

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
SEQUENCES, ACTIONS = performances()


@pytest.mark.parametrize(
    "options", [{"method": name} for name in METHODS] + [{"representation": name} for name in REPRESENTATIONS], ids=str
)
def test_distinct_actions_are_found(options):
    assert score_clusters(ACTIONS, cluster_actions(SEQUENCES, 3, bones=BONES, **options).labels).accuracy == 1


@pytest.mark.parametrize("method", METHODS)
def test_two_actions_on_either_side_of_the_mean_are_parted(method):
    chosen = np.flatnonzero(ACTIONS < 2)
    labels = cluster_actions([SEQUENCES[index] for index in chosen], 2, bones=BONES, method=method).labels
    assert score_clusters(ACTIONS[chosen], labels).accuracy == 1


def test_the_order_of_the_sequences_does_not_matter():
    order = np.random.default_rng(0).permutation(len(SEQUENCES))
    shuffled = cluster_actions([SEQUENCES[index] for index in order], 7).labels
    assert score_clusters(cluster_actions(SEQUENCES, 7).labels[order], shuffled).accuracy == 1


def test_sequences_without_a_shape_are_left_out_and_change_nothing():
    empty = [np.zeros((0, *REST.shape)), np.zeros((4, *REST.shape)), np.full((2, *REST.shape), np.nan)]
    expected = [UNCLUSTERED] * 3 + cluster_actions(SEQUENCES, 3).labels.tolist()
    assert cluster_actions([*empty, *SEQUENCES], 3).labels.tolist() == expected


@given(st.integers(0, 999), st.integers(1, 6), st.sampled_from([2, 3]), st.sampled_from(METHODS), st.booleans())
def test_tiny_sparse_and_repeated_sequences_get_labels(seed, count, axes, method, alike):
    random = np.random.default_rng(seed)
    sequences = [random.normal(size=(random.integers(1, 4), 5, axes)) for _ in range(count)]
    for joints in sequences:
        joints[:, random.permutation(5)[: random.integers(4)]] = np.nan
    clusters = random.integers(count) + 1
    found = cluster_actions(sequences[:1] * count if alike else sequences, clusters, method=method)
    assert set(found.labels) <= set(range(clusters))
    assert ((found.affinity >= 0) & (found.affinity <= 1)).all()


def test_a_representation_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(clustering, "MAX_VALUES", 1000)
    with pytest.raises(ModelError, match="the limit is 1,000; use ajp"):
        cluster_actions(SEQUENCES, 3, representation="se3rp")


def test_times_that_do_not_increase_are_refused():
    with pytest.raises(ModelError, match="must increase"):
        cluster_actions(SEQUENCES, 3, times=[np.zeros(len(joints)) for joints in SEQUENCES])
