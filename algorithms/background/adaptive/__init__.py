"""The default model. docs/algorithms/adaptive.md has its equations."""

from algorithms.background.adaptive.model import Adaptive

__all__ = ["Adaptive"]
