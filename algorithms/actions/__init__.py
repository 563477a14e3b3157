"""Clustering of actions from skeletons, after Sobral (2017, chapter 7)."""

from algorithms.actions.clustering import METHODS, UNCLUSTERED, Clustering, cluster_actions
from algorithms.actions.representations import REPRESENTATIONS

__all__ = ["METHODS", "REPRESENTATIONS", "UNCLUSTERED", "Clustering", "cluster_actions"]
