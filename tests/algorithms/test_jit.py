"""The kernel cache, as one process after another sees it."""

import os
import subprocess
import sys

KERNEL = """
import sys
import numpy as np
from algorithms.jit import kernel
from package import numbers
from package.helpers import helper
from package.numbers import A

@kernel
def total():
    return np.full(1, A + numbers.B + helper())

print(total()[0], len(total.stats.cache_hits), "numba.np.arraymath" in sys.modules, "scipy.linalg" in sys.modules)
"""
HELPER = "from algorithms.jit import inline\nfrom package.numbers import C\n@inline\ndef helper():\n    return C + {}"


def test_a_cached_kernel_loads_without_the_compiler_until_another_file_changes_it(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "kernels.py").write_text(KERNEL)

    def run(a, b, c, d):
        (package / "numbers.py").write_text(f"A, B, C = {a}, {b}, {c}")
        (package / "helpers.py").write_text(HELPER.format(d))
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", "import package.kernels"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).strip()

    assert run(0, 0, 0, 0) == "0 0 True False"
    assert run(0, 0, 0, 0) == "0 1 False False"
    for changed in ((1, 0, 0, 0), (0, 1, 0, 0), (0, 0, 1, 0), (0, 0, 0, 1)):
        assert run(*changed) == "1 0 True False"


CLOSURES = """
from algorithms.jit import kernel

def adder(number):
    @kernel
    def add(value):
        return value + number
    return add

print(*(f"{add(1)}:{len(add.stats.cache_hits)}" for add in (adder(3), adder(4))))
"""


def test_kernels_that_differ_only_in_their_closure_are_cached_side_by_side(tmp_path):
    (tmp_path / "closures.py").write_text(CLOSURES)
    environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
    for expected in (["4:0", "5:0"], ["4:1", "5:1"]):
        command = [sys.executable, "-B", "-c", "import closures"]
        assert subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split() == expected


def test_a_damaged_cache_file_is_compiled_again_and_replaced(tmp_path):
    (package := tmp_path / "package").mkdir()
    (package / "kernels.py").write_text(KERNEL)
    (package / "numbers.py").write_text("A, B, C = 1, 2, 3")
    (package / "helpers.py").write_text(HELPER.format(4))

    def run():
        environment = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        command = [sys.executable, "-B", "-c", "import package.kernels"]
        return subprocess.check_output(command, cwd=tmp_path, env=environment, text=True).split()[:2]

    assert run() == ["10", "0"]
    (file,) = (path for path in (tmp_path / "cache").rglob("*") if path.is_file())
    whole = file.read_bytes()
    for damaged in (b"", whole[:2000] + bytes(len(whole) - 4000) + whole[-2000:]):
        file.write_bytes(damaged)
        assert run() == ["10", "0"]
    assert run() == ["10", "1"]
