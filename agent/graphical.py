"""What solving a graphical model needs of the world: its file, and a clock."""

import gzip
import time
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO, cast

from agent.errors import UserError
from algorithms.graphical import Budget, ModelError, PairwiseModel, Solution
from algorithms.graphical.uai import read_uai
from algorithms.jit import loading_time


def load_uai(path: Path) -> PairwiseModel:
    """A `.uai` file, or a gzipped one whose name ends in `.gz`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            return read_uai(cast(BinaryIO, stream))
    except (gzip.BadGzipFile, zlib.error, EOFError) as cause:
        raise UserError(f"cannot unpack {path}: {cause}. If it is plain text, remove .gz from its name") from None
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror}") from None
    except ModelError as cause:
        raise UserError(f"cannot use {path}: {cause}") from None


def timed_solution(
    model: PairwiseModel, solver: Callable[[PairwiseModel, Budget], Solution], seconds: float, memory_mb: int
) -> tuple[Solution, float]:
    """The answer, and the seconds that it took. Compiling and loading kernels counts neither there nor in the limit."""
    with loading_time() as loading:

        def clock() -> float:
            return time.monotonic() - loading()

        began = clock()
        solution = solver(model, Budget.of_seconds(seconds, clock, memory_mb * 2**20))
        return solution, clock() - began
