"""Graphical models on disk."""

import gzip
import zlib
from pathlib import Path
from typing import BinaryIO, cast

from agent.errors import UserError
from algorithms.graphical import ModelError, PairwiseModel
from algorithms.graphical.uai import read_uai


def load_uai(path: Path) -> PairwiseModel:
    """A `.uai` file, or a gzipped one whose name ends in `.gz`."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as stream:
            return read_uai(cast(BinaryIO, stream))
    except (gzip.BadGzipFile, zlib.error, EOFError) as cause:
        raise UserError(f"cannot unpack {path}: {cause}. If it is plain text, remove .gz from its name") from None
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror}") from None
    except ModelError as cause:
        raise UserError(f"cannot use {path}: {cause}") from None
