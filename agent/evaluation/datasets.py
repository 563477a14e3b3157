"""Finds labelled sequences in CDnet's layout, and pairs their frames with their labels."""

import os
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from itertools import chain
from pathlib import Path

import cv2
import numpy as np
from natsort import natsorted

from agent.errors import UserError
from agent.sources import Size
from agent.sources.images import read_image
from agent.sources.listing import images_in, number_of
from algorithms.arrays import Image, Mask

_FRAME_FOLDERS = ("input", "in")
_TRUTH_FOLDER = "groundtruth"
_LABELS = (0, 50, 85, 170, 255)
_IS_LABEL = np.isin(np.arange(256), _LABELS).astype(np.uint8)


@dataclass(frozen=True, slots=True)
class LabelledSequence:
    name: str
    frames: tuple[Path, ...]
    """In order, up to the last one that is scored."""
    truths: Mapping[int, Path]
    """The label image of each scored frame, by its position in `frames`."""
    region: Path | None
    """An image that is black wherever nothing is scored."""


def find_sequences(roots: Iterable[Path]) -> list[LabelledSequence]:
    """Every sequence at or below the roots, once each, named by as much of its path as tells it from the others."""
    try:
        by_target: dict[Path, Path] = {}
        for folder in chain.from_iterable(map(_folders_under, roots)):
            by_target.setdefault(folder.resolve(), folder)
        folders = by_target.values()
        common = os.path.commonpath([folder.parent for folder in folders])
        return [_read_sequence(folder, str(folder.relative_to(common))) for folder in folders]
    except OSError as cause:
        raise UserError(f"cannot read {cause.filename}: {cause.strerror}") from None


def read_truth(path: Path, size: Size) -> Mask:
    """A label image. Other values than CDnet's would be scored wrongly, so they are refused."""
    labels = _read_plane(path, size)
    if labels.dtype == np.uint8 and cv2.countNonZero(cv2.LUT(labels, _IS_LABEL)) == labels.size:
        return labels
    strange = np.setdiff1d(labels, _LABELS)
    found = f"the value {strange[0]}" if strange.size else f"{labels.dtype} values"
    raise UserError(
        f"{path} holds {found}; save labels as 8-bit PNG with 255 for foreground, 0 or 50 for background, "
        "and 85 or 170 for what is not scored"
    )


def read_region(path: Path, size: Size) -> Mask:
    """255 where pixels are scored."""
    return (_read_plane(path, size) > 0).astype(np.uint8) * np.uint8(255)


def _read_plane(path: Path, size: Size) -> Image:
    image = read_image(path)
    if (found := (image.shape[1], image.shape[0])) != size:
        raise UserError(f"{path} is {found[0]}x{found[1]}, but the frames are {size[0]}x{size[1]}; make them alike")
    return cv2.cvtColor(image[..., :3], cv2.COLOR_BGR2GRAY) if image.ndim == 3 and image.shape[2] > 2 else image


def _folders_under(root: Path) -> list[Path]:
    if folders := list(_walk(Path(os.path.abspath(root)), set())):  # noqa: PTH100 - a link keeps its own name
        return folders
    raise UserError(f"no labelled sequence in {root}; give a folder with input/ and groundtruth/, or one above it")


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    children = natsorted(path for path in folder.iterdir() if path.is_dir() and not path.name.startswith("."))
    if folder / _TRUTH_FOLDER in children:
        yield folder
    else:
        for child in children:
            yield from _walk(child, seen)


def _read_sequence(folder: Path, name: str) -> LabelledSequence:
    frame_folder = next((folder / known for known in _FRAME_FOLDERS if (folder / known).is_dir()), None)
    if frame_folder is None:
        raise UserError(f"{folder} has groundtruth/ but no input/; put its frames there")
    frames, truths = _by_number(frame_folder), _by_number(folder / _TRUTH_FOLDER)
    range_file = folder / "temporalROI.txt"
    scored = _read_range(range_file) if range_file.exists() else sorted(truths)
    for number in scored:
        if number not in frames or number not in truths:
            lacking = frame_folder if number not in frames else folder / _TRUTH_FOLDER
            raise UserError(
                f"{lacking} has no image numbered {number}; add it, or narrow the range in {range_file.name}"
            )
    numbers = [number for number in sorted(frames) if number <= scored[-1]]
    wanted, region = set(scored), folder / "ROI.bmp"
    return LabelledSequence(
        name=name,
        frames=tuple(frames[number] for number in numbers),
        truths={position: truths[number] for position, number in enumerate(numbers) if number in wanted},
        region=region if region.exists() else None,
    )


def _by_number(folder: Path) -> dict[int, Path]:
    numbered: dict[int, Path] = {}
    for path in images_in(folder):
        if (number := number_of(path)) is None:
            raise UserError(f"{path} has no frame number in its name; name it like in000001.jpg or gt000001.png")
        if number in numbered:
            raise UserError(f"{numbered[number]} and {path.name} are both frame {number}; remove one")
        numbered[number] = path
    return numbered


def _read_range(path: Path) -> range:
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    match = re.fullmatch(r"([0-9]{1,9})[\s,;]+([0-9]{1,9})", text)
    if match is None or int(match[1]) > int(match[2]):
        raise UserError(
            f"{path} holds {text[:40]!r}; write the first and last scored frame, such as '470 1700', as UTF-8 text"
        )
    return range(int(match[1]), int(match[2]) + 1)
