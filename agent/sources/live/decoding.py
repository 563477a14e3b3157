"""Decodes an open FFmpeg input, and leaves out damaged pictures."""

import time
from collections.abc import Generator, Iterable
from contextlib import closing
from dataclasses import replace
from typing import cast

import av
from av.container import InputContainer
from av.video.codeccontext import VideoCodecContext
from av.video.stream import VideoStream

from agent.errors import UserError
from agent.sources.frame import check_size
from agent.sources.live.base import Frames, LiveSource
from agent.sources.live.pace import keeping_pace
from agent.sources.pictures import converter_for

_SINGLE_THREAD_PIXELS = 1920 * 1088
"""Up to here one core keeps up. Each further thread would delay every frame by one more."""

_KEYFRAME_TIMEOUTS = 3
"""Timeouts for which data may arrive without giving a picture."""

_NO_TIMESTAMPS = av.format.Flags.no_timestamps.value

type _Packet = av.Packet[VideoStream]


class DecodedSource(LiveSource):
    _is_strict = True
    """Whether the next connection treats any decoding error as damage."""
    _can_pile_up = True
    """Whether unread packets queue without limit, as on a network."""

    def _decode(self, container: InputContainer) -> Frames:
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

    def _packets(self, container: InputContainer, stream: VideoStream) -> Generator[_Packet]:
        # V4L2 packets point into the driver's buffers, which are unmapped when the device closes, so they are copied.
        # No variable may hold an original: a traceback would keep it alive, and reading it would crash.
        is_borrowed = "v4l2" in container.format.name
        asked = time.monotonic()
        for packet in map(_copy, container.demux(stream)) if is_borrowed else container.demux(stream):
            # When a read times out, FFmpeg first hands over what it held back, which would pass for a sign of life.
            if time.monotonic() - asked >= self.timeout:
                raise UserError(f"no answer for {self.timeout:g} s")
            yield packet
            asked = time.monotonic()

    def _pictures(self, packets: Iterable[_Packet], decoder: VideoCodecContext, tick: float | None) -> Frames:
        """`tick` is the seconds in one unit of the timestamps, unless FFmpeg makes them up."""
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _SINGLE_THREAD_PIXELS else 0
        is_strict, self._is_strict = self._is_strict, True
        if is_strict:
            decoder.options = {"err_detect": "explode"}
        is_intra_only = decoder.codec.intra_only
        converter, index, is_intact, last_intact = None, 0, False, time.monotonic()
        for packet in packets:
            has_given = False
            if not is_intra_only or self._is_due():
                try:
                    pictures = decoder.decode(packet)
                except av.FFmpegError:
                    pictures, is_intact, index = [], False, index + 1
                for picture in pictures:
                    is_intact = (is_intact or picture.key_frame) and not (picture.is_corrupt or packet.is_corrupt)
                    if not is_intact:
                        index += 1
                        continue
                    last_intact = time.monotonic()
                    if is_intra_only or self._is_due():
                        converter = converter_for(picture, converter, self._working_size)
                        stamp = None if tick is None or picture.pts is None else picture.pts * tick
                        frame = converter.frame(picture, 0.0, index)
                        yield replace(frame, stamp=stamp, is_predicted=not (is_intra_only or picture.key_frame))
                        has_given, index = True, index + 1
            if has_given:
                continue
            yield None
            if time.monotonic() - last_intact > _KEYFRAME_TIMEOUTS * self.timeout:
                # Some cameras break the standard harmlessly in every keyframe.
                self._is_strict = not is_strict
                raise UserError("data arrives, but no whole picture; check the camera's keyframe interval")


def _copy(packet: _Packet) -> _Packet:
    # A driver gives a damaged picture as an empty packet, which would tell the decoder that the stream has ended.
    data = bytes(packet) if packet.size else b"\0"
    copy = cast(_Packet, av.Packet(len(data)))
    copy.update(data)
    copy.pts, copy.dts = packet.pts, packet.dts
    copy.is_keyframe, copy.is_corrupt = packet.is_keyframe, packet.is_corrupt
    return copy
