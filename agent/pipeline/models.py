"""Turns a model's description, as a user writes it, into a model."""

import inspect
import pkgutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agent.config.model_spec import parse_model
from agent.errors import UserError
from algorithms.arrays import Array, Image, Mask
from algorithms.background import Segmenter, create

_SHADOW = 127
"""OpenCV's subtractors mark shadows with this value, and a shadow is not foreground."""


def build_model(spec: str) -> Segmenter:
    """A new model from `name` or `package.module:factory`, either followed by any number of `,key=value`."""
    name, parameters = parse_model(spec)
    if ":" in name:
        return _UserModel(name, parameters)
    try:
        return create(name, **parameters)
    except TypeError as cause:
        raise UserError(f"a parameter of model '{spec}' has the wrong type: {cause}") from None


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
        self._takes_time = not inspect.isbuiltin(self._apply) and "t" in inspect.signature(self._apply).parameters

    def apply(self, frame: Image, t: float | None = None) -> Mask:
        found = np.asarray(self._apply(frame, t=t) if self._takes_time else self._apply(frame))
        if found.shape != frame.shape[:2]:
            raise UserError(
                f"model '{self._name}' returned shape {found.shape}; apply must return a mask of {frame.shape[:2]}"
            )
        foreground = found > 0.5 if found.dtype.kind == "f" else (found != 0) & (found != _SHADOW)
        return foreground.astype(np.uint8) * np.uint8(255)
