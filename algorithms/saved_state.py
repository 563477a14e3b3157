"""Checks on arrays that were saved earlier. Kernels check no bounds, so nothing unchecked may reach them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from algorithms.arrays import Array
from algorithms.errors import ModelError


@dataclass(frozen=True, slots=True)
class SavedState:
    """Named arrays from a file. Whatever does not fit raises a `ModelError` that names the array."""

    arrays: Mapping[str, Array]
    subject: str
    """What the errors call it, such as "the tracker's state"."""

    def array(self, name: str, dtype: DTypeLike, shape: tuple[int | None, ...], *, exact: bool = False) -> Array:
        """A finite copy. None stands for any length. Unless `exact`, a type of the same kind is converted."""
        if name not in self.arrays:
            raise ModelError(f"{self.subject} is damaged: it lacks '{name}'")
        saved = np.asarray(self.arrays[name])
        wanted: np.dtype[Any] = np.dtype(dtype)
        self.require(saved.dtype == wanted if exact else saved.dtype.kind == wanted.kind, name)
        self.require(saved.ndim == len(shape), name)
        self.require(all(length in (None, side) for length, side in zip(shape, saved.shape, strict=True)), name)
        self.require(wanted.kind != "f" or (np.abs(saved) <= np.finfo(wanted).max).all(), name)
        return np.array(saved, wanted, order="C")

    def like(self, own: Mapping[str, Array]) -> dict[str, Array]:
        """An `array` for each of `own`, with its name, type and shape."""
        return {name: self.array(name, array.dtype, array.shape) for name, array in own.items()}

    def require_version(self, expected: int, name: str = "version", advice: str = "") -> None:
        if (version := int(self.array(name, np.int64, ()))) != expected:
            raise ModelError(f"{self.subject} has {name} {version}, and this version reads {expected}{advice}")

    def require(self, is_sound: bool | np.bool_, name: str) -> None:
        if not is_sound:
            raise ModelError(f"{self.subject} is damaged: '{name}' has the wrong type, shape or values")
