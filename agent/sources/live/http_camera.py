"""A camera at an HTTP address: MJPEG, one picture for each request, or any other video that FFmpeg reads."""

import time
from collections.abc import Iterator
from itertools import chain, count, islice

import av
from requests import Response

from agent.errors import UserError
from agent.sources.live.base import HEARTBEAT_SECONDS, Frames
from agent.sources.live.http_client import Client
from agent.sources.live.mjpeg import JPEG_START, Multipart, check_length, split_jpegs
from agent.sources.live.stream import QUICK_START, NetworkStream
from agent.sources.pictures import converter_for
from algorithms.background.base import MAX_PIXELS

SNAPSHOT_FPS = 5.0
"""Enough to follow someone who walks, and little enough for a camera that encodes each picture on request."""

_NO_PICTURE = "its answer holds no picture"
_PNG_START = b"\x89PNG"
_STARTS = (JPEG_START, _PNG_START, b"--")


class HttpCamera(NetworkStream):
    def connect(self) -> Frames:
        pin = self._check_certificate()
        with Client(self._address, self.timeout, self._trust, pin) as client, client.fetch() as response:
            if pictures := self._files(client, response):
                first = list(islice(pictures, 2))
                if not first:
                    raise UserError(_NO_PICTURE)
                if len(first) == 1:
                    yield from self._poll(client, first[0])
                else:
                    yield from self._follow(Multipart(chain(first, pictures)))
        yield from self._demux(self._address.url, None, self._options(pin))

    def _files(self, client: Client, response: Response) -> Iterator[bytes] | None:
        """Its pictures, or None for other video. The first bytes decide, since cameras mislabel what they send."""
        body, head = client.body(response), b""
        while len(head.lstrip()) < len(_PNG_START) and len(head) < 1024 and (chunk := next(body, None)):
            head += chunk
        kind, chunks = response.headers.get("Content-Type", "").lower(), chain([head], body)
        if head.startswith(_PNG_START) or (
            head.startswith(JPEG_START) and kind.startswith("image/") and "Content-Length" in response.headers
        ):
            return iter([_whole(chunks)])
        if kind.startswith(("multipart/", "image/jp")) or head.lstrip().startswith(_STARTS):
            return self._split(chunks)
        if kind.startswith("text/html") and head.lstrip().startswith(b"<"):
            raise UserError("it gives a web page; use the address of the camera's stream or snapshot")
        return None

    def _split(self, chunks: Iterator[bytes]) -> Iterator[bytes]:
        def timely() -> Iterator[bytes]:
            for chunk in chunks:
                yield chunk
                if time.monotonic() - asked > 2 * self.timeout:
                    raise UserError("data arrives, but no JPEG picture")

        asked = time.monotonic()
        for picture in split_jpegs(timely()):
            yield picture
            asked = time.monotonic()

    def _follow(self, stream: Multipart) -> Frames:
        try:
            yield from self._demux(stream, "mpjpeg", QUICK_START)
        except UserError as cause:
            raise stream.failure or cause from None

    def _poll(self, client: Client, first: bytes) -> Frames:
        """One request at a time. A failed one costs one picture, since the next will probably do."""
        interval = 1 / (self.settings.fps or SNAPSHOT_FPS)
        converter, due, last_intact = None, time.monotonic(), time.monotonic()
        for index in count():
            try:
                picture = _decoded(self._snapshot(client) if index else first)
            except UserError:
                if time.monotonic() - last_intact > self.timeout:
                    raise
                yield None
            else:
                converter = converter_for(picture, converter, self._working_size)
                last_intact = time.monotonic()
                yield converter.frame(picture, 0.0, index)
            due = max(due + interval, time.monotonic())
            while (wait := due - time.monotonic()) > 0:
                time.sleep(min(wait, HEARTBEAT_SECONDS))
                yield None

    def _snapshot(self, client: Client) -> bytes:
        with client.fetch() as response:
            # Asking for a second reads to the end, which keeps the connection for the next request.
            pictures = list(islice(self._files(client, response) or (), 2))
        if not pictures:
            raise UserError(_NO_PICTURE)
        return pictures[0]


def _whole(chunks: Iterator[bytes]) -> bytes:
    data = bytearray()
    for chunk in chunks:
        data += chunk
        check_length(len(data))
    return bytes(data)


def _decoded(data: bytes) -> av.VideoFrame:
    decoder = av.CodecContext.create("png" if data.startswith(_PNG_START) else "mjpeg", "r")
    assert isinstance(decoder, av.VideoCodecContext)
    decoder.thread_count, decoder.options = 1, {"err_detect": "explode", "max_pixels": str(MAX_PIXELS)}
    try:
        return decoder.decode(av.Packet(data))[0]
    except av.FFmpegError, IndexError:
        raise UserError("its pictures are damaged or too large") from None
