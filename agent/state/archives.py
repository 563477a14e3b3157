"""Arrays out of NumPy archives that may be damaged."""

import lzma
import zipfile
import zlib
from tokenize import TokenError

import numpy as np

from algorithms.arrays import Array

DAMAGE = (
    *(zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError),
    *(SyntaxError, TokenError, MemoryError),  # NumPy reads an entry's header as Python.
    *(LookupError, TypeError, ValueError, OverflowError),
)
"""What a damaged archive raises, while it is read or when its values are used."""


def read_entry(archive: zipfile.ZipFile, name: str) -> Array:
    """The array in `name`.npy, under a right checksum and without pickle."""
    if archive.getinfo(f"{name}.npy").compress_type == zipfile.ZIP_ZSTANDARD:
        raise zipfile.BadZipFile  # NumPy writes none, and not every Python has the module that names its errors.
    with archive.open(f"{name}.npy") as entry:
        array = np.lib.format.read_array(entry, allow_pickle=False)
        if entry.read(1):  # The checksum is only compared at the entry's end.
            raise zipfile.BadZipFile
    return array


def entry_names(archive: zipfile.ZipFile) -> list[str]:
    return [name.removesuffix(".npy") for name in archive.namelist()]


def unpacked_bytes(archive: zipfile.ZipFile, prefix: str = "") -> int:
    return sum(entry.file_size for entry in archive.infolist() if entry.filename.startswith(prefix))
