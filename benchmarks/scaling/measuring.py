"""What a command or a call costs, and how that grows."""

import os
import subprocess
import sys
import tracemalloc
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from time import process_time
from typing import NamedTuple

# Linux counts the memory of whoever starts a program into the program's peak, so a small process starts it.
_STARTER = """
import resource, subprocess, sys, time
began = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
used = resource.getrusage(resource.RUSAGE_CHILDREN)
print(time.perf_counter() - began, used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6)
"""
_REPEATS, _ENOUGH_SECONDS = 5, 0.5


class Cost(NamedTuple):
    seconds: float
    cpu_seconds: float
    peak_mb: float
    """Of the largest process."""


def command_cost(command: Sequence[object], scratch: Path, **variables: str) -> Cost:
    """One run in an empty folder, with Python's bytecode cached as pip leaves it."""
    environment = os.environ | {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": str(scratch / "bytecode")}
    with TemporaryDirectory(dir=scratch) as folder:
        result = subprocess.run(
            [sys.executable, "-S", "-c", _STARTER, *map(str, command)],
            cwd=folder, env=environment | variables, capture_output=True, text=True, check=False,
        )  # fmt: skip
    if result.returncode:
        sys.exit(result.stderr)
    return Cost(*map(float, result.stdout.split()))


def cpu_seconds(call: Callable[[], object]) -> float:
    """The least of a few runs, or of one if it is long."""
    runs: list[float] = []
    while len(runs) < _REPEATS and sum(runs) < _ENOUGH_SECONDS:
        began = process_time()
        call()
        runs.append(process_time() - began)
    return min(runs)


def allocated_mb(call: Callable[[], object]) -> float:
    """The peak of what Python, NumPy and the kernels allocate. OpenCV's own memory is not seen."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1] / 1e6
    finally:
        tracemalloc.stop()


def figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"


def pair(values: Sequence[float]) -> str:
    return " → ".join(map(figure, values))
