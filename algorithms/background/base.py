"""What the built-in models share: checks on frames, time steps, and the envelope of a saved state."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np

from algorithms.arrays import Array, Image, Mask, as_cube
from algorithms.background.protocol import DEFAULT_FPS, State
from algorithms.errors import ModelError
from algorithms.saved_state import SavedState

MAX_BANDS = 32
MAX_PIXELS = 8192 * 4320


class OnlineModel(ABC):
    """A frame-at-a-time model. Subclasses see only checked, contiguous (H, W, bands) frames of one layout."""

    name: ClassVar[str]
    state_version: ClassVar[int] = 1

    def __init__(self) -> None:
        self._shape: tuple[int, ...] = ()
        self._dtype: np.dtype[Any] = np.dtype(np.uint8)
        self._last_time: float | None = None

    def apply(self, frame: Image, t: float | None = None) -> Mask:
        """Learn from the frame taken at `t` seconds and return its foreground, as 0 or 255."""
        frame = np.asarray(frame)
        if t is not None and not math.isfinite(t):
            raise ModelError(f"a frame's time must be a finite number of seconds, not {t}")
        if not self._shape:
            _check_layout(frame)
            self._start(as_cube(frame))
            self._shape, self._dtype = frame.shape, frame.dtype
        elif frame.shape != self._shape or frame.dtype != self._dtype:
            raise ModelError(
                f"this frame is {frame.shape} {frame.dtype}, but the model learned {self._shape} {self._dtype}; "
                "create a new model for it"
            )
        elapsed = 1 / DEFAULT_FPS if t is None or self._last_time is None else max(t - self._last_time, 0.0)
        self._last_time = t
        return self._step(as_cube(frame), elapsed)

    def start_from(self, picture: Image) -> None:
        """Forget everything, and take a picture with the shape and type of the frames for the empty scene."""
        self._shape = ()
        self.apply(picture)
        self._trust_first_frame()

    def background(self) -> Image:
        """The current estimate, with the shape and type of a frame."""
        self._require_frame()
        estimate = self._background().reshape(self._shape)
        if self._dtype.kind == "u":
            estimate = np.clip(np.rint(estimate), 0, np.iinfo(self._dtype).max)
        return estimate.astype(self._dtype)

    def state(self) -> State:
        """A copy of all that was learned. Times are left out, since a restored model gets a new clock."""
        self._require_frame()
        envelope = {"model": self.name, "version": self.state_version, "shape": self._shape, "dtype": self._dtype.name}
        return {key: np.array(value) for key, value in (envelope | self._learned()).items()}

    def restore(self, state: Mapping[str, Array]) -> None:
        """Carry on from a `state()`. After a refusal the model starts afresh with its next frame."""
        self._shape, self._last_time = (), None
        try:
            name, version = str(state["model"]), int(state["version"])
            if name != self.name:
                raise ModelError(f"it is from {name} version {version}, not {self.name} version {self.state_version}")
            blank = np.broadcast_to(np.zeros((), str(state["dtype"])), tuple(state["shape"]))
            _check_layout(blank)
            self._start(as_cube(blank))
            saved = SavedState(state if version == self.state_version else self._upgraded(state, version), "it")
            for key, array in self._learned().items():
                array[...] = saved.array(key, array.dtype, array.shape, exact=True)
        except KeyError as missing:
            raise ModelError(f"cannot restore this state: it lacks {missing}") from None
        except (TypeError, ValueError, OverflowError) as cause:
            raise ModelError(f"cannot restore this state: {cause}") from None
        self._restored()
        self._shape, self._dtype = blank.shape, blank.dtype

    def _require_frame(self) -> None:
        if not self._shape:
            raise ModelError("the model has seen no frame yet")

    @abstractmethod
    def _start(self, cube: Image) -> None:
        """Allocate for frames like this one. `_step` gets the same frame next."""

    @abstractmethod
    def _step(self, cube: Image, elapsed: float) -> Mask:
        """Segment and learn one frame, taken `elapsed` seconds after the one before."""

    @abstractmethod
    def _background(self) -> Array:
        """(H, W, bands) in the frame's units, of any numeric type."""

    @abstractmethod
    def _learned(self) -> dict[str, Array]:
        """The live arrays that make up the state. `restore` writes into them."""

    def _trust_first_frame(self) -> None:  # noqa: B027 - most models assume that anyway
        """Called by `start_from`: the only frame so far shows the empty scene, with no object in it."""

    def _upgraded(self, state: Mapping[str, Array], version: int) -> Mapping[str, Array]:  # noqa: ARG002
        """The arrays of `_learned` from a state of another version. `_start` has been called."""
        raise ModelError(f"it is from {self.name} version {version}, not {self.name} version {self.state_version}")

    def _restored(self) -> None:  # noqa: B027 - most models have nothing to rebuild
        """Rebuild whatever derives from the arrays that `restore` has just filled."""


def _check_layout(frame: Image) -> None:
    if frame.ndim not in (2, 3) or frame.size == 0:
        raise ModelError(f"a frame must be (height, width) or (height, width, bands), not {frame.shape}")
    if frame.dtype.name not in ("uint8", "uint16") and frame.dtype.kind != "f":
        raise ModelError(f"a frame must hold uint8, uint16 or floats, not {frame.dtype}")
    if frame.ndim == 3 and frame.shape[2] > MAX_BANDS:
        raise ModelError(f"a frame may have {MAX_BANDS} bands, on its last axis; this one is {frame.shape}")
    if frame.shape[0] * frame.shape[1] > MAX_PIXELS:
        raise ModelError(f"a frame may have {MAX_PIXELS} pixels; this one is {frame.shape[1]}x{frame.shape[0]}")
