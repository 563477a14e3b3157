"""Finds the pictures of an MJPEG stream by their own markers, since cameras get boundaries and lengths wrong."""

import re
from collections.abc import Iterable, Iterator

from agent.errors import UserError

MAX_PICTURE_BYTES = 2**26
JPEG_START = b"\xff\xd8\xff"

_START, _END = 0xD8, 0xD9
_MARKER = re.compile(rb"\xff[\xc0-\xcf\xd8-\xfe]")
"""All but the restart markers, which lie within a scan. Between the start and the end, each has a length."""


def split_jpegs(chunks: Iterable[bytes]) -> Iterator[bytes]:
    """Each as soon as its last byte has come. One that is cut short is given too, for the decoder to judge."""
    data, at, is_inside = bytearray(), 0, False
    for chunk in chunks:
        data += chunk
        while True:
            if not is_inside:
                if (start := data.find(JPEG_START)) < 0:
                    del data[: 1 - len(JPEG_START)]
                    break
                del data[:start]
                at, is_inside = 2, True
            if (marker := _MARKER.search(data, at)) is None:
                at = max(at, len(data) - 1)
                break
            at, kind = marker.start(), data[marker.start() + 1]
            if kind in (_START, _END):
                length = at + 2 if kind == _END else at
                yield bytes(data[:length])
                del data[:length]
                is_inside = False
            elif at + 4 <= len(data):
                # Skipped whole, since it may hold a thumbnail with markers of its own.
                at += 2 + int.from_bytes(data[at + 2 : at + 4], "big")
            else:
                break
        check_length(len(data))


def check_length(length: int) -> None:
    if length > MAX_PICTURE_BYTES:
        raise UserError(f"a picture is over {MAX_PICTURE_BYTES >> 20} MB long; use the camera's substream")


class Multipart:
    """Pictures as a file in the strict form that FFmpeg's `mpjpeg` reads. Its `mjpeg` would hold each one back."""

    def __init__(self, pictures: Iterator[bytes]) -> None:
        self.failure: UserError | None = None
        """Why it ended. An exception cannot pass through FFmpeg."""
        self._pictures = pictures
        self._unread = memoryview(b"")

    def read(self, size: int) -> bytes:
        try:
            if not self._unread and (picture := next(self._pictures, None)):
                head = b"\r\n--part\r\nContent-Type: image/jpeg\r\nContent-Length: %d\r\n\r\n" % len(picture)
                self._unread = memoryview(head + picture)
        except UserError as cause:
            self.failure = cause
        given, self._unread = self._unread[:size], self._unread[size:]
        return bytes(given)
