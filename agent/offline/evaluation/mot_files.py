"""Reads MOTChallenge's gt.txt, as people and spreadsheets save it, and the frame rate in its seqinfo.ini."""

import configparser
import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agent.errors import UserError
from agent.offline.csv_file import SEPARATORS, THOUSANDS, Row, read_rows, read_text, ungrouped
from agent.sources.frame import check_rate

MAX_BYTES = 64_000_000

_COLUMNS = ("frame", "id", "left", "top", "width", "height", "consider flag", "class")
_FORM = "write each row as frame,id,left,top,width,height, with at most four more values"
_PLACES = {
    "frame": 0,
    "frameid": 0,
    "id": 1,
    "trackid": 1,
    "left": 2,
    "top": 3,
    "width": 4,
    "w": 4,
    "height": 5,
    "h": 5,
}
_FAR_CORNER = {"right", "bottom", "x2", "y2", "xmax", "ymax"}
_DISTRACTORS = {2, 7, 8, 12}
"""The classes of a person on a vehicle, a static person, a likeness of one, and a reflection."""
_NUMBER = re.compile(r"[+-]?(?:[0-9]{1,12}(?:[.,][0-9]*)?|[.,][0-9]+)(?:e(?:-[0-9]{1,2}|\+?0?[0-9]))?", re.IGNORECASE)
_ROWS_TO_SNIFF = 100


class TrackLabel(NamedTuple):
    frame: int
    track: int
    box: tuple[float, ...]
    """Left, top, width and height. Like the frame, left and top count from 1."""
    is_considered: bool
    is_distractor: bool
    """Finding it is neither right nor wrong."""
    where: str
    """The file and line, for messages."""


def read_track_labels(path: Path) -> list[TrackLabel]:
    rows = list(_data_rows(read_text(path, MAX_BYTES, "score a shorter part of the recording"), path))
    cells = (cell for _, row in rows for cell in row)
    has_decimal_commas = any("," in cell and _is_number(cell) and not THOUSANDS.fullmatch(cell) for cell in cells)
    labels: dict[tuple[int, int], TrackLabel] = {}
    for line, row in rows:
        label = _label(row, "." if has_decimal_commas else ",", f"{path}, line {line}")
        if labels.setdefault((label.frame, label.track), label) is not label:
            raise UserError(
                f"{label.where}: frame {label.frame} already has the id {label.track}; give each object its own"
            )
    if not any(label.is_considered for label in labels.values()):
        fix = "its seventh column must not be 0 in every row" if labels else _FORM
        raise UserError(f"{path} has no box to score; {fix}")
    return list(labels.values())


def read_frame_rate(recording: Path) -> float | None:
    """From the seqinfo.ini in a folder of frames, or else beside the folder or video. None if nothing states it."""
    places = (folder / "seqinfo.ini" for folder in (recording, recording.resolve().parent))
    if (path := next(filter(os.path.isfile, places), None)) is None:
        return None
    text, info = read_text(path, MAX_BYTES, "give --fps"), configparser.ConfigParser(interpolation=None)
    try:
        info.read_string(text)
        rate = info.getfloat("Sequence", "frameRate", fallback=None)
        check_rate(rate)
    except (configparser.Error, ValueError, UserError) as cause:
        reason = " ".join(str(cause).split())
        raise UserError(f"cannot read frameRate in {path} ({reason}); correct it, or give --fps") from None
    return rate


def _data_rows(text: str, path: Path) -> Iterator[Row]:
    def numbers_with(separator: str) -> int:
        rows = islice(read_rows(text, separator, path, strict=False), _ROWS_TO_SNIFF)
        return sum(all(map(_is_number, cells[:2])) and len(cells) > 1 for _, cells in rows)

    above: list[list[str]] = []
    has_begun = False
    for line, cells in read_rows(text, max(SEPARATORS, key=numbers_with), path, strict=True):
        while not cells[-1]:
            cells.pop()
        # Among the data, other text may be a damaged row. Files that were joined repeat their header.
        if _is_text(cells) and (not has_begun or cells in above or cells[0].startswith("#")):
            _check_header(cells, f"{path}, line {line}")
            above.append(cells)
        else:
            has_begun = True
            yield line, cells


def _is_number(cell: str) -> bool:
    return bool(_NUMBER.fullmatch(ungrouped(cell)))


def _is_text(cells: list[str]) -> bool:
    """A title may hold a year or a rate, but does not begin as a row does."""
    numbers = list(map(_is_number, cells))
    has_words = cells[0].startswith("#") or any(map(str.isalpha, "".join(cells)))
    return has_words and sum(numbers) < 4 and numbers[:2] != [True, True]


def _check_header(cells: list[str], where: str) -> None:
    """Columns go by their place, so one with another meaning would be misread."""
    names = [re.sub("^bb|[^a-z0-9]", "", cell.lower()) for cell in cells if cell != "#"]
    if sum(name in _PLACES or name in _FAR_CORNER for name in names) < 3:
        return
    for place, name in enumerate(names[:6]):
        if name in _FAR_CORNER or _PLACES.get(name, place) != place:
            raise UserError(f"{where}: column {place + 1} is '{name}', and must be the {_COLUMNS[place]}; {_FORM}")


def _label(cells: list[str], doubtful: str, where: str) -> TrackLabel:
    if not 6 <= len(cells) <= 10:
        raise UserError(f"{where} has {len(cells)} value{'s' * (len(cells) > 1)}; {_FORM}")
    # In rows of ten, the eighth value is a place in the world, and no class.
    named = zip(_COLUMNS, cells[:7] if len(cells) == 10 else cells, strict=False)
    frame, track, *rest = (_number(cell, doubtful, f"{where}: the {name}") for name, cell in named)
    box, flags = tuple(rest[:4]), rest[4:]
    if frame < 1 or not frame.is_integer():
        raise UserError(f"{where}: the frame is {cells[0]}; count whole frames from 1")
    if not track.is_integer():
        raise UserError(f"{where}: the id {cells[1]} is not a whole number; {_FORM}")
    if min(box[2:]) < 0:
        raise UserError(f"{where}: the width or height is negative; {_FORM}")
    is_considered = flags[:1] != [0]
    is_distractor = not is_considered and not _DISTRACTORS.isdisjoint(flags[1:])
    return TrackLabel(int(frame), int(track), box, is_considered, is_distractor, where)


def _number(cell: str, doubtful: str, what: str) -> float:
    """`doubtful` is the mark that may stand for thousands in this file."""
    if not _is_number(cell):
        raise UserError(f"{what} {f'{cell[:40]!r} is not a number' if cell else 'is missing'}; {_FORM}")
    if doubtful in cell and THOUSANDS.fullmatch(cell):
        whole, decimal = cell.replace(doubtful, ""), cell.replace(",", ".")
        raise UserError(f"{what} {cell!r} could be {whole} or {decimal}0; write that one")
    return float(ungrouped(cell).replace(",", "."))
