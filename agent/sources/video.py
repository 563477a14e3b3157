"""Video files, through PyAV."""

import logging
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from agent.errors import UserError
from agent.sources.frame import Frame, Source, WorkingSize, check_rate, check_size
from agent.sources.pictures import PictureConverter
from agent.sources.timeline import Timeline
from algorithms.background.protocol import DEFAULT_FPS

_TEXT_FORMATS = frozenset({"tty", "bin", "xbin", "adf", "idf"})
"""FFmpeg would play these, and so any long .txt file, as a film of a terminal."""

_NO_TIMESTAMPS: Any = av.format.Flags.no_timestamps.value  # Each PyAV gives it another type.
_CLOCK_MAY_JUMP: Any = av.format.Flags.ts_discont.value

_UNKNOWN_AVI_LENGTH = 2**30
"""What FFmpeg puts in the header when it writes to a pipe."""

LENIENT_TAGS: dict[str, Any] = {"metadata_errors": "replace"} if int(av.__version__.partition(".")[0]) < 19 else {}
"""Before 19, which needs Python 3.12, PyAV refuses a file with a title that is not UTF-8. 19 has no such option."""

_DURATION_SLACK = 1.0
"""Seconds by which a whole file may fall short of the duration in its header."""

_QUICKLY_DECODED_PIXELS = 400 * 300
"""Up to this size, handing a frame to another thread costs more than it saves."""

_log = logging.getLogger(__name__)


class VideoSource(Source):
    """A file's main video stream. If the file is cut off, the frames that it has come first, then the error."""

    def __init__(self, path: Path, fps: float | None = None, working_size: WorkingSize | None = None) -> None:
        check_rate(fps)
        self._path, self._working_size, self._keeps_timestamps = path, working_size, fps is None
        self.files = (path,)
        try:
            # Absolute, or FFmpeg would take the start of "10:15.mp4" for a protocol.
            self._container: InputContainer = av.open(str(path.absolute()), "r", **LENIENT_TAGS)
        except PermissionError:
            raise
        except av.FFmpegError:
            raise UserError(
                f"{path} is not a video, or is truncated before its index; check that it plays, or copy it again"
            ) from None
        try:
            self._stream = self._video_stream()
        except UserError:
            self.close()
            raise
        self._is_avi = self._container.format.name == "avi"
        decoder = self._stream.codec_context
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _QUICKLY_DECODED_PIXELS else 0
        self.fps = fps or self._declared_rate()
        self.length = None if self._stream.frames in (0, _UNKNOWN_AVI_LENGTH) else self._stream.frames

    def __iter__(self) -> Iterator[Frame]:
        timeline = Timeline(self.fps)
        converter = size = None
        for index, picture in enumerate(self._pictures()):
            if converter is None:
                converter, size = PictureConverter(picture, self._working_size), _size_of(picture)
            elif _size_of(picture) != size:
                raise UserError(
                    f"{self._path} changes size from {size} to {_size_of(picture)} at frame {index}; split it there"
                )
            yield converter.frame(picture, timeline.place(self._stamp_of(picture)), index)
        if converter is None:
            raise UserError(f"{self._path} has no frame that can be decoded; check that it plays")

    def close(self) -> None:
        self._container.close()

    def _video_stream(self) -> av.VideoStream:
        films = (s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic)
        stream = next(films, None)
        if stream is None or self._container.format.name in _TEXT_FORMATS:
            raise UserError(f"{self._path} is not a video: it has no video stream")
        if stream.codec_context is None:
            raise UserError(f"{self._path} has a codec that FFmpeg cannot decode; convert it to H.264")
        check_size(self._path, stream.codec_context.width, stream.codec_context.height)
        return stream

    def _pictures(self) -> Iterator[av.VideoFrame]:
        reached, damaged, ends_in_part = 0.0, 0, False
        try:
            # Every stream, since the declared duration is that of the longest, which may be the sound.
            for packet in self._container.demux():
                if packet.size:
                    reached, ends_in_part = max(reached, _end_of(packet)), packet.is_corrupt
                # Not `stream_index`, which is 0 in the empty packet that ends each stream.
                if packet.stream is self._stream:
                    try:
                        yield from self._stream.decode(packet)
                    except av.InvalidDataError:
                        damaged += 1
        except av.FFmpegError as cause:
            raise UserError(
                f"{self._path} is damaged after {reached:.1f} s ({cause.strerror}); copy it again"
            ) from None
        if ends_in_part or reached + max(_DURATION_SLACK, 2 / self.fps) < self._declared_duration():
            raise UserError(
                f"{self._path} is truncated after {reached:.1f} s; "
                "copy it again, or keep what there is with: ffmpeg -i FILE -c copy NEW.mkv"
            )
        if damaged:
            _log.warning("%s: skipped %d damaged frames", self._path, damaged)

    def _stamp_of(self, picture: av.VideoFrame) -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        ticks = picture.dts if self._is_avi else picture.pts
        if ticks is None or not self._keeps_timestamps or not self._stream.time_base:
            return None
        return float(ticks * self._stream.time_base)

    def _declared_rate(self) -> float:
        # For a bare stream, as rpicam-vid writes, only the codec knows: the container always says 25.
        is_bare = self._container.format.flags & _NO_TIMESTAMPS
        return float((self._stream.codec_context.framerate if is_bare else self._stream.guessed_rate) or DEFAULT_FPS)

    def _declared_duration(self) -> float:
        if self._container.format.flags & _CLOCK_MAY_JUMP or self._stream.frames == _UNKNOWN_AVI_LENGTH:
            return 0.0  # None is stated, and FFmpeg's guess is wrong if the clock wraps or starts again.
        if self._is_avi:
            # FFmpeg shortens the duration of a cut-off AVI to fit the file, but leaves its count of ticks.
            return float(self._stream.frames * (self._stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base


def _end_of(packet: "av.Packet[av.stream.Stream]") -> float:
    return float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * (packet.time_base or 0))


def _size_of(picture: av.VideoFrame) -> str:
    return f"{picture.width}x{picture.height}"
