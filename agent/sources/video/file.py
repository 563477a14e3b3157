"""Opens a video file, chooses its main stream, and reads what its header declares."""

from collections import Counter
from contextlib import suppress
from pathlib import Path

import av
from av.container import InputContainer

from agent.errors import UserError
from agent.sources.frame import check_size
from agent.sources.video.containers import MendedFragments, broken_fragments
from agent.sources.video.transport import TransportStream
from algorithms.background.protocol import DEFAULT_FPS

_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
"""FFmpeg would play these, and so any long .txt file, as a film of a terminal."""

_NO_TIMESTAMPS = av.format.Flags.no_timestamps.value
_CLOCK_MAY_JUMP = av.format.Flags.ts_discont.value

_UNKNOWN_AVI_LENGTH = 2**30
"""What FFmpeg puts in the header when it writes to a pipe."""

_QUICKLY_DECODED_PIXELS = 400 * 300
"""Up to this size, handing a frame to another thread costs more than it saves."""


class VideoFile:
    """MPEG-TS and broken fragmented MP4 go through a `reader` of ours, so that FFmpeg gets past their damage."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.reader: TransportStream | MendedFragments | None = None
        self.broken: list[range] = []
        self.container = self._open()
        self.format = self.container.format.name.partition(",")[0]
        try:
            if self.format == "mpegts" and path.is_file():
                self.reader = TransportStream(path)
            elif self.format == "mov" and path.is_file() and (broken := broken_fragments(path)):
                self.reader, self.broken = MendedFragments(path, broken), broken
            self.start_part()
        except UserError:
            self.close()
            raise
        self.fps = self._declared_rate()
        self.length = None if self.stream.frames in (0, _UNKNOWN_AVI_LENGTH) else self.stream.frames

    def close(self) -> None:
        self.container.close()
        if self.reader is not None:
            self.reader.close()

    def start_part(self) -> None:
        """Set up the decoder for the file, or for the next of the recordings joined in a transport stream."""
        if self.reader is not None:
            self.container.close()
            self.container = self._open()
        self.stream = self._video_stream()
        decoder = self.stream.codec_context
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _QUICKLY_DECODED_PIXELS else 0

    def stamp_of(self, picture: av.VideoFrame) -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        ticks = picture.dts if self.format == "avi" else picture.pts
        return None if ticks is None or not self.stream.time_base else float(ticks * self.stream.time_base)

    def declared_duration(self) -> float:
        if self.container.format.flags & _CLOCK_MAY_JUMP or self.stream.frames == _UNKNOWN_AVI_LENGTH:
            return 0.0  # None is stated, and FFmpeg's guess is wrong if the clock wraps or starts again.
        if self.format == "avi":
            # FFmpeg shortens the duration of a cut-off AVI to fit the file, but leaves its count of ticks.
            return float(self.stream.frames * (self.stream.time_base or 0))
        return (self.container.duration or 0) / av.time_base

    def _declared_rate(self) -> float:
        # For a bare stream, as rpicam-vid writes, only the codec knows: the container always says 25.
        is_bare = self.container.format.flags & _NO_TIMESTAMPS
        return float((self.stream.codec_context.framerate if is_bare else self.stream.guessed_rate) or DEFAULT_FPS)

    def _open(self) -> InputContainer:
        # Absolute, or FFmpeg would take the start of "10:15.mp4" for a protocol.
        file = self.reader or str(self.path.absolute())
        try:
            return av.open(file, "r", self.format if self.reader else None)
        except PermissionError:
            raise
        except av.FFmpegError:
            raise UserError(
                f"{self.path} is not a video, or is truncated before its index; check that it plays, or copy it again"
            ) from None

    def _video_stream(self) -> av.VideoStream:
        videos = [s for s in self.container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if len(videos) > 1 and self.reader is None and self.path.is_file():
            videos = self._without_stills(videos) or videos
        stream = next(iter(videos), None)
        if stream is None or self.container.format.name in _TEXT_FORMATS:
            raise UserError(f"{self.path} is not a video: it has no video stream")
        if stream.codec_context is None:
            raise UserError(f"{self.path} has a codec that FFmpeg cannot decode; convert it to H.264")
        check_size(self.path, stream.codec_context.width, stream.codec_context.height)
        return stream

    def _without_stills(self, videos: list[av.VideoStream]) -> list[av.VideoStream]:
        """A cover picture is not always flagged as one."""
        counts: Counter[int] = Counter()
        with self._open() as container, suppress(av.FFmpegError):
            for packet in container.demux():
                counts[packet.stream_index] += bool(packet.size)
                if counts[videos[0].index] > 1:
                    break
        return [video for video in videos if counts[video.index] > 1]
