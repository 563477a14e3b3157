"""Runs a batch method over a recording, window by window. `decompose` and `evaluate` both drive this."""

import itertools
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from time import perf_counter, thread_time

import numpy as np

from agent.errors import UserError
from agent.offline.batch.methods import Method
from agent.offline.batch.spool import Spool
from agent.offline.batch.windows import DEFAULT_MEMORY_MB, WindowPlan
from agent.pipeline.scaling import shrink
from agent.sources import Frame
from algorithms.arrays import Array, Image, Mask


@dataclass(frozen=True, slots=True)
class FrameParts:
    """One frame and its parts, all at the size at which it was solved."""

    frame: Frame
    low_rank: Image
    """In the frame's own type, as is `sparse`."""
    sparse: Image
    """The outliers' magnitude."""
    mask: Mask


class Decomposer:
    """Frames in, their parts out, in order. Neither memory nor disk grows with the recording. To be run once.

    Frames wait in the folder `scratch`, or in the system's temporary one.
    """

    def __init__(
        self,
        method: Method,
        frames: Iterable[Frame],
        length: int | None,
        memory_mb: int = DEFAULT_MEMORY_MB,
        scratch: Path | None = None,
    ) -> None:
        rest = iter(frames)
        first = next(rest)
        self.source_size = first.size
        length = length if method.saves_on_short_clips else None
        self.plan = WindowPlan.for_frames_like(first, length, method.values_within(memory_mb))
        self.windows = self.unconverged = self.solved_frames = 0
        self.seconds = self.cpu_seconds = 0.0
        """Spent in the method, over the solved frames."""
        self._method, self._frames, self._scratch = method, itertools.chain([first], rest), scratch
        self._failure: UserError | None = None

    def run[Kept](
        self, keep: Callable[[FrameParts], Kept], on_solved: Callable[[int], None] = lambda _: None
    ) -> Generator[Kept]:
        """What `keep` takes from each frame's parts. `on_solved` gets the number of frames in each window.

        If the recording breaks off, the frames that it has come first, then the error.
        """
        for stretch in self.plan.stretches(self._readable_frames()):
            with closing(Spool[Kept](self._scratch)) as results:
                with closing(Spool[Frame](self._scratch)) as frames:
                    for number, frame in enumerate(stretch):
                        frames[number] = frame
                    for window in self.plan.windows(len(frames)):
                        for number, parts in zip(window, self._solve([frames[at] for at in window]), strict=True):
                            results[number] = keep(parts)
                        on_solved(len(window))
                yield from (results[number] for number in range(len(results)))
        if self._failure is not None:
            raise self._failure

    def _readable_frames(self) -> Iterator[Frame]:
        try:
            for frame in self._frames:
                yield Frame(shrink(frame.image, self.plan.size), frame.t, frame.index, frame.size)
        except UserError as cause:
            self._failure = cause

    def _solve(self, window: list[Frame]) -> Iterator[FrameParts]:
        """Gives copies, so that one window's arrays are freed before the next is solved."""
        images = np.stack([frame.image for frame in window])
        cpu_started, started = thread_time(), perf_counter()
        parts, masks = self._method.split(images)
        self.seconds += perf_counter() - started
        self.cpu_seconds += thread_time() - cpu_started
        self.solved_frames += len(window)
        self.windows += 1
        self.unconverged += not parts.converged
        for frame, low_rank, sparse, mask in zip(window, parts.low_rank, parts.sparse, masks, strict=True):
            yield FrameParts(frame, _in_type_of(images, low_rank), _in_type_of(images, np.abs(sparse)), mask.copy())


def _in_type_of(image: Image, values: Array) -> Image:
    if image.dtype.kind != "f":
        values = np.rint(values).clip(0, np.iinfo(image.dtype).max)
    return values.astype(image.dtype)
