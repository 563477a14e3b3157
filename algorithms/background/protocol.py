"""What a background model promises, in three levels."""

from collections.abc import Mapping
from typing import Protocol, runtime_checkable

from algorithms.arrays import Array, Image, Mask
from algorithms.diagnostics import Diagnostics

__all__ = ["DEFAULT_FPS", "BackgroundModel", "Diagnostics", "GuidedModel", "Segmenter", "State"]

DEFAULT_FPS = 25.0
"""The rate assumed for frames that come without a time."""

type State = dict[str, Array]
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


@runtime_checkable
class GuidedModel(BackgroundModel, Protocol):
    """A model that reports diagnostics for each frame, and can exclude a region from its update."""

    @property
    def diagnostics(self) -> Diagnostics: ...

    def protect(self, region: Mask | None) -> None:
        """Keep the non-zero pixels out of learning, until the next call."""
