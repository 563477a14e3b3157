"""Time and peak memory of `stillwatch decompose` as a clip grows: `python -m benchmarks.long_clips FRAMES`."""

import argparse
import os
import sys
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path

from agent.cli.decompose import DEFAULT_METHOD
from agent.errors import UserError
from agent.sources.listing import images_in
from benchmarks.daemon_rig import STILLWATCH
from benchmarks.tables import print_table

WARM_UP_FRAMES = 8
FRACTIONS = (8, 4, 1)
"""Of the clip's length."""


def measure(images: Sequence[Path], method: str) -> list[str]:
    """One run of the whole command, in a process of its own."""
    with tempfile.TemporaryDirectory() as scratch:
        frames = Path(scratch, "frames")
        frames.mkdir()
        for image in images:
            (frames / image.name).symlink_to(image.resolve())
        command = ["decompose", str(frames), "--output", str(Path(scratch, "parts")), "--method", method]
        started = time.perf_counter()
        program = [*STILLWATCH, *command]
        _, status, usage = os.wait4(os.posix_spawn(sys.executable, program, os.environ), 0)
        seconds = time.perf_counter() - started
    if status:
        sys.exit("stillwatch decompose failed")
    cpu_seconds, count = usage.ru_utime + usage.ru_stime, len(images)
    figures = (seconds, 1000 * seconds / count, 1000 * cpu_seconds / count)
    return [str(count), *(f"{figure:.1f}" for figure in figures), f"{usage.ru_maxrss * 1024 / 1e6:.0f}"]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.long_clips", description=__doc__)
    parser.add_argument("frames", type=Path, metavar="FRAMES", help="a folder of images")
    parser.add_argument("--method", default=DEFAULT_METHOD)
    parser.add_argument("--lengths", type=int, nargs="+", metavar="N", help="default: an eighth, a quarter and all")
    arguments = parser.parse_args()
    try:
        images = images_in(arguments.frames)
    except (UserError, OSError) as mistake:
        parser.exit(2, f"{mistake}\n")
    measure(images[:WARM_UP_FRAMES], arguments.method)  # Compiles the kernels, if they are not cached.
    lengths = arguments.lengths or [max(len(images) // fraction, 1) for fraction in FRACTIONS]
    rows = [measure(images[:length], arguments.method) for length in lengths]
    header = ["Frames", "Seconds", "ms a frame", "CPU ms a frame", "Peak MB"]
    print_table(f"stillwatch decompose --method {arguments.method}", header, rows)


if __name__ == "__main__":
    main()
