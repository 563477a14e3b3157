"""Frames as bare samples: row by row, the bands of each pixel together, little-endian."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.sources.frame import Frame, Size, Source, check_rate, check_size
from algorithms.arrays import Array, Image
from algorithms.background.base import MAX_BANDS
from algorithms.background.protocol import DEFAULT_FPS

_NUMBER = "([1-9][0-9]{0,5})"
_SPEC = re.compile(rf"raw:{_NUMBER}x{_NUMBER}(?:x{_NUMBER})?:(uint8|uint16|float32):(.+)", re.IGNORECASE)


@dataclass(frozen=True)
class RawLayout:
    size: Size
    bands: int
    sample: str

    @property
    def length(self) -> int:
        return self.size[0] * self.size[1] * self.bands * np.dtype(self.sample).itemsize

    def image(self, block: Array) -> Image:
        shape = self.size[::-1] if self.bands == 1 else (*self.size[::-1], self.bands)
        return block.view(self.sample).reshape(shape)


def parse_raw(spec: str) -> tuple[RawLayout, Path | None]:
    """The layout and the path, which is None for standard input."""
    if (parts := _SPEC.fullmatch(spec)) is None:
        raise UserError(
            "a raw source is raw:WIDTHxHEIGHTxBANDS:TYPE:PATH, with the type uint8, uint16 or float32, "
            "as in raw:640x512x1:uint16:/run/thermal"
        )
    layout = RawLayout((int(parts[1]), int(parts[2])), int(parts[3] or 1), parts[4].lower())
    check_size("the raw frame", *layout.size)
    if layout.bands > MAX_BANDS:
        raise UserError(f"the raw frame has {layout.bands} bands, over the limit of {MAX_BANDS}")
    return layout, None if parts[5] == "-" else Path(parts[5]).expanduser()


class RawFile(Source):
    """What was saved from a raw pipe."""

    def __init__(self, layout: RawLayout, path: Path, fps: float | None) -> None:
        check_rate(fps)
        self._layout, self.files, self.fps = layout, (path,), fps or DEFAULT_FPS
        self.length, spare = divmod(path.stat().st_size, layout.length)
        if spare or not self.length:
            raise UserError(
                f"{path} is not a whole number of {layout.length:,}-byte frames; check size, bands and type"
            )

    def __iter__(self) -> Iterator[Frame]:
        with self.files[0].open("rb") as file:
            for index in range(self.length or 0):
                image = self._layout.image(np.fromfile(file, np.uint8, self._layout.length))
                yield Frame(image, index / self.fps, index, self._layout.size)
