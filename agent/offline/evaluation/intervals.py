"""Reads labelled intervals from a CSV file, as people and spreadsheets save them."""

import re
import unicodedata
from collections.abc import Iterator
from pathlib import Path

from agent.errors import UserError
from agent.offline.csv_file import SEPARATORS, THOUSANDS, Row, read_rows, read_text, ungrouped
from algorithms.metrics import Interval

MAX_BYTES = 4_000_000

_HEADINGS = (("start", "begin", "from", "onset"), ("end", "stop", "to", "until", "finish", "offset"))
_FILLERS = {"t", "time", "at", "in", "s", "sec", "secs", "second", "seconds"}
_TIME = re.compile(
    r"(?:(?:([0-9]{1,4}):)?([0-9]{1,4}):)?"
    r"\+?((?:[0-9]{1,9}(?:[.,][0-9]*)?|[.,][0-9]+)(?:e[+-]?[0-9]{1,2})?) ?(?:s|sec)?"
)
_CLOCK_FORMAT = re.compile(r"(h+:)?m+:s+")
_NOT_A_COMMENT = re.compile(r"#(n/a|[a-z/0]+[!?]|#+|[0-9]+)")  # A spreadsheet's errors, and numbered rows.
_FORMS = "write seconds such as 83.5, or 1:23.5, or 0:01:23.5"


def read_intervals(path: Path) -> list[Interval]:
    """The columns `start` and `end`, or the first two if there is no header. A header alone means no intervals."""
    text = unicodedata.normalize("NFKC", read_text(path, MAX_BYTES, "give a CSV file of intervals")).lower()
    rows, columns, width = _table(text, path)
    doubtful = _doubtful_marks(rows, columns)
    intervals = []
    for line, cells in rows:
        where = f"{path}, line {line}"
        if _columns(cells) == columns:  # Files that were joined repeat their header.
            continue
        if any(cells[width:]) and all(map(str.isdigit, cells[min(columns) : min(columns) + 3])):
            raise UserError(f"{where} has more cells than the header; write decimals with a point, or quote them")
        start, end = (ungrouped(cells[column]) if column < len(cells) else "" for column in columns)
        interval = Interval(
            _seconds(start, doubtful, f"{where}: the start"), _seconds(end, doubtful, f"{where}: the end")
        )
        if interval.end < interval.start:
            raise UserError(f"{where}: the end {end} is before the start {start}; correct one of them")
        intervals.append(interval)
    return sorted(set(intervals))


def _table(text: str, path: Path) -> tuple[list[Row], tuple[int, int], int]:
    """The rows of data, the columns of start and end, and how many columns there should be."""
    for separator in SEPARATORS:
        rows = _rows(text, separator, path, strict=False)
        for header_line, cells in rows:
            if columns := _columns(cells):
                body = [row for row in _rows(text, separator, path, strict=True) if row[0] > header_line]
                return body, columns, len(cells)
            if sum(bool(_TIME.fullmatch(cell)) for cell in cells) >= 2:
                break
    for separator in reversed(SEPARATORS):  # The comma comes last, since it may be the decimal mark.
        _, first = next(_rows(text, separator, path, strict=False), (0, []))
        times = [bool(_TIME.fullmatch(cell)) and not cell.endswith(",") for cell in first]
        if times[:2] == [True, True] and not any(times[2:]):
            return list(_rows(text, separator, path, strict=True)), (0, 1), len(first)
    raise UserError(f"{path} has no header that names the columns start and end; add the line 'start,end', in seconds")


def _rows(text: str, separator: str, path: Path, *, strict: bool) -> Iterator[Row]:
    return (row for row in read_rows(text, separator, path, strict=strict) if not _is_comment(row[1]))


def _is_comment(cells: list[str]) -> bool:
    is_data = any(cells[1:]) and (_NOT_A_COMMENT.fullmatch(cells[0]) or _columns(cells))
    return cells[0].startswith("#") and not is_data


def _columns(cells: list[str]) -> tuple[int, int] | None:
    names = [
        "".join(
            word for word in re.findall("[a-z]+", _CLOCK_FORMAT.sub("", cell)) if word not in _FILLERS
        ).removesuffix("time")
        for cell in cells
    ]
    start, end = (next((names.index(name) for name in known if name in names), None) for known in _HEADINGS)
    return None if start is None or end is None else (start, end)


def _doubtful_marks(rows: list[Row], columns: tuple[int, int]) -> str:
    """What may mark thousands: the comma, and also the point if some time has a decimal comma."""
    times = (ungrouped(cells[column]) for _, cells in rows for column in columns if column < len(cells))
    return (
        ",." if any("," in time and _TIME.fullmatch(time) and not THOUSANDS.fullmatch(time) for time in times) else ","
    )


def _seconds(cell: str, doubtful: str, what: str) -> float:
    if not (match := _TIME.fullmatch(cell)):
        raise UserError(f"{what} {f'{cell[:40]!r} is not a time' if cell else 'is missing'}; {_FORMS}")
    if (grouped := THOUSANDS.fullmatch(cell)) and grouped[1] in doubtful:
        whole, decimal = cell.replace(grouped[1], ""), cell.replace(",", ".")
        raise UserError(f"{what} {cell!r} could be {whole} or {decimal}0; write that one")
    hours, minutes, seconds = int(match[1] or 0), int(match[2] or 0), float(match[3].replace(",", "."))
    if (match[2] and seconds >= 60) or (match[1] and minutes >= 60):
        raise UserError(f"{what} {cell!r} has over 59 minutes or seconds; {_FORMS}")
    return 3600 * hours + 60 * minutes + seconds
