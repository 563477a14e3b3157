"""Frame-at-a-time background models behind one protocol."""

from algorithms.background.protocol import BackgroundModel, Diagnostics, GuidedModel, Segmenter, State
from algorithms.background.registry import MODEL_NAMES, create
from algorithms.errors import ModelError

__all__ = ["MODEL_NAMES", "BackgroundModel", "Diagnostics", "GuidedModel", "ModelError", "Segmenter", "State", "create"]
