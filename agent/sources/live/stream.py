"""RTSP and V4L2 cameras, through PyAV. No child process is involved, so no command line holds the URL."""

from contextlib import suppress

import av
from av.container import InputContainer

from agent.config.cameras import SourceSettings
from agent.errors import UserError
from agent.sources.frame import DEFAULT_CAPTURE_SIZE, WorkingSize
from agent.sources.live.address import parse_address
from agent.sources.live.base import Frames
from agent.sources.live.decoding import DecodedSource
from agent.sources.live.mjpeg import Multipart
from agent.sources.live.tls import Pin, Trust

QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}

_RTSP_LOGIN_BYTES = 127
"""FFmpeg cuts a longer one short."""
_NOT_TRANSPORT_ERRORS = (av.ExitError, av.HTTPUnauthorizedError, av.HTTPForbiddenError, av.HTTPNotFoundError)


class _Demuxed(DecodedSource):
    def _demux(self, target: str | Multipart, kind: str | None, options: dict[str, str]) -> Frames:
        try:
            with self._open(target, kind, options) as container:
                yield from self._decode(container)
        except av.FFmpegError as cause:
            # Not `str(cause)`, which ends with the URL.
            raise UserError(self._explain(cause)) from None
        raise UserError("the stream ended")

    def _open(self, target: str | Multipart, kind: str | None, options: dict[str, str]) -> InputContainer:
        timeout = self.timeout if isinstance(target, str) else None
        return av.open(target, "r", kind, container_options=options, timeout=timeout)

    def _explain(self, cause: av.FFmpegError) -> str:
        return f"no answer for {self.timeout:g} s" if isinstance(cause, av.ExitError) else str(cause.strerror)


class NetworkStream(_Demuxed):
    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        self._address = parse_address(settings.source, settings.password_file)
        self.name = self._address.shown
        self._trust = Trust(settings.ca_file) if self._address.scheme.endswith("s") else None

    def _check_certificate(self) -> Pin | None:
        return self._trust.check(self._address.host, self._address.port, self.timeout) if self._trust else None

    def _options(self, pin: Pin | None) -> dict[str, str]:
        if self._trust is None:
            return QUICK_START
        # FFmpeg always checks a name, so a pinned certificate is checked for its own.
        name = {"verifyhost": pin.name} if pin and pin.name else {}
        return QUICK_START | {"tls_verify": "1", "ca_file": str(self._trust.path)} | name

    def _explain(self, cause: av.FFmpegError) -> str:
        if isinstance(cause, av.HTTPForbiddenError):
            return "it forbids this user the stream, or has locked the account"
        return self._address.refusal if isinstance(cause, av.HTTPUnauthorizedError) else super()._explain(cause)


class RtspCamera(NetworkStream):
    def connect(self) -> Frames:
        options = self._options(self._check_certificate()) | {"allowed_media_types": "video"}
        yield from self._demux(self._address.url, None, options)

    def _open(self, target: str | Multipart, kind: str | None, options: dict[str, str]) -> InputContainer:
        """TCP loses nothing, so it comes first. FFmpeg's `prefer_tcp` knows only one of the ways to decline it."""
        try:
            return super()._open(target, kind, options | {"rtsp_transport": "tcp"})
        except av.FFmpegError as cause:
            if self._trust or isinstance(cause, _NOT_TRANSPORT_ERRORS):  # Over UDP it would not be encrypted.
                raise
        return super()._open(target, kind, options | {"rtsp_transport": "udp"})

    def _explain(self, cause: av.FFmpegError) -> str:
        if isinstance(cause, av.HTTPUnauthorizedError) and len(self._address.login.encode()) > _RTSP_LOGIN_BYTES:
            return (
                f"FFmpeg takes {_RTSP_LOGIN_BYTES} bytes of user name and password for RTSP; choose a shorter password"
            )
        return super()._explain(cause)


class V4l2Camera(_Demuxed):
    accepts_size = True
    _can_pile_up = False  # The driver has a few buffers, and drops what does not fit.

    def __init__(self, settings: SourceSettings, working_size: WorkingSize | None) -> None:
        super().__init__(settings, working_size)
        self.name = settings.source
        self._size = settings.size or DEFAULT_CAPTURE_SIZE

    def connect(self) -> Frames:
        options = QUICK_START | {"video_size": "{}x{}".format(*self._size)}
        if self.settings.fps:
            options["framerate"] = f"{self.settings.fps:g}"
        yield from self._demux(self.settings.source, "v4l2", options)

    def _open(self, target: str | Multipart, kind: str | None, options: dict[str, str]) -> InputContainer:
        """MJPEG if the camera has it at this size. FFmpeg would take a raw format, which fills the USB bus."""
        with suppress(av.FFmpegError):
            container = super()._open(target, kind, options | {"input_format": "mjpeg"})
            decoder = container.streams.video[0].codec_context
            if (decoder.width, decoder.height) == self._size:
                return container
            container.close()
        return super()._open(target, kind, options)
