"""The clips of the false-alarm benchmark: empty footage, a disturbance, and perhaps a walker."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.sources.images import read_image
from agent.sources.listing import images_in, number_of
from algorithms.arrays import Image
from algorithms.synthetic import Scene, add_walker
from algorithms.synthetic.disturbances import disturb
from algorithms.synthetic.footage import Footage, Shot

LEAD_IN, LENGTH = 8.0, 28.0
"""Seconds. The longest disturbance and the slowest walker are over well before the end."""
UNDISTURBED = "none"
WITH_THE_LAMP = "lamp_on_arrival"
_WALKER_LAG = 2.0  # By then a disturbance that fades in is at work.
_STRETCH_FPS = 25


@dataclass(frozen=True)
class Stretch:
    """Consecutive images with nothing in them."""

    name: str
    files: tuple[Path, ...]

    @classmethod
    def parse(cls, text: str) -> Stretch:
        if not (match := re.fullmatch(r"(.+):([0-9]+)-([0-9]+)", text)):
            raise UserError(f"cannot read the stretch {text!r}; write it like office/input:1-500")
        folder, numbers = Path(match[1]), range(int(match[2]), int(match[3]) + 1)
        files = tuple(path for path in images_in(folder) if (number_of(path) or 0) in numbers)
        if len(files) != len(numbers) or len(files) < 2:
            raise UserError(f"{folder} has {len(files)} images numbered {match[2]} to {match[3]}; correct the range")
        return cls(folder.resolve().parent.name if folder.name in ("input", "in") else folder.name, files)

    def frames(self, fps: int) -> Iterator[Shot]:
        """Back and forth, so that there is no cut."""
        images = _decode(self.files)
        nobody, last = np.zeros(images[0].shape[:2], np.uint8), len(images) - 1
        for index in range(round(LENGTH * fps)):
            yield index / fps, images[last - abs(index * _STRETCH_FPS // fps % (2 * last) - last)], nobody


@lru_cache(maxsize=1)
def _decode(files: tuple[Path, ...]) -> list[Image]:
    return [read_image(path) for path in files]


@dataclass(frozen=True)
class Case:
    stretch: Stretch | None
    """None is a generated scene."""
    fps: int
    disturbance: str
    strength: float
    seed: int
    walker: float
    """Their share of the picture, or 0 for nobody."""

    @property
    def footage(self) -> str:
        return self.stretch.name if self.stretch else "generated"

    def shots(self) -> Footage:
        shots = self.stretch.frames(self.fps) if self.stretch else Scene(self.seed, fps=self.fps).frames(LENGTH)
        name, lag = ("lamp_on", 0) if self.disturbance == WITH_THE_LAMP else (self.disturbance, _WALKER_LAG)
        if self.walker:
            shots = add_walker(shots, self.walker, self.seed, LEAD_IN + lag)
        return shots if name == UNDISTURBED else disturb(shots, name, self.strength, self.seed, LEAD_IN)


@dataclass
class Sighting:
    """When the truth first shows any of the walker, and when it first shows them clear of both sides."""

    first_pixel: float | None = None
    whole: float | None = None

    def watch(self, shots: Footage) -> Iterator[tuple[float, Image]]:
        for t, image, truth in shots:
            if self.whole is None and truth.any():
                self.first_pixel = t if self.first_pixel is None else self.first_pixel
                self.whole = None if truth[:, [0, -1]].any() else t
            yield t, image
