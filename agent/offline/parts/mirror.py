"""Finds, by their names, the parts that trade places in a mirror."""

import re
from collections.abc import Sequence

_OPPOSITES = {"left": "right", "right": "left", "l": "r", "r": "l"}
_SIDE_WORD = re.compile(r"left|right")
_SIDE_LETTER = re.compile(r"(?<![a-z])[lr](?![a-z])")
_FIRST_LETTER = re.compile(r"^[lr]")


def mirror_indices(parts: Sequence[str]) -> list[int] | None:
    """For each part its opposite, or itself. None if there is no pair, or a part on one side has no opposite."""
    mirror = []
    for name in parts:
        by_word, by_letter, by_first = (_swapped(side, name) for side in (_SIDE_WORD, _SIDE_LETTER, _FIRST_LETTER))
        opposite = next((other for other in (by_word, by_letter, by_first) if other != name and other in parts), name)
        if opposite == name and (by_word != name or by_letter != name):
            return None
        mirror.append(parts.index(opposite))
    themselves = list(range(len(parts)))
    return mirror if mirror != themselves and [mirror[index] for index in mirror] == themselves else None


def describe_mirror(parts: Sequence[str], mirror: Sequence[int] | None) -> str:
    if mirror is None:
        return "Pictures are not mirrored: that needs names in pairs, such as left_eye and right_eye."
    pairs = ", ".join(f"{parts[a]}/{parts[b]}" for a, b in enumerate(mirror) if a < b)
    middle = ", ".join(parts[a] for a, b in enumerate(mirror) if a == b)
    return f"Mirror pairs: {pairs}. On the midline: {middle or 'none'}."


def _swapped(side: re.Pattern[str], name: str) -> str:
    return side.sub(lambda match: _OPPOSITES[match[0]], name)
