"""Writes, finishes and rewrites the file of a stored event. Long work yields after each entry."""

import os
import struct
import zipfile
import zlib
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO

import numpy as np

from agent.files import exists
from agent.state.events.late_regions import Regions
from agent.state.events.stored_event import CUT, SUFFIX, StoredEvent, frame_entry
from algorithms.arrays import Array

UNFINISHED, COPY = ".part", ".copy"

_LOCAL_HEADER = struct.Struct("<4s4xH4xIIIHH")  # Signature, method, checksum, two sizes, and two lengths.
_ENTRY_OVERHEAD = 512  # Bytes: an entry's headers, and its line in the archive's directory.


class EventFile:
    """An archive that takes its proper name once it is whole and on the disk. It goes on from the file's position."""

    def __init__(self, file: BinaryIO, entries: Sequence[zipfile.ZipInfo] = ()) -> None:
        self.path = Path(file.name)
        self._file = file
        self._archive = zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=1)
        self._archive.filelist += entries

    def size_with(self, array: Array) -> float:
        """No less than the size of the finished file, with this array and a note of a cut."""
        # Deflate can add a little to noise.
        return self._file.tell() + array.nbytes * 1.01 + _ENTRY_OVERHEAD * (len(self._archive.filelist) + 2)

    def write(self, name: str, array: Array) -> None:
        with self._archive.open(f"{name}.npy", "w") as entry:
            np.save(entry, array, allow_pickle=False)

    def finish(self, cut: str | None) -> None:
        if cut is not None:
            self.write(CUT, np.array(cut))
        self._archive.close()
        self._file.flush()
        os.fsync(self._file.fileno())
        self._file.close()
        self.path.replace(self.path.with_suffix(SUFFIX))

    def close(self) -> None:
        for each in (self._archive, self._file):
            with suppress(OSError, ValueError):
                each.close()


def salvage(path: Path) -> Iterator[None]:
    """Finish, in place, an event whose writing broke off. Raises a ValueError if it holds no frame."""
    entries, end = [], 0
    with path.open("r+b") as file:
        while (entry := _whole_entry(file, path.stat().st_size)) and entry.filename != f"{CUT}.npy":
            entries.append(entry)
            end = file.tell()
            yield
        if not any(entry.filename.startswith("frame/") for entry in entries):
            raise ValueError("it holds no frame")
        file.truncate(file.seek(end))
        event = EventFile(file, entries)
        try:
            event.finish("its writing was interrupted")
        finally:
            event.close()


def blank(path: Path, regions: Sequence[Regions]) -> Iterator[None]:
    """Replace the event by a copy with these regions blanked, unless they are already."""
    with StoredEvent(path, late_regions=regions) as clip:
        if not clip.hides_more:
            return
        copy = EventFile(path.with_suffix(COPY).open("wb"))
        try:
            copy.write("header", clip.header.entry())
            for frame in clip.frames():
                copy.write(frame_entry(frame), frame.image)
                yield
                if not exists(path):  # It has made room for a newer one.
                    return
            copy.finish(clip.cut)
        finally:
            copy.close()
            copy.path.unlink(missing_ok=True)


def _whole_entry(file: BinaryIO, file_size: int) -> zipfile.ZipInfo | None:
    """The entry at the file's position. Each states its own size and checksum, so no directory is needed."""
    offset = file.tell()
    with suppress(struct.error, zlib.error, UnicodeError):
        signature, method, checksum, packed, size, name, extra = _LOCAL_HEADER.unpack(file.read(_LOCAL_HEADER.size))
        if signature == b"PK\3\4" and size and packed < file_size - offset:
            entry = zipfile.ZipInfo(file.read(name).decode())
            file.seek(extra, os.SEEK_CUR)
            if zlib.crc32(zlib.decompressobj(-zlib.MAX_WBITS).decompress(file.read(packed), size)) == checksum:
                entry.header_offset, entry.compress_type, entry.CRC = offset, method, checksum
                entry.compress_size, entry.file_size = packed, size
                return entry
    return None
