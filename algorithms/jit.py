"""The one way that kernels are compiled."""

import importlib
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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


@contextmanager
def while_compiling(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` as each function's compilation starts and ends, in any thread. Loading from the cache is silent."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _event: object) -> None:
            notify()

        on_end = on_start

    with event.install_listener("numba:compile", Listener()):
        yield


def leave_lapack_unloaded() -> None:
    """Call before the first kernel runs, while there is one thread.

    Where SciPy is installed, numba loads all of its linear algebra just to see whether it is there. Only the speed
    of a compiled `np.convolve` depends on the answer, and whoever needs SciPy later can still import it.
    """
    if "scipy.linalg" in sys.modules:
        return
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    try:
        importlib.import_module("numba.np.arraymath")
    finally:
        del sys.modules["scipy.linalg"]


def _compile(function: Function, **options: object) -> Function:
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:
        return cast(Function, numba.njit(**options)(function))
