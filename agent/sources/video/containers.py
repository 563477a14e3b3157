"""Finds where the structure of an MP4 or Matroska file is broken, which FFmpeg passes over without an error."""

import io
import struct
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

_SEARCH_BYTES = 2**20

_SEGMENT, _CLUSTER = b"\x18\x53\x80\x67", b"\x1f\x43\xb6\x75"
_IN_CLUSTER = {bytes.fromhex(each) for each in ("e7", "a3", "a0", "a7", "ab", "af", "5854", "ec", "bf")}
_BESIDE_CLUSTER = {
    bytes.fromhex(each)
    for each in ("1a45dfa3", "114d9b74", "1549a966", "1654ae6b", "1c53bb6b", "1941a469", "1043a770", "1254c367")
}


def broken_fragments(path: Path) -> list[range]:
    """The bytes of a fragmented MP4 that belong to no box. An empty range at its end means that it is cut off."""
    broken, at, size, is_fragmented = [], 0, path.stat().st_size, False
    with path.open("rb") as file:
        while at < size:
            file.seek(at)
            length, kind, long_length = struct.unpack(">I4sQ", file.read(16).ljust(16, b"\0"))
            length = {0: size - at, 1: long_length}.get(length, length)
            is_fragmented |= kind == b"moof"
            if kind == b"mfra" or (kind == b"mdat" and not is_fragmented and at + length >= size):
                break
            if length >= 8 and kind.isalnum() and (at + length <= size or kind in (b"moof", b"mdat")):
                at += length
            else:
                # A fragment's own header comes first in it.
                resumes = _find(file, b"moof\0\0\0\x10mfhd", at + 12, size + 4) - 4
                is_fragmented |= resumes < size
                broken.append(range(at, resumes))
                at = resumes
    return [*broken, *[range(size, size)] * (at > size)] if is_fragmented else []


def broken_clusters(path: Path) -> Iterator[range]:
    """The bytes of a Matroska file that belong to no element. An empty range at its end means that it is cut off."""
    at, end = 0, (size := path.stat().st_size)
    with path.open("rb") as file:
        while at < min(end, size):
            file.seek(at)
            name, coded = _number(file), _number(file)
            unknown = (1 << 7 * len(coded)) - 1
            length = int.from_bytes(coded, "big") & unknown
            if coded and name in (_SEGMENT, _CLUSTER):
                at = file.tell()
                end = at + length if name == _SEGMENT and length not in (0, unknown) else end
            elif coded and (name in _IN_CLUSTER or name in _BESIDE_CLUSTER):
                at = file.tell() + length
            else:
                start, at = at, _find(file, _CLUSTER, at + 1, size)
                yield range(start, at)
    if max(at, end) > size:
        yield range(size, size)


class MendedFragments(io.FileIO):
    """An MP4 in which each broken range reads as a box of padding, so that FFmpeg finds the fragments after it."""

    def __init__(self, path: Path, broken: Sequence[range]) -> None:
        super().__init__(path)
        self._patches = {
            each.start: struct.pack(">I4s", len(each), b"free")
            if len(each) < 2**32
            else struct.pack(">I4sQ", 1, b"free", len(each))
            for each in broken
            if len(each) >= 8
        }

    def read(self, size: int | None = -1, /) -> bytes:
        start, data = self.tell(), bytearray(super().read(size))
        for at, patch in self._patches.items():
            if (first := max(at, start)) < (last := min(at + len(patch), start + len(data))):
                data[first - start : last - start] = patch[first - at : last - at]
        return bytes(data)


def _number(file: BinaryIO) -> bytes:
    """An EBML variable-length integer, whose leading zeros give its length. Empty if there is none."""
    first = file.read(1).strip(b"\0")
    return first and first + file.read(8 - first[0].bit_length())


def _find(file: BinaryIO, pattern: bytes, start: int, otherwise: int) -> int:
    while file.seek(start) and len(data := file.read(_SEARCH_BYTES + len(pattern))) >= len(pattern):
        if (at := data.find(pattern)) >= 0:
            return start + at
        start += _SEARCH_BYTES
    return otherwise
