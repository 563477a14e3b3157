"""Decodes all that a video file still holds, and then reports what it has lost."""

import logging
import math
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from typing import Any

import av

from agent.errors import UserError
from agent.sources.video.containers import broken_clusters
from agent.sources.video.file import VideoFile
from agent.sources.video.losses import Losses
from agent.sources.video.transport import TransportStream

_DURATION_SLACK = 1.0
"""Seconds by which a whole file may fall short of the duration in its header."""

_JOIN_PACKETS = 3
"""Where two transport streams are joined, FFmpeg calls a packet corrupt, and a key frame comes within this many."""

_STRAY_SECONDS, _STRAY_PICTURES = 1.0, 8
"""A picture is out of order if it is over this many seconds older than one of this many pictures before it."""

_log = logging.getLogger(__name__)


class Decoder:
    """Gives the pictures in order. If the file is damaged, a `UserError` follows the last of them."""

    def __init__(self, file: VideoFile) -> None:
        self._file, self._losses, self._progress = file, Losses(file.fps), _Progress()

    def __iter__(self) -> Iterator[av.VideoFrame]:
        while True:
            self._progress = _Progress()
            for picture in self._in_order(self._decoded(self._packets())):
                self._losses.picture(self._file.stamp_of(picture))
                yield picture
            if not isinstance(self._file.reader, TransportStream):
                break
            for hole in self._file.reader.holes:
                self._losses.damage(self._progress.played_at(hole))
            if not self._file.reader.next_part():
                break
            try:
                self._file.start_part()
            except UserError:
                raise UserError(
                    f"{self._file.path} goes on with another recording at frame {self._losses.played}, "
                    "which cannot be decoded"
                ) from None
        if self._losses.played and (loss := self._losses.describe(self._cut_frames())):
            raise UserError(
                f"{self._file.path} {loss}; copy it again, or keep what there is with: ffmpeg -i FILE -c copy NEW.mkv"
            )

    def _packets(self) -> Iterator[av.Packet[Any]]:
        """Those of the video stream, then an empty one that flushes the decoder."""
        # FFmpeg numbers an AVI's frames as it finds them, so after a hole only the index has their times.
        entries = self._file.stream.index_entries if self._file.format == "avi" else ()
        index = {entry.pos: entry.timestamp for entry in entries}
        shift, since_corrupt = 0, None
        try:
            # Every stream, since the declared duration is that of the longest, which may be the sound.
            for packet in self._file.container.demux():
                if not packet.size:
                    continue
                if packet.stream is self._file.stream and packet.dts is not None:
                    # The index points at the 8 bytes before a frame.
                    if (skipped := index.get((packet.pos or 0) - 8, packet.dts) - packet.dts) > shift:
                        shift = skipped
                        self._losses.damage()
                    if shift:
                        packet.pts = packet.dts = packet.dts + shift
                self._progress.reached = max(self._progress.reached, _end_of(packet))
                self._progress.ends_in_part = packet.is_corrupt
                if packet.stream is self._file.stream:
                    self._progress.note(packet.pos, self._losses.played)
                    if since_corrupt is not None or packet.is_corrupt:
                        since_corrupt = None if packet.is_keyframe else (since_corrupt or 0) + 1
                    if since_corrupt == _JOIN_PACKETS:
                        self._losses.damage()
                    yield packet
        except av.FFmpegError:
            self._progress.ends_in_part = True
        end: av.Packet[Any] = av.Packet()
        end.stream = self._file.stream
        yield end

    def _decoded(self, packets: Iterator[av.Packet[Any]]) -> Iterator[av.VideoFrame]:
        # A recording that starts between two key frames has lost nothing by that.
        has_begun, skipped = False, 0
        for number, packet in enumerate(packets):
            has_begun |= number == 0 and packet.is_keyframe
            try:
                pictures = self._file.stream.decode(packet)
            except av.FFmpegError:
                if has_begun:
                    self._losses.undecoded += 1
                    self._losses.damage()
                skipped += not has_begun
                continue
            if pictures and packet.size:
                self._losses.undecoded = 0
            for picture in pictures:
                if picture.is_corrupt and has_begun:
                    self._losses.damage()
                has_begun |= not picture.is_corrupt
                yield picture
        if skipped and has_begun:
            _log.warning("%s: skipped %d frames before its first key frame", self._file.path, skipped)

    def _in_order(self, pictures: Iterator[av.VideoFrame]) -> Iterator[av.VideoFrame]:
        """Sorts the pictures around a hole, which a decoder may swap. That would look like a clock that restarts."""
        held: list[tuple[float, av.VideoFrame]] = []
        given = math.inf
        for picture in pictures:
            if (stamp := self._file.stamp_of(picture)) is None:
                stamp = held[-1][0] if held else given
            later = (at for at, (other, _) in enumerate(held) if given < stamp < other - _STRAY_SECONDS)
            held.insert(next(later, len(held)), (stamp, picture))
            # Only pictures behind a pause have to wait.
            while held and (len(held) > _STRAY_PICTURES or not held[0][0] - given > _STRAY_SECONDS):
                given, first = held.pop(0)
                yield first
        yield from (picture for _, picture in held)

    def _cut_frames(self) -> float | None:
        """How many frames are missing at the end, as `Losses.describe` takes it. Notes the holes on the way."""
        size = self._file.path.stat().st_size
        broken = (
            list(broken_clusters(self._file.path)) if self._file.format == "matroska" and size else self._file.broken
        )
        unread = self._file.reader.unread or None if isinstance(self._file.reader, TransportStream) else None
        for each in broken:
            if each.stop < size and each.start < self._progress.furthest:
                self._losses.damage(self._progress.played_at(each.start))
            elif unread is None:
                unread = size - each.start
        declared = self._file.declared_duration()
        short = (declared - self._progress.reached) * self._file.fps
        if unread is not None and (not declared or self._file.broken):
            # Nothing states the length, so the bytes have to stand for it.
            by_size = (self._losses.played + self._losses.undecoded) * unread / max(size - unread, 1)
            return self._losses.undecoded + by_size if by_size >= 1 else 0
        if short > (max(_DURATION_SLACK * self._file.fps, 2) if unread is None else 0.5) or self._progress.ends_in_part:
            return self._losses.undecoded + max(short, 0) if declared else 0
        return self._losses.undecoded or None


class _Progress:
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


def _end_of(packet: av.Packet[av.stream.Stream]) -> float:
    return float(((packet.pts or packet.dts or 0) + (packet.duration or 0)) * (packet.time_base or 0))
