"""Where an object's parts are: as labelled, and as found."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Image

Points = NDArray[np.float64]
"""(parts, 2) as x and y in pixels, or (parts, 3) in space. A part that is hidden or missing is NaN."""


@dataclass(frozen=True, slots=True)
class Example:
    """A picture with one labelled object."""

    image: Image
    points: Points
    zoom: float = 1.0
    """Its pixels for each pixel of the pictures that will be searched, if it was scaled apart from them."""


@dataclass(frozen=True, slots=True)
class Pose:
    points: Points
    confidences: NDArray[np.float64]
    """(parts,): the calibrated probability that each part is right, and 0 for a missing one."""
    energy: float
    """Of the graphical model. Lower is better, and it ranks poses that come from the same detector."""
    certified: bool
    """No other choice among the candidates has less energy."""

    @property
    def score(self) -> float:
        """From 0 to 1: the mean confidence."""
        return float(self.confidences.mean())
