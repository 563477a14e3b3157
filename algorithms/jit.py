"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but "nnan" and "ninf", which would compile the checks for NaN away.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"nsz", "arcp", "contract", "afn", "reassoc"}}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where some cache directory is writable."""
    try:
        return cast(Function, numba.njit(cache=True, **_OPTIONS)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that their loops still vectorise."""
    return cast(Function, numba.njit(forceinline=True, **_OPTIONS)(function))
