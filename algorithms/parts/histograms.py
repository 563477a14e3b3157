"""Smoothed histograms of any dimension, as logarithms."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from algorithms.arrays import Array, Floats

_FLOOR = 0.01
"""This share of the mass is spread evenly, so that nothing unseen is impossible."""


class Axis(NamedTuple):
    """Equal bins from 0 to `end`. Values beyond it wrap round on a circular axis, and otherwise join the last bin."""

    end: float
    bins: int
    blur: float
    """The standard deviation of the smoothing, in bins."""
    is_circular: bool = False

    def bin_of(self, values: Array) -> Array:
        index = np.floor(values * (self.bins / self.end)).astype(np.intp)
        return index % self.bins if self.is_circular else np.clip(index, 0, self.bins - 1)

    def smoothing(self) -> Array:
        """(bins, bins): row i is where the mass of bin i goes."""
        apart = np.abs(np.subtract.outer(np.arange(self.bins), np.arange(self.bins)))
        spread = np.exp(-0.5 * ((np.minimum(apart, self.bins - apart) if self.is_circular else apart) / self.blur) ** 2)
        return np.asarray(spread / spread.sum(axis=1, keepdims=True))


def log_histogram(axes: Sequence[Axis], samples: Sequence[Array]) -> Floats:
    """ln of each bin's probability, from one array of values for each axis. With no samples it is uniform."""
    counts: Array = np.zeros([axis.bins for axis in axes])
    np.add.at(counts, tuple(axis.bin_of(values) for axis, values in zip(axes, samples, strict=True)), 1)
    for axis in axes:  # Each turn moves the first axis to the end.
        counts = np.tensordot(counts, axis.smoothing(), (0, 0))
    counts += _FLOOR * max(counts.sum(), 1) / counts.size
    return np.asarray(np.log(counts / counts.sum()), np.float32)
