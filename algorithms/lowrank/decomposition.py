"""What every solver gives back."""

from dataclasses import dataclass

from algorithms.arrays import Array


@dataclass(frozen=True, slots=True)
class Decomposition:
    """data ≈ low_rank + sparse. What is left over is dense noise, for the methods that model it."""

    low_rank: Array
    """Shaped like the data, with the unobserved entries filled in."""
    sparse: Array
    """The outliers. For a method that models none, the residual on the observed entries."""
    converged: bool
    """The method's own stopping test was met within its limit of iterations."""
    iterations: int
