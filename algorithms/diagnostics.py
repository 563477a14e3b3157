"""What a background model tells the tracker about a frame."""

from dataclasses import dataclass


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
