"""Keeps what start-up leaves behind from costing memory and time for months."""

import ctypes
import gc
from collections.abc import Iterator
from contextlib import contextmanager

_M_ARENA_MAX = -8


@contextmanager
def settled_heap() -> Iterator[None]:
    """Enter once the kernels are loaded, and before threads start. numba's wheels need glibc, as this does."""
    libc = ctypes.CDLL(None)
    # Each thread would get a heap of its own, and keep its own spare frames there.
    libc.mallopt(_M_ARENA_MAX, 1)
    gc.collect()
    libc.malloc_trim(0)
    # numba leaves so many objects that a full collection would hold up a frame.
    gc.freeze()
    try:
        yield
    finally:
        gc.unfreeze()
