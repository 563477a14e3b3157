"""Sound pictures out of an open FFmpeg input."""

import time

import av
from av.container import InputContainer

from agent.errors import UserError
from agent.sources.frame import check_size
from agent.sources.live.base import Connection, LiveSource
from agent.sources.live.pace import keeping_pace
from agent.sources.pictures import PictureConverter

_SINGLE_THREAD_PIXELS = 1920 * 1088
"""Up to here one core keeps up. Each further thread would delay every frame by one more."""

_KEYFRAME_PATIENCE = 3
"""Timeouts for which data may arrive without giving a picture."""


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
        decoder.thread_type = "AUTO"
        decoder.thread_count = 1 if decoder.width * decoder.height <= _SINGLE_THREAD_PIXELS else 0
        is_strict, self._is_strict = self._is_strict, True
        if is_strict:
            decoder.options = {"err_detect": "explode"}
        stands_alone = decoder.codec.intra_only
        converter, index, is_sound, last_sound = None, 0, False, time.monotonic()
        packets = container.demux(stream)
        for packet in keeping_pace(packets) if self._can_pile_up else packets:
            frame = None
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
                        frame, index = converter.frame(picture, 0.0, index), index + 1
            yield frame
            if frame is None and time.monotonic() - last_sound > _KEYFRAME_PATIENCE * self.timeout:
                # Some cameras break the standard harmlessly in every keyframe.
                self._is_strict = not is_strict
                raise UserError("data arrives, but no whole picture; check the camera's keyframe interval")
