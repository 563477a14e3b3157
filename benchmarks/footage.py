"""Labelled sequences in memory, for benchmarks that pass over them many times."""

import argparse
from collections.abc import Iterator
from pathlib import Path

from agent.errors import UserError
from agent.evaluation.datasets import LabelledSequence, find_sequences, read_truth
from agent.sources.images import ImageSource
from algorithms.arrays import Image, Mask

Clip = list[tuple[float, Image, Mask | None]]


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
    with ImageSource(sequence.frames, None) as source:
        truths = sequence.truths
        return [(f.t, f.image, read_truth(truths[f.index], f.size) if f.index in truths else None) for f in source]
