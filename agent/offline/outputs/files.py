"""Checks that an output loses neither an input nor an earlier result. Call them before the work."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from agent.errors import UserError
from agent.files import exists, explaining_failure


def refuse_overwriting(path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """Changes nothing on the disk. A pipe or a device passes."""
    with explaining_failure(path):
        if exists(path) and any(map(path.samefile, inputs)):
            raise UserError(f"{path} is one of the inputs; choose another name")
        if path.is_file() and not overwrite:
            raise UserError(f"{path} exists; choose another name or add --overwrite")


def refuse_input_folder(folder: Path, inputs: Iterable[Path], option: str) -> None:
    """`option` chose the folder. An input counts as in it if either the file or a link to it is."""
    with explaining_failure(folder):
        place = folder.resolve()
        if any(place in (file.resolve().parent, file.parent.resolve()) for file in inputs):
            raise UserError(f"{folder} holds the source itself; give {option} a new or empty folder")


def check_output(path: Path, inputs: Iterable[Path], *, overwrite: bool) -> None:
    """For a file that is written only after all the work. Makes its folder, and tries writing there."""
    with explaining_failure(path):
        if exists(path) and not path.is_file():
            raise UserError(f"{path} is not a file; give --output the name of one")
        refuse_overwriting(path, inputs, overwrite=overwrite)
        path.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=path.parent).close()
