"""Models by name. Each is imported on demand, so that listing the names does not load numba."""

import pkgutil

from algorithms.background.protocol import BackgroundModel
from algorithms.errors import ModelError
from algorithms.parameters import require_known

_MODELS = {
    "adaptive": "algorithms.background.adaptive:Adaptive",
    "ostd": "algorithms.background.ostd:Ostd",
    "imtsl": "algorithms.background.imtsl:Imtsl",
    "grasta": "algorithms.background.grasta:Grasta",
    "mog2": "algorithms.background.opencv:Mog2",
    "knn": "algorithms.background.opencv:Knn",
}
MODEL_NAMES = tuple(_MODELS)


def create(name: str = "adaptive", **parameters: object) -> BackgroundModel:
    """A new model. It takes its size, bands and type from the first frame."""
    if name not in _MODELS:
        raise ModelError(f"unknown model '{name}'; choose from {', '.join(MODEL_NAMES)}")
    factory = pkgutil.resolve_name(_MODELS[name])
    require_known(name, factory, parameters)
    model: BackgroundModel = factory(**parameters)
    return model
