"""Reads the options that say how the footage is taken: its frame rates and its bands."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import PurePath

from agent.errors import UserError
from agent.offline.evaluation.sequence import LabelledSequence
from agent.sources.frame import check_rate


def parse_rates(options: Sequence[str]) -> dict[str, float]:
    """From `N` and `NAME=N`. The rate of all other sequences has the empty name."""
    rates = {}
    for option in options:
        name, _, text = option.rpartition("=")
        try:
            rate = float(text)
        except ValueError:
            raise UserError(f"cannot read --fps {option}; write 12.5, or highway=12.5 for one sequence") from None
        check_rate(rate)
        rates[name.strip().rstrip("/")] = rate
    return rates


def with_rates(sequences: Sequence[LabelledSequence], rates: dict[str, float]) -> list[LabelledSequence]:
    """A sequence's whole name counts first, then its last part, then its category."""
    paths = [PurePath(sequence.name) for sequence in sequences]
    names = [(str(path), path.name, str(path.parent), path.parent.name or ".", "") for path in paths]
    if unknown := sorted(rates.keys() - {name for own in names for name in own}):
        raise UserError(f"--fps names '{unknown[0]}', which is no sequence or category; one is {sequences[0].name}")
    return [
        replace(sequence, fps=next((rates[name] for name in own if name in rates), None))
        for sequence, own in zip(sequences, names, strict=True)
    ]


def parse_bands(option: str) -> tuple[int, ...]:
    """From numbers and ranges, such as `0-2,6`."""
    bands: list[int] = []
    for part in option.split(","):
        match = re.fullmatch(r"\s*([0-9]{1,2})\s*(?:-\s*([0-9]{1,2})\s*)?", part)
        span = range(int(match[1]), int(match[2] or match[1]) + 1) if match else range(0)
        if not span or set(span) & set(bands):
            raise UserError(f"cannot read --bands {option}; name each band once, counting from 0, as in 0-2,6")
        bands += span
    return tuple(bands)
