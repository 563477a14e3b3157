"""What every solver gives back."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from algorithms.graphical.model import Energies, Indices, PairwiseModel

CERTAIN_GAP = 1e-6
"""An energy this close to a lower bound counts as optimal (Kappes 2011, section 4.4)."""


@dataclass(frozen=True, slots=True)
class Solution:
    labels: Indices
    energy: float
    """Of `labels`. Infinite if they are forbidden; if that is certified, so are all others."""
    lower_bound: float
    """No labelling has less energy. It is -inf from a method that gives no bound."""

    @property
    def certified(self) -> bool:
        return self.energy <= self.lower_bound + CERTAIN_GAP

    @classmethod
    def of(cls, model: PairwiseModel, labels: ArrayLike, lower_bound: float = -np.inf) -> "Solution":
        """The energy comes from the model itself, and not from a solver's own sums."""
        energy = model.energy(labels)
        return cls(np.array(labels, np.int64), energy, min(float(lower_bound), energy))

    @classmethod
    def optimal(cls, model: PairwiseModel, labels: ArrayLike) -> "Solution":
        """For an exact method that ran to its end."""
        return cls.of(model, labels, np.inf)

    def improved_by(self, other: "Solution") -> "Solution":
        """The better labels and the better bound of two answers to one model."""
        best = other if other.energy < self.energy else self
        return Solution(best.labels, best.energy, min(max(self.lower_bound, other.lower_bound), best.energy))


@dataclass(frozen=True, slots=True)
class Marginals:
    """Of p(x) = exp(-J(x)) / Z."""

    nodes: Energies
    """Probabilities, laid out as the model's `unary`."""
    edges: Energies
    """Probabilities, laid out as the model's `pairwise`."""
    log_partition: float
    """ln Z, or the method's estimate of it."""
    converged: bool
