"""Clusters against true classes, under the one-to-one matching that agrees most (Sobral 2017, equation 7.2)."""

from typing import NamedTuple

import numpy as np
from scipy.optimize import linear_sum_assignment

from algorithms.arrays import Array


class ClusterScore(NamedTuple):
    """How well clusters match classes."""

    accuracy: float
    classes: Array
    """The true labels, sorted: one for each row."""
    clusters: Array
    """One for each column: the matched ones in their classes' order, and then the others."""
    confusion: Array
    """How many of each class fell in each cluster."""


def score_clusters(truth: Array, labels: Array) -> ClusterScore:
    """Classes may be numbers or text. A negative label is no cluster, so it is always wrong."""
    classes, rows = np.unique(truth, return_inverse=True)
    clusters, columns = np.unique(labels, return_inverse=True)
    counts = np.zeros((len(classes), len(clusters)), int)
    np.add.at(counts, (rows, columns), 1)
    real = np.flatnonzero(clusters >= 0)
    matched_rows, matched = linear_sum_assignment(counts[:, real], maximize=True)
    order = np.concatenate([real[matched], np.setdiff1d(np.arange(len(clusters)), real[matched])])
    accuracy = float(counts[matched_rows, real[matched]].sum() / len(truth))
    return ClusterScore(accuracy, classes, clusters[order], counts[:, order])
