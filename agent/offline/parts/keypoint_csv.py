"""Reads keypoints from a CSV file: a row for each object, with the columns image, PART_x, PART_y and maybe split."""

import math
import re
from collections import defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.offline.csv_file import SEPARATORS, Row, read_rows, read_text, ungrouped
from agent.offline.parts.labels import (
    MAX_COORDINATE,
    Keypoints,
    LabelledObject,
    check_part_names,
    find_image,
    parse_split,
    part_name,
)

MAX_BYTES = 32_000_000

_MAX_TITLE_ROWS = 100
_IMAGE_HEADINGS = ("image", "imagepath", "imagefile", "imagename", "filename", "filepath", "file", "path", "img")
_SPLIT_HEADINGS = ("split", "subset", "partition", "set")
_FIELDS = {"x": "x", "y": "y", "v": "v", "vis": "v", "visible": "v", "visibility": "v"}
_UNIT = re.compile(r"[ _]*[(\[]?(?<![a-z])(px|pixels?)[)\]]?$", re.IGNORECASE)
_CAMEL_CASE_FIELD = re.compile(r"(?<=[a-z0-9])(?=[XY]$)|(?<=^[xyXY])(?=[0-9]+$)")
_NUMBER = re.compile(r"[+-]?(?:[0-9]+[.,]?[0-9]*|[.,][0-9]+)(?:e[+-]?[0-9]{1,3})?", re.IGNORECASE)
_MAYBE_THOUSANDS = re.compile(r"[+-]?[1-9][0-9]?([.,])[0-9]{3}")
_PLACEHOLDERS = ((0, 0), (-1, -1))
_VISIBILITIES = {"0": False, "false": False, "no": False, "1": True, "2": True, "true": True, "yes": True}


@dataclass(frozen=True, slots=True)
class _Header:
    line: int
    cells: list[str]
    image: int
    split: int | None
    parts: dict[str, dict[str, int]]
    """For each part, the columns of its "x", its "y" and any visibility, "v"."""


def read_keypoint_csv(path: Path, images: Path) -> Keypoints:
    text = read_text(path, MAX_BYTES, "split it into several files")
    separator, line, cells = _find_header(text, path)
    header = _parse_header(line, cells, f"{path}, line {line}")
    rows = [row for row in read_rows(text, separator, path, strict=True) if _is_data(row, header)]
    marks = _decimal_marks(rows, header)
    objects = tuple(_object(cells, header, marks, images, f"{path}, line {line}") for line, cells in rows)
    return Keypoints(f"{path}, line {header.line}", tuple(header.parts), objects)


def _find_header(text: str, path: Path) -> tuple[str, int, list[str]]:
    """The row, among the first and by any separator, that has the most headings of coordinates."""
    best, most = None, 1
    for separator in SEPARATORS:
        for line, cells in islice(read_rows(text, separator, path, strict=False), _MAX_TITLE_ROWS):
            if (count := sum(_part_field(cell) is not None for cell in cells)) > most:
                best, most = (separator, line, cells), count
    if best is None:
        raise UserError(f"{path}, line 1 is not a header of keypoints; add one such as 'image,nose_x,nose_y,...'")
    return best


def _part_field(heading: str) -> tuple[str, str] | None:
    """("nose", "x") from nose_x, Nose X (px), noseX or x_nose."""
    words = part_name(_CAMEL_CASE_FIELD.sub("_", _UNIT.sub("", heading))).split("_")
    if len(words) > 1 and words[-1] in _FIELDS:
        return "_".join(words[:-1]), _FIELDS[words[-1]]
    if len(words) > 1 and words[0] in _FIELDS:
        return "_".join(words[1:]), _FIELDS[words[0]]
    return None


