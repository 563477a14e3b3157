"""The one way that kernels are compiled.

Write no `:=` in a kernel: numba 0.68 fails to type some of the bytecode that Python 3.15 makes of it.
"""

import hashlib
import importlib
import os
import pickle
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import CodeType, FunctionType, ModuleType
from typing import Any, cast

import numba
import numpy as np
from numba.core import event, serialize
from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

# Every fast-math licence but "nnan" and "ninf", which would compile the checks for NaN away.
_KEEP_NAN = {"nsz", "arcp", "contract", "afn", "reassoc"}
_LAPACK_SEEKER = "numba.np.arraymath"


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, release the GIL, and cache on disk where some cache directory is writable."""
    return _compile(function, fastmath=_KEEP_NAN)


def finite_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A `kernel` that never meets NaN or infinity, so that `min` and `max` are one instruction each."""
    return _compile(function, fastmath=True)


def inline[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a helper into the kernels that call it, so that their loops still vectorise."""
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


@contextmanager
def loading_time() -> Iterator[Callable[[], float]]:
    """Gives a function that says how many seconds have gone into compiling kernels and loading them from the cache."""
    timer = event.TimingListener()
    with event.install_listener("numba:compiler_lock", timer):
        yield lambda: timer.duration if timer.done else 0.0


def _compile[Function: Callable[..., Any]](function: Function, **options: object) -> Function:
    compiled = numba.njit(nogil=True, error_model="numpy", **options)(function)
    with suppress(RuntimeError):  # No cache directory is writable.
        compiled._cache = _KernelCache(function)  # What `cache=True` does, with another class.
    return cast(Function, compiled)


class _KernelCache(FunctionCache):  # type: ignore[misc]
    """numba's cache, made safe across upgrades and power cuts, and light to load from."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self._cache_file = _CheckedFiles(Path(self.cache_path, self._impl.filename_base))

    def save_overload(self, sig: object, data: object) -> None:
        with suppress(OSError):  # A full disk costs the next start its time, and no more.
            super().save_overload(sig, data)

    def load_overload(self, sig: object, target_context: object) -> object:
        # numba would first import its whole compiler, though finished code needs only the runtime.
        rtsys.initialize(target_context)
        with _lapack_hidden():
            if (loaded := self._load_overload(sig, target_context)) is None:
                importlib.import_module(_LAPACK_SEEKER)  # The compiler is about to.
        return loaded

    def _index_key(self, sig: object, codegen: object) -> tuple[object, ...]:
        # numba checks the kernel's own file only, yet compiles in the constants and helpers of others.
        digest = hashlib.sha256(Path(__file__).read_bytes())
        for ingredient in _ingredients(self._py_func, set()):
            digest.update(ingredient)
        return *super()._index_key(sig, codegen), digest.hexdigest()


class _CheckedFiles:
    """One file for each signature, under a checksum. A damaged one counts as absent, and is compiled again."""

    def __init__(self, base: Path) -> None:
        self._base = base

    def load(self, key: tuple[object, ...]) -> object:
        try:
            checksum, _, body = self._path(key).read_bytes().partition(b"\n")
        except OSError:
            return None
        return pickle.loads(body) if checksum == self._checksum(key, body) else None

    def save(self, key: tuple[object, ...], compiled: object) -> None:
        body, path = serialize.dumps(compiled), self._path(key)
        unfinished = path.with_suffix(f".{os.getpid()}")
        unfinished.write_bytes(self._checksum(key, body) + b"\n" + body)
        unfinished.replace(path)

    def _path(self, key: tuple[object, ...]) -> Path:
        """Not by the kernel's code, so that a new version replaces the old."""
        signature, processor, (_code, closure), _ingredients = cast(tuple[Any, ...], key)
        variant = hashlib.sha256(repr((signature, processor, closure)).encode()).hexdigest()[:16]
        return Path(f"{self._base}.{variant}.nbc")

    @staticmethod
    def _checksum(key: tuple[object, ...], body: bytes) -> bytes:
        return hashlib.sha256(repr((numba.__version__, key)).encode() + body).hexdigest().encode()


def _ingredients(value: object, seen: set[object]) -> Iterator[bytes]:
    """A constant's value; or a function's file, and the ingredients of all that it names."""
    value = getattr(value, "py_func", value)
    if isinstance(value, int | float | str | np.generic | np.ndarray | np.dtype):
        yield repr(value.tolist() if isinstance(value, np.ndarray) else value).encode()
    elif isinstance(value, tuple):
        for item in value:
            yield from _ingredients(item, seen)
    elif isinstance(value, type):
        yield repr((value, getattr(value, "_fields", None), getattr(value, "__members__", None))).encode()
    elif isinstance(value, FunctionType) and value not in seen:
        seen.add(value)
        if (file := Path(value.__code__.co_filename)).is_file():
            yield file.read_bytes()
        yield from _ingredients(value.__defaults__, seen)
        names = list(_names(value.__code__))
        for name in names:
            named = value.__globals__.get(name)
            parts = tuple(map(vars(named).get, names)) if _is_module_beside(named, value) else named
            yield from _ingredients(parts, seen)


def _names(code: CodeType) -> Iterator[str]:
    yield from code.co_names
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _names(constant)


def _is_module_beside(named: object, function: FunctionType) -> bool:
    return isinstance(named, ModuleType) and named.__name__.partition(".")[0] == function.__module__.partition(".")[0]


@contextmanager
def _lapack_hidden() -> Iterator[None]:
    """Where SciPy is installed, numba loads all of its linear algebra just to see whether it is there.

    Only the speed of a compiled `np.convolve` depends on the answer, and whoever needs SciPy later can still import it.
    """
    if "scipy.linalg" in sys.modules or _LAPACK_SEEKER in sys.modules:
        yield
        return
    sys.modules["scipy.linalg"] = None  # type: ignore[assignment]
    try:
        yield
    finally:
        del sys.modules["scipy.linalg"]
