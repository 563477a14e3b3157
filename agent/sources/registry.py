"""Which class reads which live source. To add a kind, subclass `LiveSource` and give it a line here."""

import pkgutil
import re
from pathlib import Path

from agent.errors import UserError
from agent.sources.raw import parse_raw
lazy from agent.sources.live.base import LiveSource

LIVE_SOURCES = {
    "picamera:": "agent.sources.live.boards:PiCamera",
    "jetson:": "agent.sources.live.boards:JetsonCamera",
    "watch:": "agent.sources.live.folder:WatchedFolder",
    "raw:": "agent.sources.live.raw_pipe:RawPipe",
    "http:/": "agent.sources.live.http_camera:HttpCamera",
    "https:/": "agent.sources.live.http_camera:HttpCamera",
    "rtsp:/": "agent.sources.live.stream:RtspCamera",
    "rtsps:/": "agent.sources.live.stream:RtspCamera",
    "/dev/video": "agent.sources.live.stream:V4l2Camera",
    "/dev/v4l/": "agent.sources.live.stream:V4l2Camera",
}
"""By how `source` begins, in lower case. A class is imported only when used, since FFmpeg's libraries are large."""

MAX_SPEC_CHARACTERS = 8192

_URL = re.compile(r"\s*[a-z][a-z0-9+.-]*:/", re.IGNORECASE)


def live_kind(spec: str) -> str | None:
    """The name of a live source's kind, such as "raw" or "rtsp", or None for a recording."""
    prefix = _prefix(spec)
    return prefix and prefix.rstrip(":/")


def live_class(spec: str) -> type[LiveSource] | None:
    """None for a recording."""
    return pkgutil.resolve_name(LIVE_SOURCES[prefix]) if (prefix := _prefix(spec)) else None


def _prefix(spec: str) -> str | None:
    if len(spec) > MAX_SPEC_CHARACTERS or "\0" in spec:
        raise UserError(f"a source is a path or URL of up to {MAX_SPEC_CHARACTERS:,} characters, none of them NUL")
    is_url = _URL.match(spec)
    text = (spec.lstrip() if is_url else spec).lower()
    if prefix := next(filter(text.startswith, LIVE_SOURCES), None):
        return None if prefix == "raw:" and _is_raw_file(spec) else prefix
    if _is_device(spec):  # Such as a link that a udev rule has made.
        return "/dev/video"
    return "rtsp:/" if is_url else None  # That class refuses an unknown scheme without quoting the URL.


def _is_raw_file(spec: str) -> bool:
    try:
        path = parse_raw(spec)[1]
    except RuntimeError:
        raise UserError("the raw source's path begins with ~ and no known user; write the path in full") from None
    return path is not None and path.is_file()


def _is_device(spec: str) -> bool:
    return spec.startswith("/dev/") and Path(spec).is_char_device()
