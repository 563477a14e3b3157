"""The one way that kernels are compiled."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable[..., Any])

# Every fast-math licence but "nnan" and "ninf", which would compile the checks for NaN away.
_KEEP_NAN = {"nsz", "arcp", "contract", "afn", "reassoc"}


def kernel(function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where some cache directory is writable."""
    return _compile(function, fastmath=_KEEP_NAN)


def finite_kernel(function: Function) -> Function:
    """A `kernel` that never meets NaN or infinity, so that `min` and `max` are one instruction each."""
    return _compile(function, fastmath=True)


def inline(function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that their loops still vectorise.

    numba's cache notices changes to a kernel's own file only, so keep a helper in the file of its callers.
    """
    return cast(Function, numba.njit(forceinline=True, fastmath=_KEEP_NAN, error_model="numpy")(function))


def _compile(function: Function, **options: object) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))
