"""Time and memory of every command and Python entry point, on generated inputs, small and large."""

import argparse
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.scaling import commands, functions
from benchmarks.scaling.inputs import Files

PARTS = {
    "start": commands.start,
    "replay": commands.replay,
    "recordings": commands.recordings,
    "cameras": commands.cameras,
    "solvers": commands.solvers,
    "models": functions.models,
    "functions": functions.batch,
}


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.scaling", description=__doc__)
    parser.add_argument("--only", action="append", choices=PARTS, help="one part; repeat for more (default: all)")
    chosen = parser.parse_args().only or PARTS
    with TemporaryDirectory() as folder:
        files = Files(Path(folder))
        for name in chosen:
            PARTS[name](files)


if __name__ == "__main__":
    main()
