"""Scores of results against ground truth."""

from algorithms.metrics.masks import Confusion

__all__ = ["Confusion"]
