"""Minima, soft minima -ln Σ exp(-·) and probabilities of energies that may be huge or infinite."""

import numpy as np

from algorithms.graphical.model import Energies
from algorithms.jit import inline

_FLUSHED = 300.0
"""exp(-energy) counts as 0 beyond this, so that a product of two is never a slow, subnormal number."""
_NEGLIGIBLE = 50.0
"""A term this far above the minimum does not change a soft minimum."""


@inline
def minimum(energies: Energies) -> float:
    least = np.inf
    for x in range(len(energies)):
        least = min(least, energies[x])
    return least


@inline
def soft_minimum(energies: Energies) -> float:
    least, total = minimum(energies), 0.0
    for x in range(len(energies)):
        if energies[x] - least < _NEGLIGIBLE:
            total += np.exp(least - energies[x])
    return least if total == 1 else float(least - np.log(total))


@inline
def weigh(energies: Energies, weights: Energies, scale: float) -> float:
    """weights = exp(least - scale × energies). Gives that least."""
    least = minimum(energies)
    for x in range(len(energies)):
        excess = scale * (energies[x] - least)
        weights[x] = np.exp(-excess) if excess < _FLUSHED else 0.0
    return scale * least


@inline
def normalise(energies: Energies, probabilities: Energies) -> float:
    """Gives the soft minimum."""
    least, total = weigh(energies, probabilities, 1.0), 0.0
    for x in range(len(energies)):
        total += probabilities[x]
    for x in range(len(energies)):
        probabilities[x] /= total
    return float(least - np.log(total))
