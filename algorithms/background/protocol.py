"""What a background model promises, in two levels."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol, TypeAlias, runtime_checkable

from algorithms.arrays import Array, Image, Mask

DEFAULT_FPS = 25.0
"""The rate assumed for frames that come without a time."""

State: TypeAlias = dict[str, Array]
"""Plain numeric or string arrays, so that `numpy.savez` stores them without pickle."""


@runtime_checkable
class Segmenter(Protocol):
    """The least that the pipeline needs. A user's own model may leave out `t`."""

    def apply(self, frame: Image, t: float | None = None) -> Mask:
        """Learn from the frame taken at `t` seconds and return its foreground, in a new array."""


@runtime_checkable
class BackgroundModel(Segmenter, Protocol):
    """Every built-in model."""

    def start_from(self, picture: Image) -> None:
        """Forget everything, and take a picture with the shape and type of the frames for the empty scene."""

    def background(self) -> Image:
        """The current estimate, with the shape and type of a frame."""

    def state(self) -> State:
        """A copy of all that was learned, with the model's name and format version."""

    def restore(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state()` of the same kind of model."""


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
