"""Part-based detection and pose (Kappes 2011, chapter 3)."""

from algorithms.parts.detector import PartDetector
from algorithms.parts.pose import Example, Points, Pose
from algorithms.parts.training import train

__all__ = ["Example", "PartDetector", "Points", "Pose", "train"]
