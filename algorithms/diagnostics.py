"""What a background model tells the tracker about a frame."""

from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Floats


class Evidence(NamedTuple):
    """What a mask rests on: (rows, columns) planes of cells with a margin of one, valid until the next frame."""

    cell: int
    """Pixels along a cell's side."""
    shift: tuple[int, int]
    """Of the frame from the planes, in pixels."""
    confidence: NDArray[np.uint8]
    """The probability of an object, out of 255."""
    luma: Floats
    """Of the frame, in levels of which white has about 255."""
    recent: Floats
    """Its mean over the last few updates."""
    expected: Floats
    """That of the empty scene."""
    noise: Floats


NO_EVIDENCE = Evidence(1, (0, 0), np.zeros((0, 0), np.uint8), *np.zeros((4, 0, 0), np.float32))
"""Stands for None in kernels, which would otherwise be compiled twice."""


@dataclass(frozen=True, slots=True)
class Diagnostics:
    """What the model noticed about the last frame, besides its foreground."""

    gain: float = 1.0
    """Brightness of the frame over that of the learned scene."""
    shift: tuple[float, float] = (0.0, 0.0)
    """How far the view is from the learned one, as (x, y) pixels."""
    relearning: bool = False
    """The whole scene changed, and the model started again from this frame."""
    unusable: bool = False
    """The frame was blank or broken, and nothing was learned from it."""
    relit: float = 0.0
    """The mean correction for light over the picture, as a share of its brightness. Local changes count too."""
    beams: bool = False
    """It is dark, and the mask has the beams of lights in it, which may be all that shows of someone."""
    evidence: Evidence | None = field(default=None, compare=False, repr=False)