def _parse_header(line: int, cells: list[str], where: str) -> _Header:
    fields: dict[str, dict[str, int]] = defaultdict(dict)
    for column, cell in enumerate(cells):
        if found := _part_field(cell):
            part, field = found
            if fields[part].setdefault(field, column) != column:
                raise UserError(f"{where}: the header has {part}_{field} twice; rename or remove one")
    parts = {part: columns for part, columns in fields.items() if columns.keys() != {"v"}}
    for part, columns in parts.items():
        if lacking := {"x", "y"} - columns.keys():
            raise UserError(f"{where}: the column {part}_{lacking.pop()} is missing; give each part an x and a y")
    check_part_names(list(parts), where)
    names = [re.sub("[^a-z]", "", cell.lower()) for cell in cells]
    image, split = (
        next((name for name in known if name in names), None) for known in (_IMAGE_HEADINGS, _SPLIT_HEADINGS)
    )
    if image is None:
        raise UserError(f"{where}: the column image is missing; add it, with the path of each row's picture")
    if twice := next((name for name in (image, split) if name and names.count(name) > 1), None):
        raise UserError(f"{where}: the header has {twice} twice; rename or remove one")
    return _Header(line, cells, names.index(image), names.index(split) if split else None, parts)


def _is_data(row: Row, header: _Header) -> bool:
    line, cells = row
    is_comment = cells[0].startswith("#") and not any(map(_NUMBER.fullmatch, cells))
    return line > header.line and cells != header.cells and not is_comment  # Joined files repeat their header.


def _decimal_marks(rows: list[Row], header: _Header) -> set[str]:
    """The marks that some coordinate uses in a way that cannot be a mark of thousands, or else the point."""
    columns = [fields[axis] for fields in header.parts.values() for axis in "xy"]
    values = (ungrouped(cells[column]) for _, cells in rows for column in columns if column < len(cells))
    plain = "".join(value for value in values if not _MAYBE_THOUSANDS.fullmatch(value))
    return {mark for mark in ".," if mark in plain} or {"."}


def _object(cells: list[str], header: _Header, marks: set[str], images: Path, where: str) -> LabelledObject:
    if any(cells[len(header.cells) :]):
        raise UserError(f"{where} has more cells than the header; add the missing column, or quote cells with commas")
    cells = cells + [""] * (len(header.cells) - len(cells))
    points = np.array([_point(cells, columns, marks, f"{where}: {part}") for part, columns in header.parts.items()])
    split = None if header.split is None else parse_split(cells[header.split], where)
    return LabelledObject(find_image(cells[header.image], images, where), points, split, where)


def _point(cells: list[str], columns: dict[str, int], marks: set[str], what: str) -> tuple[float, float]:
    if "v" in columns:
        flag = cells[columns["v"]]
        if (visible := _VISIBILITIES.get(re.sub(r"[.,]0+$", "", flag.lower()))) is None:
            raise UserError(f"{what} has the visibility {flag[:40]!r}; write 0 for hidden or 1 for visible")
        if not visible:
            return math.nan, math.nan
    x, y = (_coordinate(ungrouped(cells[columns[axis]]), marks, f"{what}_{axis}") for axis in "xy")
    if math.isnan(x) != math.isnan(y):
        raise UserError(f"{what} has only one coordinate; give both, or write nan in both if it is hidden")
    if (x, y) in _PLACEHOLDERS:
        raise UserError(f"{what} is at ({x:g}, {y:g}), which often stands for hidden; write nan, or its exact place")
    return x, y


def _coordinate(cell: str, marks: set[str], what: str) -> float:
    if cell.lower() == "nan":
        return math.nan
    if not _NUMBER.fullmatch(cell):
        problem = f"{cell[:40]!r} is not a plain number" if cell else "is missing"
        raise UserError(f"{what} {problem}; write pixels such as 83.5, or nan if the part is hidden")
    if (match := _MAYBE_THOUSANDS.fullmatch(cell)) and match[1] not in marks:
        whole, decimal = cell.replace(match[1], ""), cell.replace(",", ".")
        raise UserError(f"{what} {cell!r} could be {whole} or {decimal}0; write that one")
    if abs(value := float(cell.replace(",", "."))) > MAX_COORDINATE:
        raise UserError(f"{what} {cell[:40]!r} is outside any picture; write pixels such as 83.5")
    return value
