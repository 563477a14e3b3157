"""Writing a file without losing the user's work or an earlier result."""

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from agent.errors import UserError


@contextmanager
def explaining_failure(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as cause:
        raise UserError(f"cannot write {path}: {cause.strerror}; choose another place") from None


def check_output(path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Call before the work, so that none is lost to a wrong name."""
    with explaining_failure(path):
        if path.exists():
            if not path.is_file():
                raise UserError(f"{path} is not a file; give --output the name of one")
            if any(map(path.samefile, inputs)):
                raise UserError(f"{path} is one of the inputs; give --output another name")
            if not overwrite:
                raise UserError(f"{path} exists; choose another name or add --overwrite")
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """An earlier file stays until the new one is whole."""
    with explaining_failure(path), tempfile.TemporaryDirectory(prefix=".", dir=path.parent) as folder:
        draft = Path(folder, path.name)
        with draft.open("wb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
