"""Reads a graphical model from its file, and times a solver on it."""

import gzip
import time
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import BinaryIO, cast

import numpy.ma  # noqa: F401  # numba imports it at the first call of a kernel, which would count as solving.

from agent.errors import UserError
from algorithms.graphical import Budget, ModelError, PairwiseModel, Solution
from algorithms.graphical.uai import read_uai
from algorithms.jit import loading_time

_GZIP_MAGIC = b"\x1f\x8b"


def load_uai(path: Path) -> PairwiseModel:
    """A UAI file, plain or gzipped, whatever its name."""
    try:
        with path.open("rb") as file:
            return read_uai(cast(BinaryIO, gzip.open(file)) if file.peek().startswith(_GZIP_MAGIC) else file)
    except (gzip.BadGzipFile, zlib.error, EOFError) as cause:
        raise UserError(f"cannot unpack {path}: {cause}. It is damaged or cut off") from None
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror}") from None
    except ModelError as cause:
        raise UserError(f"cannot use {path}: {cause}") from None


def timed_solution(
    model: PairwiseModel, solver: Callable[[PairwiseModel, Budget], Solution], seconds: float, memory_mb: int
) -> tuple[Solution, float]:
    """The answer, and the seconds that it took. Compiling and loading code counts neither there nor in the limit."""
    idle = 0.0

    @contextmanager
    def paused() -> Iterator[None]:
        nonlocal idle
        since = clock()
        yield
        idle += clock() - since

    with loading_time() as loading:

        def clock() -> float:
            return time.monotonic() - loading() - idle

        began = clock()
        solution = solver(model, replace(Budget.of_seconds(seconds, clock, memory_mb * 2**20), paused=paused))
        return solution, clock() - began
