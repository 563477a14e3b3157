"""RTSP, HTTP and V4L2 cameras, through PyAV. No child process is involved, so no command line holds the URL."""

import ssl
from pathlib import Path

import av

from agent.config.cameras import SourceSettings
from agent.config.secrets import secret_path
from agent.errors import UserError
from agent.sources.frame import DEFAULT_CAPTURE_SIZE, WorkingSize
from agent.sources.live.address import parse_address
from agent.sources.live.base import Connection
from agent.sources.live.decoding import DecodedSource
from agent.sources.video import LENIENT_TAGS

_QUICK_START = {"analyzeduration": "200000", "fpsprobesize": "0"}


class _Demuxed(DecodedSource):
    _target: str
    _options: dict[str, str]
    _format: str | None = None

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
