import numpy as np
import pytest

from agent.errors import UserError
from agent.pipeline.models import build_model
from algorithms.background import ModelError

FRAME = np.array([[0, 200]], np.uint8)
OWN_MODELS = """
class Bright:
    def __init__(self, level=100, invert=False):
        self.level, self.invert = level, invert
    def apply(self, frame):
        return (frame > self.level) != self.invert

class Late:
    def apply(self, frame, t):
        return frame * 0.0 + t

class Typed:
    def apply(self, frame: OnlyForTypeCheckers, t):
        return frame * 0.0 + t

class Flat:
    def apply(self, frame):
        return frame.ravel()
"""


@pytest.fixture(autouse=True)
def own_models(tmp_path, monkeypatch):
    (tmp_path / "own_models.py").write_text(OWN_MODELS)
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path / "elsewhere")  # Puts sys.path back afterwards.


@pytest.mark.parametrize(
    ("spec", "mask"),
    [
        ("own_models:Bright", [0, 255]),
        ("own_models:Bright, level=250", [0, 0]),
        ("own_models:Bright,invert=true", [255, 0]),
        ("own_models:Late", [255, 255]),
        ("own_models:Typed", [255, 255]),
    ],
)
def test_a_users_model_gives_a_mask_with_or_without_time(spec, mask):
    np.testing.assert_array_equal(build_model(spec).apply(FRAME, 0.9), np.array([mask], np.uint8), strict=True)


def test_an_opencv_subtractor_works_as_it_is_and_its_shadows_are_background():
    model = build_model("cv2:createBackgroundSubtractorMOG2")
    scene = np.full((1, 2, 3), 150, np.uint8)
    for _ in range(30):
        model.apply(scene, 0.0)
    assert model.apply(np.array([[[110] * 3, [250] * 3]], np.uint8), 1.0).tolist() == [[0, 255]]


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("best", "unknown model 'best'"),
        ("ostd,rank", "as ,KEY=VALUE"),
        ("ostd,rnak=5", "no parameter 'rnak'"),
        ("ostd,rank=five", "rank"),
        ("absent.module:make", "No module named 'absent'"),
        ("own_models:Bright,colour=1", "colour"),
        ("builtins:dict", "no attribute 'apply'"),
        ("own_models:Flat", r"returned shape \(2,\)"),
    ],
)
def test_a_mistaken_model_is_explained(spec, cause):
    with pytest.raises((UserError, ModelError), match=cause):
        build_model(spec).apply(FRAME, 0.0)


def test_a_built_in_models_name_may_be_in_capitals():
    assert build_model("MOG2").name == "mog2"
