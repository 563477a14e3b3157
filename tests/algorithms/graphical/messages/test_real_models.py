import pytest

from algorithms.graphical import solve
from benchmarks.graphical_models import instances
from tests.public_data import DATA, needs_data

MODELS = DATA / "graphical_models"


@needs_data
@pytest.mark.parametrize(
    ("family", "method"),
    [
        ("protein_small", "junction-tree"),
        ("segmentation_binary", "reweighted"),
        ("object_detection_sparse", "reweighted"),
    ],
)
def test_listed_optima_are_found_and_certified(family, method):
    listed = [instance for instance in instances(MODELS) if instance.name.startswith(family)]
    assert listed
    for instance in listed:
        solution = solve(instance.load(), method, **({"rounds": 3000} if method == "reweighted" else {}))
        assert solution.certified
        assert solution.energy == pytest.approx(instance.energy, abs=1e-6)
