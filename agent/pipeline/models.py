"""Builds a model from its description, and gives every model the one interface that a pipeline uses."""

import inspect
import pkgutil
import sys
from annotationlib import Format
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

import numpy as np

from agent.config import DetectionSettings
from agent.config.detection import MODEL_SETTINGS
from agent.config.model_spec import is_users_model, parse_model
from agent.errors import UserError
from algorithms.arrays import Array, Image, Mask
from algorithms.background import Diagnostics, ModelError, Segmenter, State, create

_SHADOW = 127
"""OpenCV's subtractors mark shadows with this value, and a shadow is not foreground."""


def build_model(spec: str) -> Segmenter:
    """A new model from `name` or `package.module:factory`, either followed by any number of `,key=value`."""
    name, parameters = parse_model(spec)
    if is_users_model(spec):
        return _UserModel(name, parameters)
    try:
        return create(name, **parameters)
    except TypeError as cause:
        raise UserError(f"a parameter of model '{spec}' has the wrong type: {cause}") from None


class ModelAdapter:
    """A model needs only `apply`. This is the one place that asks what else it can do, and fills in the rest."""

    def __init__(self, model: Segmenter) -> None:
        self._model = model
        self._start_from: Callable[[Image], None] | None = getattr(model, "start_from", None)
        self._state: Callable[[], State] = getattr(model, "state", dict)
        self._restore: Callable[[Mapping[str, Array]], None] | None = getattr(model, "restore", None)
        self._protect: Callable[[Mask | None], None] | None = getattr(model, "protect", None)
        self._is_stale = self._is_protecting = False
        self._setting_names = [name for name in MODEL_SETTINGS if hasattr(model, name)]

    @property
    def settings(self) -> dict[str, object]:
        """Those of the detection settings that the model has, with its values."""
        return {name: getattr(self._model, name) for name in self._setting_names}

    def segment(self, image: Image, t: float) -> tuple[Mask, Diagnostics | None]:
        if self._is_stale:
            self.start_from(image)
        mask = self._model.apply(image, t)
        diagnostics = getattr(self._model, "diagnostics", None)
        return mask, diagnostics if isinstance(diagnostics, Diagnostics) else None

    def protect(self, mask: Mask, boxes: Sequence[tuple[int, int, int, int]]) -> None:
        """Keep the foreground within these corners out of the model's learning until the next call, if it can."""
        if self._protect is not None and (boxes or self._is_protecting):
            region = np.zeros_like(mask)
            for left, top, right, bottom in boxes:
                region[top:bottom, left:right] = mask[top:bottom, left:right]
            self._protect(region if boxes else None)
            self._is_protecting = bool(boxes)

    def configure(self, settings: DetectionSettings) -> None:
        for name in self._setting_names:
            setattr(self._model, name, getattr(settings, name))

    def require_start_from(self, spec: str) -> None:
        if self._start_from is None:
            raise UserError(f"model '{spec}' has no start_from method, so it takes no background")

    def start_from(self, picture: Image) -> None:
        if self._start_from is not None:
            self._start_from(picture)
        self._is_stale = False

    def relearn(self) -> None:
        """Start from the next frame, if the model can."""
        self._is_stale = self._start_from is not None

    def state(self) -> State:
        if self._is_stale:
            raise ModelError("the model has seen no frame since it was told to relearn")
        return self._state()

    def restore(self, state: Mapping[str, Array]) -> None:
        if self._restore is not None:
            self._restore(state)
            self._is_stale = False


class _UserModel:
    """Gives a user's model the calling convention and the masks of a built-in one."""

    def __init__(self, name: str, parameters: dict[str, object]) -> None:
        self._name = name
        # A console script, unlike `python -m`, does not look in the working directory. Last, so it shadows nothing.
        if (here := str(Path.cwd())) not in sys.path:
            sys.path.append(here)
        try:
            self._apply: Callable[..., Array] = pkgutil.resolve_name(name)(**parameters).apply
        except (ImportError, AttributeError, TypeError, ValueError) as cause:
            raise UserError(
                f"cannot create model '{name}': {cause}. "
                "Name an importable package.module:factory whose result has an apply(frame) method"
            ) from None
        # By name only: the second argument of OpenCV's `apply` is an output array.
        self._takes_time = not inspect.isbuiltin(self._apply) and "t" in declared_parameters(self._apply)

    def apply(self, frame: Image, t: float | None = None) -> Mask:
        found = np.asarray(self._apply(frame, t=t) if self._takes_time else self._apply(frame))
        if found.shape != frame.shape[:2]:
            raise UserError(
                f"model '{self._name}' returned shape {found.shape}; apply must return a mask of {frame.shape[:2]}"
            )
        foreground = found > 0.5 if found.dtype.kind == "f" else (found != 0) & (found != _SHADOW)
        return foreground.astype(np.uint8) * np.uint8(255)


def declared_parameters(function: Callable[..., object]) -> Mapping[str, inspect.Parameter]:
    """A user's annotations may name what is imported only for a type checker, so they are not evaluated."""
    return inspect.signature(function, annotation_format=Format.STRING).parameters
