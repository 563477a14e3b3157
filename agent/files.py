"""The atomic write."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agent.errors import UserError


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """The old file stays until the new one is whole and on the disk, so a power cut leaves one or the other."""
    unfinished = path.with_name(f".{path.name}.part")
    try:
        with unfinished.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        unfinished.replace(path)
    finally:
        with suppress(OSError):
            unfinished.unlink()


def replace_text(path: Path, text: str) -> None:
    with replacing(path) as file:
        file.write(text.encode())


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    """For a file that a user has named."""
    try:
        yield
    except OSError as cause:
        raise UserError(f"cannot write {path}: {cause.strerror}; choose another place") from None


def exists(path: Path) -> bool:
    """Raises an `OSError` if a permission or a failing disk hides the answer, where `Path.exists` would say no."""
    try:
        path.stat()
    except FileNotFoundError, NotADirectoryError, ValueError:
        return False
    return True
