"""The benchmark's command line."""

import argparse
import platform
from importlib.metadata import version
from pathlib import Path

import cv2

from agent.errors import UserError
from algorithms.background import MODEL_NAMES, ModelError
from benchmarks.against_mog2 import compare_with_mog2


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description="Accuracy and speed beside the peers.")
    parser.add_argument("datasets", nargs="+", type=Path, metavar="DATASET", help="sequences in CDnet's layout")
    parser.add_argument("--model", action="append", help="a model to set beside MOG2; repeat for more (default: all)")
    parser.add_argument("--fps", type=float, help="the rate of the sequences (default: their own, or 25)")
    arguments = parser.parse_args()

    libraries = ", ".join(f"{name} {version(name)}" for name in ("numpy", "numba"))
    print(f"{platform.machine()}, Python {platform.python_version()}, {libraries}, OpenCV {cv2.__version__}")
    print(f"OpenCV threads: {cv2.getNumThreads()}", flush=True)
    try:
        compare_with_mog2(arguments.datasets, arguments.model or MODEL_NAMES, arguments.fps)
    except (UserError, ModelError) as mistake:
        parser.exit(2, f"{mistake}\n")


if __name__ == "__main__":
    main()
