"""A batch method, as a user writes it, applied to one window of frames."""

from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from agent.config.model_spec import parse_model
from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.lowrank import SOLVER_NAMES, Decomposition, load_solver, solve
lazy from algorithms.lowrank.foreground import foreground_masks

_WARM_UP_SHAPE = (8, 16, 16, 3)
_BYTES_PER_VALUE = 25
"""The peak while a window is solved, with its frames and masks."""
_BYTES_PER_VALUE_BY_METHOD = {"spc": 40, "horpca": 80, "cp": 110}
"""The same, for the methods that keep more arrays."""


def is_batch_method(spec: str) -> bool:
    return parse_model(spec)[0] in SOLVER_NAMES


@dataclass(frozen=True, slots=True)
class Method:
    name: str
    parameters: dict[str, object]

    @classmethod
    def parse(cls, spec: str) -> Method:
        """From `name`, followed by any number of `,key=value`."""
        name, parameters = parse_model(spec)
        load_solver(name, parameters)
        return cls(name, parameters)

    def values_within(self, memory_mb: int) -> int:
        """How many values it can solve at once in so much memory."""
        return memory_mb * 1_000_000 // _BYTES_PER_VALUE_BY_METHOD.get(self.name, _BYTES_PER_VALUE)

    @property
    def saves_on_short_clips(self) -> bool:
        """CP's memory goes to its components, each the size of a frame, however few the frames are."""
        return self.name != "cp"

    def split(self, frames: Array) -> tuple[Decomposition, Array]:
        """The parts of (T, H, W[, bands]) frames, and their masks. NaN and infinity count as not observed."""
        if frames.dtype.kind != "f" or (observed := np.isfinite(frames)).all():
            parts = solve(self.name, frames, None, **self.parameters)
        else:
            parts = solve(self.name, frames, observed, **self.parameters)
            frames = np.where(observed, frames, parts.low_rank)
        return parts, foreground_masks(frames, parts)

    def warm_up(self) -> None:
        """Load the kernels, so that a timing leaves that out."""
        with suppress(ModelError):  # A rank that suits the footage may be too high for these few frames.
            self.split(np.random.default_rng(0).integers(256, size=_WARM_UP_SHAPE, dtype=np.uint8))
