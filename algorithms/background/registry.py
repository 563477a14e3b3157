"""Models by name. Each is imported on demand, so that listing the names does not load numba."""

import inspect
import pkgutil

from algorithms.background.protocol import BackgroundModel, ModelError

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
    known = inspect.signature(factory).parameters
    if unknown := sorted(parameters.keys() - known.keys()):
        raise ModelError(f"{name} has no parameter '{unknown[0]}'; it takes {', '.join(known)}")
    model: BackgroundModel = factory(**parameters)
    return model
