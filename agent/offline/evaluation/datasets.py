"""Finds labelled sequences in the layouts of the public data sets, and pairs their frames with labels and masks."""

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from natsort import natsorted

from agent.errors import UserError
from agent.offline.evaluation.label_files import describe_truth_stack
from agent.offline.evaluation.sequence import LabelledSequence
from agent.sources.listing import images_in, is_image, number_of

_FRAME_FOLDERS = ("input", "in", "imgms", "frames", "images")
_TRUTH_FOLDERS = ("groundtruth", "gt", "masks")
_VIDEO_SUFFIXES = frozenset({".avi", ".m4v", ".mkv", ".mov", ".mp4", ".mpeg", ".mpg", ".webm", ".wmv"})
_RANGE_FILE = "temporalROI.txt"


@dataclass(frozen=True, slots=True)
class _Found:
    home: Path
    """What names the sequence. Its range and its region lie in this folder."""
    footage: Path
    labels: Path


def find_sequences(
    roots: Iterable[Path], *, truth: Path | None = None, first_number: int | None = None
) -> list[LabelledSequence]:
    """Every sequence at or below the roots, once each, named by as much of its path as tells it from the others.

    With `truth`, a root is the footage itself. `first_number` is what the labels call a video's first frame.
    """
    with _explaining_os_errors():
        by_target: dict[Path, _Found] = {}
        for root in map(_absolute, roots):
            for found in _found_under(root) if truth is None else [_Found(root, root, _absolute(truth))]:
                by_target.setdefault(found.home.resolve(), found)
        common = os.path.commonpath([found.home.parent for found in by_target.values()])
        return [_pair(found, _printable(found.home.relative_to(common)), first_number) for found in by_target.values()]


def _by_number(folder: Path) -> dict[int, Path]:
    """A folder's images, by the last number in their names."""
    numbered: dict[int, Path] = {}
    for path in images_in(folder):
        if (number := number_of(path)) is None:
            raise UserError(f"{path} has no frame number in its name; name it like in000001.jpg or gt000001.png")
        if number in numbered:
            raise UserError(f"{numbered[number]} and {path.name} are both frame {number}; remove one")
        numbered[number] = path
    return numbered


def _absolute(path: Path) -> Path:
    """The same file for a worker with another working directory."""
    return Path(os.path.abspath(path))  # noqa: PTH100 - a link keeps its own name


@contextmanager
def _explaining_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise UserError(f"cannot read {cause.filename}: {cause.strerror}") from None


def _printable(path: Path) -> str:
    """A name from an old archive may hold bytes that are not UTF-8, which no table or page takes."""
    return os.fsencode(path).decode(errors="backslashreplace")


def _found_under(root: Path) -> list[_Found]:
    if root.is_file():
        raise UserError(
            f"{root} is not a folder of labelled masks; add --truth DIR to score its masks, "
            "or --labels FILE to score its events"
        )
    if found := list(_walk(root, set())):
        return found
    raise UserError(f"no labelled sequence in {root}; give a folder with input/ and groundtruth/, or one above it")


def _walk(folder: Path, seen: set[Path]) -> Iterator[_Found]:
    if folder.resolve() in seen:
        return
    seen.add(folder.resolve())
    entries = natsorted(path for path in folder.iterdir() if not path.name.startswith("."))
    if found := _in_ucsd_layout(folder) or _in_one_folder(folder, entries):
        yield found
    else:
        for child in filter(Path.is_dir, entries):
            yield from _walk(child, seen)


def _in_ucsd_layout(folder: Path) -> _Found | None:
    labels = folder.parent.parent / "GT_matlab" / f"{folder.name}_GT.mat"
    return _Found(folder, folder, labels) if folder.parent.name == "JPEGS" and labels.is_file() else None


def _in_one_folder(folder: Path, entries: Sequence[Path]) -> _Found | None:
    children = {path.name.lower(): path for path in entries if path.is_dir()}
    named = (children[name] for name in _TRUTH_FOLDERS if name in children)
    # A folder called masks may as well hold whole sequences.
    labels = next((path for path in named if path.name == "groundtruth" or any(map(is_image, path.iterdir()))), None)
    if labels is None:
        return None
    if frames := next((children[name] for name in _FRAME_FOLDERS if name in children), None):
        return _Found(folder, frames, labels)
    videos = [path for path in entries if path.suffix.lower() in _VIDEO_SUFFIXES]
    if len(videos) > 1:
        raise UserError(f"{folder} has {len(videos)} videos; name one, and add --truth {labels}")
    if not videos:
        raise UserError(f"{folder} has {labels.name}/ but no input/ and no video; put its frames there")
    return _Found(folder, videos[0], labels)


