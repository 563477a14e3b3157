"""A labelled sequence, whatever layout it came in, and its frames with their labels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.offline.evaluation.label_files import read_truth, read_truth_stack
from agent.sources import Frame, Source, open_source
from agent.sources.images import ImageSource
from algorithms.arrays import Mask


@dataclass(frozen=True, slots=True)
class LabelledSequence:
    name: str
    footage: tuple[Path, ...] | Path
    """Images in order, or a video."""
    numbers: Sequence[int]
    """The data set's own number of each frame. For a video, they stop at the last label."""
    truths: Mapping[int, Path]
    """The file with each scored frame's labels, by the frame's position."""
    region: Path | None = None
    """An image that is black wherever nothing is scored."""
    fps: float | None = None
    """Left out, a video's own, or 25 for images."""

    @property
    def length(self) -> int:
        """How many frames are read: up to the last one that is scored."""
        return max(self.truths) + 1

    def open(self) -> Source:
        if isinstance(self.footage, Path):
            return open_source(str(self.footage), fps=self.fps)
        return ImageSource(self.footage, self.fps)

    def read(self, source: Source, bands: Sequence[int] | None = None) -> Iterator[tuple[Frame, Mask | None]]:
        """Each frame of the opened source, with its labels if it is scored."""
        stack, count, length = None, 0, self.length
        for count, frame in enumerate(source, 1):
            path, truth = self.truths.get(frame.index), None
            if path is not None and path.suffix.lower() == ".mat":
                stack = read_truth_stack(path, frame.size) if stack is None else stack
                truth = stack[frame.index]
            elif path is not None:
                truth = read_truth(path, frame.size)
            yield self.select(frame, bands), truth
            if count == length:
                return
        raise UserError(
            f"{self.name} ends after {count} frames, before that of {self.truths[length - 1]}; "
            "check that the labels belong to it, and --first-number"
        )

    def select(self, frame: Frame, bands: Sequence[int] | None) -> Frame:
        """The frame with only these bands, or with all."""
        if bands is None:
            return frame
        cube = np.atleast_3d(frame.image)
        if max(bands) >= cube.shape[2]:
            raise UserError(f"{self.name} has no band {max(bands)}; give --bands from 0 to {cube.shape[2] - 1}")
        image = cube[..., bands[0]] if len(bands) == 1 else cube[..., list(bands)]
        return replace(frame, image=np.ascontiguousarray(image), unscaled=None)
