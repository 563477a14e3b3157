"""The default model. docs/adaptive.md has its equations and the worth of each part."""

from algorithms.background.adaptive.model import Adaptive

__all__ = ["Adaptive"]
