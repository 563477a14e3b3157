"""A frame, and the interface of every source of frames."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Self

import cv2

from agent.errors import UserError
from algorithms.arrays import Image
from algorithms.background.base import MAX_PIXELS

MIN_FPS, MAX_FPS = 0.0001, 10_000
DEFAULT_CAPTURE_SIZE = (640, 480)

type Size = tuple[int, int]
"""(width, height) in pixels."""

type WorkingSize = Callable[[int, int], Size]
"""From a source's width and height to the size at which its frames are wanted."""


@dataclass(frozen=True, slots=True)
class Frame:
    """One picture and its place in the source."""

    image: Image
    """(H, W) or (H, W, bands), three bands being BGR. Smaller than `size` if the decoder scaled it."""
    t: float
    """Seconds since the source's first frame. Never decreases."""
    index: int
    """Counts from 0."""
    size: Size
    """The source's own width and height, upright."""
    unscaled: Callable[[], Image] | None = field(default=None, repr=False, compare=False)
    """Makes the full picture, where `image` is not it."""
    stamp: float | None = None
    """A live stream's own time for it, in seconds from any origin."""
    is_predicted: bool = False
    """Whether a live stream coded it as changes to other pictures."""

    def full_image(self) -> Image:
        """The picture at `size`. It is converted only now, since most frames are never shown. Any thread may ask."""
        return self.image if self.unscaled is None else self.unscaled()

    def without_full_image(self) -> Frame:
        """To save memory: `full_image` then enlarges `image`."""
        if self.unscaled is None:
            return self
        # Without interpolation, which would smear what is private past the edge of its region.
        return replace(self, unscaled=partial(cv2.resize, self.image, self.size, interpolation=cv2.INTER_NEAREST))


class Source(ABC):
    """Frames in order, to be iterated once. Whatever is wrong with the input is raised as a `UserError`."""

    fps: float
    """The nominal rate. A frame's own `t` is what counts."""
    length: int | None = None
    """How many frames to expect, if that is known in advance."""
    files: tuple[Path, ...] = ()
    """What it reads, so that no output overwrites it."""

    @abstractmethod
    def __iter__(self) -> Iterator[Frame]: ...

    def close(self) -> None:  # noqa: B027 - not every source holds something open
        """Release the file or device."""

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def check_size(name: Path | str, width: int, height: int) -> None:
    """Refuse a picture that is past the limit."""
    if width * height > MAX_PIXELS:
        raise UserError(f"{name} is {width}x{height}, over the limit of {MAX_PIXELS:,} pixels; scale it down")


def check_rate(fps: float | None) -> None:
    """Refuse a stated frame rate that no camera has."""
    if fps is not None and not MIN_FPS <= fps <= MAX_FPS:
        raise UserError(f"the frame rate must be between {MIN_FPS} and {MAX_FPS} frames a second, not {fps:g}")
