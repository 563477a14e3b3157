"""Writing a file without losing the user's work or an earlier result."""

import tempfile
from collections.abc import Iterable
from pathlib import Path

from agent.errors import UserError
from agent.files import explaining_failure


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
