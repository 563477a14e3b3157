"""Objects with labelled parts, whichever kind of file they came from."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent.errors import UserError
from agent.files import exists
from algorithms.parts.pose import Points

Split = Literal["train", "val", "test"]

MAX_COORDINATE = 100_000

_SPLITS: dict[str, Split] = {
    "train": "train", "training": "train", "val": "val", "valid": "val", "validation": "val", "test": "test",
    "testing": "test",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class LabelledObject:
    image: Path
    points: Points
    split: Split | None
    where: str
    """The file and its line or annotation, for messages."""
    alone: bool = True
    """No other object is known to be in the picture."""
    picture_size: tuple[int, int] | None = None
    """The width and height of the picture that was labelled, if the file gives them."""


@dataclass(frozen=True, slots=True)
class Keypoints:
    where: str
    """The file and the place in it that names the parts."""
    parts: tuple[str, ...]
    objects: tuple[LabelledObject, ...]


def part_name(written: str) -> str:
    """`Left Eye` and `left-eye` are both `left_eye`."""
    return "_".join(re.findall(r"[^\s_.-]+", written.lower()))


def check_part_names(parts: Sequence[str], where: str) -> None:
    seen = set()
    for name in parts:
        if not name or not name.isprintable() or "\ufffd" in name:
            raise UserError(f"{where}: cannot read the part name {name!r}; name every part, and save the file as UTF-8")
        if name in seen:
            raise UserError(f"{where} names the part {name} twice; rename or remove one")
        seen.add(name)


def parse_split(written: str, where: str) -> Split:
    if split := _SPLITS.get(written.lower()):
        return split
    problem = f"{written[:40]!r} is unknown" if written else "is missing"
    raise UserError(f"{where}: the split {problem}; write train, val or test")


def find_image(name: str, folder: Path, where: str) -> Path:
    if not name:
        raise UserError(f"{where}: the image is missing; give its path, or remove the row")
    path = folder / name.replace("\\", "/")
    try:
        if exists(path) and path.is_file():
            return path
    except OSError as cause:
        raise UserError(f"{where}: cannot read the image {str(path)[:200]!r}: {cause.strerror}") from None
    fix = "save the file as UTF-8" if "\ufffd" in name else "correct the path, or name its folder with --images"
    raise UserError(f"{where}: there is no image {str(path)!r}; {fix}")
