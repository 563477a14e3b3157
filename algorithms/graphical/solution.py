"""What every solver gives back."""

import math
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from algorithms.graphical.model import Energies, Indices, PairwiseModel

CERTAIN_GAP = 1e-6
"""An energy this close to a lower bound counts as optimal (Kappes 2011, section 4.4)."""
ROUNDING = 1e-14
"""Two orders of one sum differ by this share of its terms."""
_NEGLIGIBLE_ROUNDING = CERTAIN_GAP / 10


@dataclass(frozen=True, slots=True)
class Solution:
    labels: Indices
    energy: float
    """Of `labels`. Infinite if they are forbidden; if that is certified, so are all others."""
    lower_bound: float
    """No labelling has less energy. It is -inf from a method that gives no bound."""
    rounding: float = 0.0
    """What was taken off the bound because the energies are too large to be summed exactly."""

    @property
    def certified(self) -> bool:
        return self.energy <= self.lower_bound + CERTAIN_GAP

    @property
    def is_final(self) -> bool:
        """Certified, or kept from it by rounding alone, so that more work would not help."""
        return self.energy <= self.lower_bound + self.rounding + CERTAIN_GAP

    @classmethod
    def of(cls, model: PairwiseModel, labels: ArrayLike, lower_bound: float = -np.inf) -> Solution:
        return cls.each_of(model, [labels], lower_bound)[0]

    @classmethod
    def each_of(cls, model: PairwiseModel, labellings: Iterable[ArrayLike], lower_bound: float) -> list[Solution]:
        """Each energy comes from the model itself, and not from a solver's own sums."""
        negative, solutions = _negative_terms(model), []
        for labels in labellings:
            energy = model.energy(labels)
            bound = min(float(lower_bound), energy)
            rounding = ROUNDING * (abs(bound) + 2 * negative)  # No labelling below the bound has larger terms.
            rounding = rounding if _NEGLIGIBLE_ROUNDING < rounding < math.inf else 0.0
            solutions.append(cls(np.array(labels, np.int64), energy, bound - rounding, rounding))
        return solutions

    @classmethod
    def optimal(cls, model: PairwiseModel, labels: ArrayLike) -> Solution:
        """For an exact method that ran to its end."""
        return cls.of(model, labels, np.inf)

    def improved_by(self, other: Solution) -> Solution:
        """The better labels and the better bound of two answers to one model."""
        best = other if other.energy < self.energy else self
        proof = other if other.lower_bound > self.lower_bound else self
        return Solution(best.labels, best.energy, min(proof.lower_bound, best.energy), proof.rounding)


def _negative_terms(model: PairwiseModel) -> float:
    """The most that the negative terms of one labelling can take off its energy."""
    nodes = np.minimum.reduceat(model.unary, model.node_start[:-1])
    edges = np.minimum.reduceat(model.pairwise, model.edge_start[:-1])
    return -float(np.add.reduce(np.minimum(np.concatenate([nodes, edges]), 0.0))) - min(model.constant, 0)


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
