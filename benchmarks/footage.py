"""Labelled sequences in memory, for benchmarks that pass over them many times."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from agent.errors import UserError
from agent.offline.evaluation.datasets import find_sequences
from agent.offline.evaluation.sequence import LabelledSequence
from algorithms.arrays import Image, Mask

type Clip = list[tuple[float, Image, Mask | None]]


def clips_from_command_line(description: str | None) -> Iterator[tuple[str, Clip]]:
    """Each sequence under the paths given, decoded when its turn comes."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("datasets", nargs="+", type=Path, metavar="DATASET", help="sequences in CDnet's layout")
    try:
        for sequence in find_sequences(parser.parse_args().datasets):
            yield Path(sequence.name).name, _decode(sequence)
    except UserError as mistake:
        parser.exit(2, f"{mistake}\n")


def _decode(sequence: LabelledSequence) -> Clip:
    with sequence.open() as source:
        return [(frame.t, frame.image, truth) for frame, truth in sequence.read(source)]
