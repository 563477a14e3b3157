"""RTSP, HTTP and V4L2 cameras, through PyAV. No child process is involved, so no command line holds the URL."""

import ssl
import time
from pathlib import Path

import av
from av.container import InputContainer

from agent.config.cameras import SourceSettings
from agent.config.secrets import secret_path
from agent.errors import UserError
from agent.sources.frame import DEFAULT_CAPTURE_SIZE, WorkingSize, check_size
from agent.sources.live.address import parse_address
from agent.sources.live.base import Connection, LiveSource
from agent.sources.live.pace import keeping_pace
from agent.sources.pictures import PictureConverter
from agent.sources.video import LENIENT_TAGS

_SINGLE_THREAD_PIXELS = 1920 * 1088
"""Up to here one core keeps up. Each further thread would delay every frame by one more."""

_KEYFRAME_PATIENCE = 3
"""Timeouts for which data may arrive without giving a picture."""

_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}


class _Demuxed(LiveSource):
    _target: str
    _options: dict[str, str]
    _format: str | None = None
    _is_strict = True
    _can_pile_up = True

    def connect(self) -> Connection:
        try:
            with av.open(
                self._target, "r", self._format, container_options=self._options, timeout=self.timeout, **LENIENT_TAGS
            ) as container:
                yield from self._decode(container)
        except av.FFmpegError as cause:
            # Not `str(cause)`, which ends with the URL.
            raise UserError(self._explain(cause)) from None
        raise UserError("the stream ended")

    def _explain(self, cause: av.FFmpegError) -> str:
        if isinstance(cause, av.HTTPUnauthorizedError | av.HTTPForbiddenError):
            return "it refused the user name or password"
        if isinstance(cause, av.ExitError):
            return f"no answer for {self.timeout:g} s"
        return str(cause.strerror)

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


class NetworkStream(_Demuxed):
    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        address = parse_address(settings.source, settings.password_file)
        self.name, self._target, self._options = address.shown, address.url, dict(_QUICK_START)
        if address.scheme.startswith("rtsp"):
            self._options |= {"rtsp_transport": "tcp", "allowed_media_types": "video"}
        if address.scheme.endswith("s"):
            self._options |= {"tls_verify": "1", "ca_file": _trusted_certificates(settings.ca_file)}


class V4l2Camera(_Demuxed):
    _format = "v4l2"
    _can_pile_up = False  # The driver has a few buffers, and drops what does not fit.

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        self.name = self._target = settings.source
        width, height = settings.size or DEFAULT_CAPTURE_SIZE
        self._options = _QUICK_START | {"video_size": f"{width}x{height}"}
        if settings.fps:
            self._options["framerate"] = f"{settings.fps:g}"


def _trusted_certificates(ca_file: str | None) -> str:
    path = secret_path(ca_file) if ca_file else Path(ssl.get_default_verify_paths().cafile or "")
    if not path.is_file():
        raise UserError("found no certificates to verify the camera with; set ca_file to a PEM file")
    return str(path)
