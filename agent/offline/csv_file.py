"""The text and the rows of a CSV file, as people and spreadsheets save it."""

import csv
import io
import re
from collections.abc import Iterator
from pathlib import Path

from agent.errors import UserError

SEPARATORS = ",;\t| "
THOUSANDS = re.compile(r"[1-9][0-9]{0,2}([.,])[0-9]{3}")
"""A number whose one mark may be for thousands or for decimals."""

type Row = tuple[int, list[str]]
"""The number of the line where it starts, and its cells."""

_NO_DATA = re.compile(r"[(\[]?(-*|s|sec|seconds|px|pixels?)[)\]]?", re.IGNORECASE)
_GROUPED = re.compile(r"[+-]?[1-9][0-9]{0,2}(?:([.,])[0-9]{3}(?!\1)[.,][0-9]+|[\s'\u2019][0-9]{3}(?:[.,][0-9]+)?)")


def read_text(path: Path, max_bytes: int, fix: str) -> str:
    """`fix` says what to do about a file over the limit. Bytes that are not UTF-8 become U+FFFD."""
    try:
        with path.open("rb") as file:
            data = file.read(max_bytes + 1)
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror}") from None
    if len(data) > max_bytes:
        raise UserError(f"{path} is over the limit of {max_bytes:,} bytes; {fix}")
    # Few columns are read, so notes in another code page do no harm.
    text = data.decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise UserError(f"{path} is not UTF-8 text; save it as CSV UTF-8")
    return text


def read_rows(text: str, separator: str, path: Path, *, strict: bool) -> Iterator[Row]:
    """The rows with more than dashes or units. Bad quoting is an error if `strict`, and otherwise ends them."""
    reader = csv.reader(io.StringIO(text, newline=None), delimiter=separator, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for row in reader:
            cells = [cell.strip() for cell in row]
            if not all(map(_NO_DATA.fullmatch, cells)):
                yield line, cells
            line = reader.line_num + 1
    except csv.Error as cause:
        if strict:
            raise UserError(f"{path}, line {line}: {cause}; check its quotation marks") from None


def ungrouped(cell: str) -> str:
    """A number without its mark of thousands, where that cannot be the decimal mark: 1,300.5 but not 1,300."""
    return re.sub(r"(?<=[0-9])[^0-9]", "", cell, count=1) if _GROUPED.fullmatch(cell) else cell
