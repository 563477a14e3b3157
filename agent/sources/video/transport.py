"""Reads an MPEG transport stream for FFmpeg, which stops at a hole and keeps its decoder when the codec changes."""

import re
from functools import lru_cache
from pathlib import Path

import numpy as np

_PACKET, _SYNC = 188, b"G"
_STRIDES = (188, 192, 204)  # Blu-ray adds a time to each packet, and DVB an error-correcting code.
_RUN = 4
_IN_STEP = [re.compile(b"G(?=(?:.{%d}G){%d})" % (stride - 1, _RUN), re.DOTALL) for stride in _STRIDES]
_LOOK_AHEAD = max(_STRIDES) * (_RUN + 1)
_CHUNK_BYTES = 2**18
_PAT, _PMT = 0, 2
_VIDEO_TYPES = frozenset({0x01, 0x02, 0x10, 0x1B, 0x21, 0x24, 0x33, 0x42, 0xD1, 0xD2, 0xD4, 0xEA})


class TransportStream:
    """A file of whole packets only. It seems to end where another recording is joined on, until `next_part`."""

    def __init__(self, path: Path) -> None:
        self._file = path.open("rb")
        self._raw, self._ready = b"", b""
        self._stride: int | None = None
        self._programs: set[bytes] = set()
        self._video_streams: dict[bytes, list[bytes]] = {}
        self._latest_pat = b""
        self._given = 0
        self._is_at_join = self._has_begun = False
        self.holes: list[int] = []
        """Where in this part bytes were left out."""
        self.unread = 0
        """Bytes since the last whole packet."""

    def read(self, size: int) -> bytes:
        while not self._ready and not self._is_at_join and self._take():
            pass
        data, self._ready = self._ready[:size], self._ready[size:]
        self._given += len(data)
        return data

    def next_part(self) -> bool:
        """Whether there is one."""
        if not self._is_at_join:
            return False
        self._ready, self._given, self._is_at_join = self._latest_pat, 0, False
        self._programs, self._video_streams, self.holes = set(), {}, []
        return True

    def close(self) -> None:
        self._file.close()

    def _take(self) -> bool:
        """Make the next run of packets ready, or pass over what is none. False at the file's end."""
        self._raw += self._file.read(max(_CHUNK_BYTES - len(self._raw), 0))
        raw, is_last = self._raw, len(self._raw) < _CHUNK_BYTES
        if not raw:
            return False
        if self._stride is None:
            found = [(at.start(), n) for n, each in zip(_STRIDES, _IN_STEP, strict=True) if (at := each.search(raw))]
            skipped, self._stride = min(found) if found else (len(raw) - (0 if is_last else _LOOK_AHEAD), None)
            self._raw, self.unread = raw[skipped:], self.unread + skipped
            return True
        stride = self._stride
        syncs = raw[: max(len(raw) - (_PACKET if is_last else stride) + 1, 0) : stride]
        if not (count := len(syncs) - len(syncs.lstrip(_SYNC))):
            self._stride = None
            return True
        if self.unread > stride - _PACKET and self._has_begun:
            self.holes.append(self._given)
        self.unread, self._has_begun = 0, True
        packets = np.frombuffer(raw.ljust(count * stride), np.uint8, count * stride).reshape(count, stride)[:, :_PACKET]
        for number in np.flatnonzero(packets[:, 1] & 0x40).tolist():  # Those in which a table may start.
            if self._starts_another(packets[number].tobytes()):
                count, self._is_at_join = number, True
                break
        self._ready, self._raw = packets[:count].tobytes(), raw[count * stride :]
        return True

    def _starts_another(self, packet: bytes) -> bool:
        payload = packet[5 + packet[4] :] if packet[3] & 0x20 else packet[4:]
        table = payload[1 + payload[0] :] if payload else b""
        length = 3 + (int.from_bytes(table[1:3], "big") & 0xFFF)
        if not 16 <= length <= len(table) or table[0] not in (_PAT, _PMT) or _checksum(table[:length]):
            return False
        if table[0] == _PAT:
            earlier, self._latest_pat = self._programs, packet
            self._programs = {table[at : at + 4] for at in range(8, length - 4, 4) if any(table[at : at + 2])}
            return bool(earlier) and earlier.isdisjoint(self._programs)
        videos, at = [], 12 + (int.from_bytes(table[10:12], "big") & 0xFFF)
        while at < length - 4:
            videos += [table[at : at + 3]] * (table[at] in _VIDEO_TYPES)
            at += 5 + (int.from_bytes(table[at + 3 : at + 5], "big") & 0xFFF)
        return bool(videos) and self._video_streams.setdefault(table[3:5], videos)[0] not in videos


@lru_cache(maxsize=64)
def _checksum(table: bytes) -> int:
    """MPEG's CRC-32, which is 0 over an intact table."""
    value = 0xFFFFFFFF
    for byte in table:
        value ^= byte << 24
        for _ in range(8):
            value = (value << 1) ^ (0x104C11DB7 if value >> 31 else 0)
    return value
