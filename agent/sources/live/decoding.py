"""Sound pictures out of an open FFmpeg input."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from typing import TypeAlias, cast

import av
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from agent.errors import UserError
from agent.sources.frame import check_size
from agent.sources.live.base import Connection, LiveSource
from agent.sources.live.pace import keeping_pace
from agent.sources.pictures import PictureConverter

_SINGLE_THREAD_PIXELS = 1920 * 1088
"""Up to here one core keeps up. Each further thread would delay every frame by one more."""

_KEYFRAME_PATIENCE = 3
"""Timeouts for which data may arrive without giving a picture."""

_NO_TIMESTAMPS = av.format.Flags.no_timestamps.value

_Packet: TypeAlias = "av.Packet[VideoStream]"


class DecodedSource(LiveSource):
    _is_strict = True
    _can_pile_up = True

    def _decode(self, container: InputContainer) -> Connection:
        """A damaged picture, and those that build on it, never come out: the model would take them for motion."""
        stream = next(iter(container.streams.video), None)
        if stream is None or stream.codec_context is None:
            raise UserError("it has no video that FFmpeg can decode")
        decoder = stream.codec_context
        check_size("the picture", decoder.width, decoder.height)
        has_stamps = not (container.format.flags & _NO_TIMESTAMPS or container.format.name.endswith("pipe"))
        tick = float(stream.time_base) if has_stamps and stream.time_base else None
        # Closed here, since a device's packets must be let go before the device is.
        with closing(self._packets(container, stream)) as packets:
            paced = keeping_pace(packets) if self._can_pile_up else packets
            yield from self._pictures(paced, decoder, tick)

    def _packets(self, container: InputContainer, stream: VideoStream) -> Generator[_Packet, None, None]:
        # These point into the driver's memory, which goes when the camera does, and a raw picture would share it.
        # No name may hold one either: it would outlive the device in a traceback.
        is_borrowed = "v4l2" in container.format.name
        asked = time.monotonic()
        for packet in map(_copy, container.demux(stream)) if is_borrowed else container.demux(stream):
            # When a read times out, FFmpeg first hands over what it held back, which would pass for a sign of life.
            if time.monotonic() - asked >= self.timeout:
                raise UserError(f"no answer for {self.timeout:g} s")
            yield packet
            asked = time.monotonic()

    def _pictures(self, packets: Iterable[_Packet], decoder: VideoCodecContext, tick: float | None) -> Connection:
        """`tick` is the seconds in one unit of the timestamps, unless FFmpeg makes them up."""
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _SINGLE_THREAD_PIXELS else 0
        is_strict, self._is_strict = self._is_strict, True
        if is_strict:
            decoder.options = {"err_detect": "explode"}
        stands_alone = decoder.codec.intra_only
        converter, index, is_sound, last_sound = None, 0, False, time.monotonic()
        for packet in packets:
            has_given = False
            if not stands_alone or self._is_due():
                try:
                    pictures = decoder.decode(packet)
                except av.FFmpegError:
                    pictures, is_sound, index = [], False, index + 1
                for picture in pictures:
                    is_sound = (is_sound or picture.key_frame) and not (picture.is_corrupt or packet.is_corrupt)
                    if not is_sound:
                        index += 1
                        continue
                    last_sound = time.monotonic()
                    if stands_alone or self._is_due():
                        if converter is None or not converter.suits(picture):
                            check_size("the picture", picture.width, picture.height)
                            converter = PictureConverter(picture, self._working_size)
                        stamp = None if tick is None or picture.pts is None else picture.pts * tick
                        frame = converter.frame(picture, 0.0, index)
                        yield replace(frame, stamp=stamp, is_predicted=not (stands_alone or picture.key_frame))
                        has_given, index = True, index + 1
            if has_given:
                continue
            yield None
            if time.monotonic() - last_sound > _KEYFRAME_PATIENCE * self.timeout:
                # Some cameras break the standard harmlessly in every keyframe.
                self._is_strict = not is_strict
                raise UserError("data arrives, but no whole picture; check the camera's keyframe interval")


def _copy(packet: _Packet) -> _Packet:
    # A driver gives a damaged picture as an empty packet, which would tell the decoder that the stream has ended.
    data = bytes(packet) if packet.size else b"\0"
    copy = cast(_Packet, av.Packet(len(data)))
    copy.update(data)
    copy.pts, copy.dts, copy.is_keyframe, copy.is_corrupt = (
        packet.pts,
        packet.dts,
        packet.is_keyframe,
        packet.is_corrupt,
    )
    return copy
