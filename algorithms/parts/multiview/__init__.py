"""One object's parts in several calibrated views at once (Kappes 2011, chapter 3)."""

from algorithms.parts.multiview.cameras import Rig
from algorithms.parts.multiview.detector import MultiViewDetector
from algorithms.parts.multiview.joint import MultiViewPose

__all__ = ["MultiViewDetector", "MultiViewPose", "Rig"]
