"""Tamper found and tamper imagined, and what looking costs: `python -m benchmarks.tamper [SOURCE...]`."""

import argparse
import itertools
import time
from collections.abc import Iterable

import numpy as np

from agent.config import DetectionSettings
from agent.errors import UserError
from agent.pipeline.scaling import fit_within, shrink
from agent.sources import Size, open_source
from algorithms.arrays import Image
from algorithms.synthetic import Scene
from algorithms.synthetic.tampering import ATTACKS, HARMLESS, obscure
from algorithms.tamper import TamperDetector
from benchmarks.tables import print_table


def _working_size(width: int, height: int) -> Size:
    return fit_within((width, height), int(DetectionSettings().max_pixels))


def _watch(frames: Iterable[tuple[float, Image]]) -> tuple[bool, int]:
    """Whether tamper came on, and how many frames were suspicious."""
    detector = TamperDetector()
    answers = [(detector.update(t, image), detector.suspicious) for t, image in frames]
    return any(cause for cause, _ in answers), sum(suspicious for _, suspicious in answers)


def _microseconds() -> float:
    detector, images = TamperDetector(), [image for _, image, _ in Scene().frames(1)]
    began, count = time.process_time(), 25_000
    for index in range(count):
        detector.update(index / 25, images[index % 24])
    return (time.process_time() - began) / count * 1e6


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.tamper", description=__doc__)
    parser.add_argument("sources", nargs="*", metavar="SOURCE", help="footage with no tamper in it")
    views, rows = {"generated": Scene().render(0)[0]}, []
    for spec in parser.parse_args().sources:
        try:
            with open_source(spec, working_size=_working_size) as source:
                frames = ((frame.t, shrink(frame.image, _working_size(*frame.size))) for frame in source)
                first = next(frames)
                views[spec] = first[1]
                rows.append([spec, *map(str, _watch(itertools.chain([first], frames)))])
        except UserError as mistake:
            parser.exit(2, f"{mistake}\n")
    print_table("As recorded", ["Source", "Tamper", "Suspicious frames"], rows)
    rows = []
    for name in ATTACKS + HARMLESS:
        fired = []
        for seed, (spec, view) in enumerate(views.items()):
            times = np.arange(0, 40 if name in ("nightfall", "fog") else 12, 0.2)
            shots = obscure(((t, view, np.zeros(view.shape[:2], np.uint8)) for t in times), name, seed, start=5)
            if _watch(shot[:2] for shot in shots)[0]:
                fired.append(spec)
        wrong = [spec for spec in views if (spec in fired) != (name in ATTACKS)]
        rows.append([name, f"{len(fired)} of {len(views)}", ", ".join(wrong)])
    print_table("Laid over each source's first frame", ["Case", "Tamper", "Wrong on"], rows)
    print(f"\n{_microseconds():.1f} microseconds of CPU a frame, at 320x240 and 25 fps")


if __name__ == "__main__":
    main()
