"""Video files, through PyAV."""

import logging
import math
from array import array
from bisect import bisect_left
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import Any

import av
from av.container import InputContainer

from agent.errors import UserError
from agent.sources.containers import MendedFragments, broken_clusters, broken_fragments
from agent.sources.frame import Frame, Source, WorkingSize, check_rate, check_size
from agent.sources.losses import Losses
from agent.sources.pictures import PictureConverter
from agent.sources.timeline import Timeline
from agent.sources.transport import TransportStream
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

_JOIN_PACKETS = 3
"""Where two transport streams are joined, FFmpeg calls a packet corrupt, and a key frame comes within this many."""

_STRAY_SECONDS, _STRAY_PICTURES = 1.0, 8
"""A picture counts as astray if it is this much older than one of that many before it."""

_log = logging.getLogger(__name__)


class VideoSource(Source):
    """A file's main video stream. If the file is damaged, all frames that can be decoded come first, then the error."""

    def __init__(self, path: Path, fps: float | None = None, working_size: WorkingSize | None = None) -> None:
        check_rate(fps)
        self._path, self._working_size, self._keeps_timestamps = path, working_size, fps is None
        self.files = (path,)
        self._reader: TransportStream | MendedFragments | None = None
        self._broken: list[range] = []
        self._container = self._open()
        self._format = self._container.format.name.partition(",")[0]
        try:
            if self._format == "mpegts" and path.is_file():
                self._reader = TransportStream(path)
            elif self._format == "mov" and path.is_file() and (broken := broken_fragments(path)):
                self._reader, self._broken = MendedFragments(path, broken), broken
            self._start_part()
        except UserError:
            self.close()
            raise
        self._own_rate = self._declared_rate()
        self.fps = fps or self._own_rate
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
            stamp = self._stamp_of(picture) if self._keeps_timestamps else None
            yield converter.frame(picture, timeline.place(stamp), index)
        if converter is None:
            raise UserError(f"{self._path} has no frame that can be decoded; check that it plays")

    def close(self) -> None:
        self._container.close()
        if self._reader is not None:
            self._reader.close()

    def _open(self) -> InputContainer:
        # Absolute, or FFmpeg would take the start of "10:15.mp4" for a protocol.
        file: Any = self._reader or str(self._path.absolute())
        try:
            container: InputContainer = av.open(file, "r", self._format if self._reader else None, **LENIENT_TAGS)
        except PermissionError:
            raise
        except av.FFmpegError:
            raise UserError(
                f"{self._path} is not a video, or is truncated before its index; check that it plays, or copy it again"
            ) from None
        return container

    def _start_part(self) -> None:
        if self._reader is not None:
            self._container.close()
            self._container = self._open()
        self._stream = self._video_stream()
        decoder = self._stream.codec_context
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _QUICKLY_DECODED_PIXELS else 0

    def _video_stream(self) -> av.VideoStream:
        films = [s for s in self._container.streams.video if not s.disposition & av.stream.Disposition.attached_pic]
        if len(films) > 1 and self._reader is None and self._path.is_file():
            films = self._without_stills(films) or films
        stream = next(iter(films), None)
        if stream is None or self._container.format.name in _TEXT_FORMATS:
            raise UserError(f"{self._path} is not a video: it has no video stream")
        if stream.codec_context is None:
            raise UserError(f"{self._path} has a codec that FFmpeg cannot decode; convert it to H.264")
        check_size(self._path, stream.codec_context.width, stream.codec_context.height)
        return stream

    def _without_stills(self, films: list[av.VideoStream]) -> list[av.VideoStream]:
        """A cover picture is not always flagged as one."""
        counts: Counter[int] = Counter()
        with self._open() as container, suppress(av.FFmpegError):
            for packet in container.demux():
                counts[packet.stream_index] += bool(packet.size)
                if counts[films[0].index] > 1:
                    break
        return [film for film in films if counts[film.index] > 1]

    def _pictures(self) -> Iterator[av.VideoFrame]:
        losses = Losses(self._own_rate)
        while True:
            reading = _Reading()
            for picture in self._in_order(self._decoded(self._packets(reading, losses), losses)):
                losses.picture(self._stamp_of(picture))
                yield picture
            if not isinstance(self._reader, TransportStream):
                break
            for hole in self._reader.holes:
                losses.damage(reading.played_at(hole))
            if not self._reader.next_part():
                break
            try:
                self._start_part()
            except UserError:
                raise UserError(
                    f"{self._path} goes on with another recording at frame {losses.played}, which cannot be decoded"
                ) from None
        if losses.played and (loss := losses.describe(self._cut_frames(reading, losses))):
            raise UserError(
                f"{self._path} {loss}; copy it again, or keep what there is with: ffmpeg -i FILE -c copy NEW.mkv"
            )

    def _packets(self, reading: "_Reading", losses: Losses) -> "Iterator[av.Packet[Any]]":
        """Those of the video stream, then an empty one."""
        # FFmpeg numbers an AVI's frames as it finds them, so after a hole only the index has their times.
        index = {entry.pos: entry.timestamp for entry in self._stream.index_entries} if self._format == "avi" else {}
        shift, since_corrupt = 0, None
        try:
            # Every stream, since the declared duration is that of the longest, which may be the sound.
            for packet in self._container.demux():
                if not packet.size:
                    continue
                if packet.stream is self._stream and packet.dts is not None:
                    # The index points at the 8 bytes before a frame.
                    if (skipped := index.get((packet.pos or 0) - 8, packet.dts) - packet.dts) > shift:
                        shift = skipped
                        losses.damage()
                    if shift:
                        packet.pts = packet.dts = packet.dts + shift
                reading.reached, reading.ends_in_part = max(reading.reached, _end_of(packet)), packet.is_corrupt
                if packet.stream is self._stream:
                    reading.note(packet.pos, losses.played)
                    if since_corrupt is not None or packet.is_corrupt:
                        since_corrupt = None if packet.is_keyframe else (since_corrupt or 0) + 1
                    if since_corrupt == _JOIN_PACKETS:
                        losses.damage()
                    yield packet
        except av.FFmpegError:
            reading.ends_in_part = True
        end: av.Packet[Any] = av.Packet()
        end.stream = self._stream
        yield end

    def _decoded(self, packets: "Iterator[av.Packet[Any]]", losses: Losses) -> Iterator[av.VideoFrame]:
        # A recording that starts between two key frames has lost nothing by that.
        has_begun, skipped = False, 0
        for number, packet in enumerate(packets):
            has_begun |= number == 0 and packet.is_keyframe
            try:
                pictures = self._stream.decode(packet)
            except av.FFmpegError:
                if has_begun:
                    losses.undecoded += 1
                    losses.damage()
                skipped += not has_begun
                continue
            if pictures and packet.size:
                losses.undecoded = 0
            for picture in pictures:
                if picture.is_corrupt and has_begun:
                    losses.damage()
                has_begun |= not picture.is_corrupt
                yield picture
        if skipped and has_begun:
            _log.warning("%s: skipped %d frames before its first key frame", self._path, skipped)

    def _in_order(self, pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """A decoder may give the last pictures before a hole after the first ones behind it, as if time began again."""
        held: list[tuple[float, av.VideoFrame]] = []
        given = math.inf
        for picture in pictures:
            if (stamp := self._stamp_of(picture)) is None:
                stamp = held[-1][0] if held else given
            later = (at for at, (other, _) in enumerate(held) if given < stamp < other - _STRAY_SECONDS)
            held.insert(next(later, len(held)), (stamp, picture))
            # Only pictures behind a pause have to wait.
            while held and (len(held) > _STRAY_PICTURES or not held[0][0] - given > _STRAY_SECONDS):
                given, first = held.pop(0)
                yield first
        yield from (picture for _, picture in held)

    def _cut_frames(self, reading: "_Reading", losses: Losses) -> float | None:
        """How many frames are missing at the end, as `Losses.describe` takes it. Notes the holes on the way."""
        size = self._path.stat().st_size
        broken = list(broken_clusters(self._path)) if self._format == "matroska" and size else self._broken
        unread = self._reader.unread or None if isinstance(self._reader, TransportStream) else None
        for each in broken:
            if each.stop < size and each.start < reading.furthest:
                losses.damage(reading.played_at(each.start))
            elif unread is None:
                unread = size - each.start
        declared = self._declared_duration()
        short = (declared - reading.reached) * self._own_rate
        if unread is not None and (not declared or self._broken):
            # Nothing states the length, so the bytes have to stand for it.
            by_size = (losses.played + losses.undecoded) * unread / max(size - unread, 1)
            return losses.undecoded + by_size if by_size >= 1 else 0
        if short > (max(_DURATION_SLACK * self._own_rate, 2) if unread is None else 0.5) or reading.ends_in_part:
            return losses.undecoded + max(short, 0) if declared else 0
        return losses.undecoded or None

    def _stamp_of(self, picture: av.VideoFrame) -> float | None:
        # AVI stores no presentation times, and FFmpeg's guesses at them come out of order.
        ticks = picture.dts if self._format == "avi" else picture.pts
        return None if ticks is None or not self._stream.time_base else float(ticks * self._stream.time_base)

    def _declared_rate(self) -> float:
        # For a bare stream, as rpicam-vid writes, only the codec knows: the container always says 25.
        is_bare = self._container.format.flags & _NO_TIMESTAMPS
        return float((self._stream.codec_context.framerate if is_bare else self._stream.guessed_rate) or DEFAULT_FPS)

    def _declared_duration(self) -> float:
        if self._container.format.flags & _CLOCK_MAY_JUMP or self._stream.frames == _UNKNOWN_AVI_LENGTH:
            return 0.0  # None is stated, and FFmpeg's guess is wrong if the clock wraps or starts again.
        if self._format == "avi":
            # FFmpeg shortens the duration of a cut-off AVI to fit the file, but leaves its count of ticks.
            return float(self._stream.frames * (self._stream.time_base or 0))
        return (self._container.duration or 0) / av.time_base


class _Reading:
    """How far the packets have got, in seconds and in bytes."""

    def __init__(self) -> None:
        self.reached = 0.0
        self.ends_in_part = False
        self.furthest = 0
        self._positions, self._played = array("q"), array("q")

    def note(self, position: int | None, played: int) -> None:
        self.furthest = max(self.furthest, position or 0)
        self._positions.append(self.furthest)
        self._played.append(played)

    def played_at(self, position: int) -> int:
        """How many pictures had been played when the reading got there."""
        return self._played[bisect_left(self._positions, min(position, self.furthest))] if self._played else 0


def _end_of(packet: "av.Packet[av.stream.Stream]") -> float:
    return float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * (packet.time_base or 0))


def _size_of(picture: av.VideoFrame) -> str:
    return f"{picture.width}x{picture.height}"
