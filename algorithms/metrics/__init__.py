"""Scores of results against ground truth."""

from algorithms.metrics.events import EventScore, Interval
from algorithms.metrics.masks import Confusion

__all__ = ["Confusion", "EventScore", "Interval"]
