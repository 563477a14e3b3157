"""Opens either kind of skeleton file."""

from pathlib import Path

from agent.errors import UserError
from agent.offline.actions.archive import read_archive
from agent.offline.actions.pose_lines import read_pose_lines
from agent.offline.actions.sequences import Sequences


def read_sequences(path: Path) -> Sequences:
    """A name that ends in .npz is an archive of arrays, and any other is JSON Lines."""
    try:
        return read_archive(path) if path.suffix.lower() == ".npz" else read_pose_lines(path)
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror or cause}") from None
