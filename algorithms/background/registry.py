"""Models by name. To add one, subclass `OnlineModel` in a new file and give it a line here."""

from algorithms.background.protocol import BackgroundModel
from algorithms.registry import Registry

_MODELS = {
    "adaptive": "adaptive:Adaptive",
    "ostd": "ostd:Ostd",
    "imtsl": "imtsl:Imtsl",
    "grasta": "grasta:Grasta",
    "mog2": "opencv:Mog2",
    "knn": "opencv:Knn",
}
MODEL_NAMES = tuple(_MODELS)
_REGISTRY = Registry("model", "algorithms.background", _MODELS)


def create(name: str = "adaptive", **parameters: object) -> BackgroundModel:
    """A new model. It takes its size, bands and type from the first frame."""
    model: BackgroundModel = _REGISTRY.load(name, parameters)(**parameters)
    return model