def _pair(found: _Found, name: str, first_number: int | None) -> LabelledSequence:
    frames = dict(sorted(_by_number(found.footage).items())) if found.footage.is_dir() else None
    if frames is not None and found.labels.suffix.lower() == ".mat":
        # UCSD's arrays and folders need not be equally long.
        truths = dict.fromkeys(list(frames)[: describe_truth_stack(found.labels)[1]], found.labels)
    else:
        truths = _by_number(found.labels)
    numbers = _video_numbers(found, truths, first_number) if frames is None else tuple(frames)
    range_file, region = found.home / _RANGE_FILE, found.home / "ROI.bmp"
    scored = _read_range(range_file) if range_file.exists() else sorted(truths)
    for number in scored:
        if number not in truths or number not in (frames or numbers):
            lacking = found.footage if number in truths else found.labels
            raise UserError(f"{lacking} has no image numbered {number}; add it, or narrow the range in {_RANGE_FILE}")
    position_of = numbers.index if frames is None else {number: at for at, number in enumerate(numbers)}.__getitem__
    return LabelledSequence(
        name=name,
        footage=found.footage if frames is None else tuple(frames.values()),
        numbers=numbers,
        truths={position_of(number): truths[number] for number in scored},
        region=region if region.exists() else None,
    )


def _video_numbers(found: _Found, labelled: Iterable[int], first: int | None) -> Sequence[int]:
    lowest, *_ = numbers = sorted(labelled)
    if first is None and lowest > 1:
        raise UserError(
            f"the labels in {found.labels} begin at {lowest}, so they may count the video's frames from 0 or from 1; "
            "add --first-number 0 or --first-number 1"
        )
    return range(lowest if first is None else first, numbers[-1] + 1)


def _read_range(path: Path) -> range:
    text = path.read_text(encoding="utf-8-sig", errors="replace").strip()
    match = re.fullmatch(r"([0-9]{1,9})[\s,;]+([0-9]{1,9})", text)
    if match is None or int(match[1]) > int(match[2]):
        raise UserError(
            f"{path} holds {text[:40]!r}; write the first and last scored frame, such as '470 1700', as UTF-8 text"
        )
    return range(int(match[1]), int(match[2]) + 1)


def find_masks(root: Path, sequences: Sequence[LabelledSequence]) -> dict[str, dict[int, Path]]:
    """The masks that another program made: by sequence name, then by the position of each scored frame."""
    with _explaining_os_errors():
        if len(sequences) == 1 and any(map(is_image, root.iterdir())):
            return {sequences[0].name: _pair_masks(_absolute(root), sequences[0])}
        return {each.name: _pair_masks(_folder_of(each.name, _absolute(root)), each) for each in sequences}


def _folder_of(name: str, root: Path) -> Path:
    # CDnet's results mirror its categories, which are not in the names when only one category is scored.
    folders = [root / name] if (root / name).is_dir() else [p / name for p in root.iterdir() if (p / name).is_dir()]
    if len(folders) != 1:
        raise UserError(f"{root} has {len(folders)} folders of masks for {name}; put them in {root / name}")
    return folders[0]


def _pair_masks(folder: Path, sequence: LabelledSequence) -> dict[int, Path]:
    masks = _by_number(folder)
    # Masks that count from 0, as `replay` writes them, follow the frames' order whatever their numbers.
    numbers = range(len(sequence.numbers)) if 0 in masks else sequence.numbers
    if isinstance(sequence.footage, tuple) and max(masks) > numbers[-1]:
        raise UserError(f"{masks[max(masks)]} is past the last frame of {sequence.name}; number masks as the frames")
    if lacking := [numbers[position] for position in sequence.truths if numbers[position] not in masks]:
        raise UserError(f"{folder} has no mask numbered {lacking[0]}; every scored frame needs one")
    return {position: masks[numbers[position]] for position in sequence.truths}
