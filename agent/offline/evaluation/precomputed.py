"""Finds the masks that another program made for a sequence."""

from collections.abc import Sequence
from pathlib import Path

from agent.errors import UserError
from agent.offline.evaluation.datasets import absolute, by_number, explaining_os_errors
from agent.offline.evaluation.sequence import LabelledSequence
from agent.sources.listing import is_image


def find_masks(root: Path, sequences: Sequence[LabelledSequence]) -> dict[str, dict[int, Path]]:
    """For each sequence's name, the mask of each scored frame by its position."""
    with explaining_os_errors():
        if len(sequences) == 1 and any(map(is_image, root.iterdir())):
            return {sequences[0].name: _pair(absolute(root), sequences[0])}
        return {sequence.name: _pair(_folder_of(sequence.name, absolute(root)), sequence) for sequence in sequences}


def _folder_of(name: str, root: Path) -> Path:
    # CDnet's results mirror its categories, which are not in the names when only one category is scored.
    folders = [root / name] if (root / name).is_dir() else [p / name for p in root.iterdir() if (p / name).is_dir()]
    if len(folders) != 1:
        raise UserError(f"{root} has {len(folders)} folders of masks for {name}; put them in {root / name}")
    return folders[0]


def _pair(folder: Path, sequence: LabelledSequence) -> dict[int, Path]:
    masks = by_number(folder)
    # Masks that count from 0, as `replay` writes them, follow the frames' order whatever their numbers.
    numbers = range(len(sequence.numbers)) if 0 in masks else sequence.numbers
    if isinstance(sequence.footage, tuple) and max(masks) > numbers[-1]:
        raise UserError(f"{masks[max(masks)]} is past the last frame of {sequence.name}; number masks as the frames")
    if lacking := [numbers[position] for position in sequence.truths if numbers[position] not in masks]:
        raise UserError(f"{folder} has no mask numbered {lacking[0]}; every scored frame needs one")
    return {position: masks[numbers[position]] for position in sequence.truths}
