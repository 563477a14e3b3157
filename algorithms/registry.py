"""Models and solvers by name. Each is imported on demand, so that listing the names does not load numba."""

import inspect
import pkgutil
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from typing import Any

from algorithms.errors import ModelError


@dataclass(frozen=True, slots=True)
class Registry:
    kind: str
    """What the errors call an entry, such as "model"."""
    package: str
    paths: Mapping[str, str]
    """By name, the `module:attribute` within the package."""

    def load(self, name: str, parameters: Collection[str] = ()) -> Any:  # noqa: ANN401 - each has its own signature
        """The class or function. Refuses an unknown name, and what is not one of its optional parameters."""
        if name not in self.paths:
            raise ModelError(f"unknown {self.kind} '{name}'; choose from {', '.join(self.paths)}")
        found = pkgutil.resolve_name(f"{self.package}.{self.paths[name]}")
        if parameters:  # Reading a signature takes as long as solving a small model.
            known = [key for key, own in inspect.signature(found).parameters.items() if own.default is not own.empty]
            if unknown := sorted(set(parameters) - set(known)):
                raise ModelError(f"{name} has no parameter '{unknown[0]}'; it takes {', '.join(known) or 'none'}")
        return found
