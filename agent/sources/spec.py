"""Chooses the kind of source that a user's string names."""

import os
import re
from pathlib import Path

from agent.errors import UserError
from agent.sources.frame import Source, WorkingSize
from agent.sources.images import ImageSource
from agent.sources.listing import images_in, images_matching, is_image
from agent.sources.raw import RawFile, parse_raw

MAX_SPEC_CHARACTERS = 8192

_URL = re.compile(r"\s*([a-z][a-z0-9+.-]*):/", re.IGNORECASE)
_LOGIN = re.compile(r":.*@|//.*@|pass(word|wd)?=|pwd=", re.IGNORECASE | re.DOTALL)
"""A URL with a mistake in its scheme must not be quoted as a path."""


def live_kind(spec: str) -> str | None:
    """Which kind of live source this is, or None for a recording."""
    if len(spec) > MAX_SPEC_CHARACTERS or "\0" in spec:
        raise UserError(f"a source is a path or URL of up to {MAX_SPEC_CHARACTERS:,} characters, none of them NUL")
    kind, colon, _ = spec.lower().partition(":")
    if colon and kind in ("picamera", "jetson", "watch"):
        return kind
    if colon and kind == "raw":
        try:
            path = parse_raw(spec)[1]
        except RuntimeError:
            raise UserError("the raw source's path begins with ~ and no known user; write the path in full") from None
        return None if path and os.path.isfile(path) else kind  # noqa: PTH113 - it raises no PermissionError
    if spec.startswith(("/dev/video", "/dev/v4l/")) or _is_device(spec):
        return "v4l2"
    return "stream" if _URL.match(spec) else None


def open_source(spec: str, *, fps: float | None = None, working_size: WorkingSize | None = None) -> Source:
    """Open a recording: a video file, an image, a folder or glob of images, or a file of raw frames.

    `fps` times images, and replaces a video's own timestamps. With `working_size`, a video is scaled as it is decoded.
    """
    if live_kind(spec):
        raise UserError("that source is live, which only `stillwatch run` reads; give a recording")
    if not spec:
        raise UserError("the source is empty; give a video file, or a folder or glob of images")
    path = Path(os.path.expanduser(spec))  # noqa: PTH111 - it raises nothing for an unknown user
    try:
        if spec.lower().startswith("raw:") and (raw := parse_raw(spec))[1]:
            return RawFile(raw[0], raw[1], fps)
        if path.is_dir():
            return ImageSource(images_in(path), fps)
        if path.is_file():
            return _open_file(path, fps, working_size)
        if path.exists():
            raise UserError(f"{path} is a device or a pipe; write a pipe as raw:WIDTHxHEIGHTxBANDS:TYPE:PATH")
        if _LOGIN.search(spec):
            raise UserError("the source is no file; if it is a stream, begin it with rtsp:// or http://")
        if any(wildcard in spec for wildcard in "*?["):
            return ImageSource(images_matching(str(path)), fps)
    except OSError as cause:
        raise UserError(f"cannot read {'the source' if _LOGIN.search(spec) else path}: {cause.strerror}") from None
    raise UserError(f"{path} does not exist; give a video file, or a folder or glob of images")


def _is_device(spec: str) -> bool:
    try:
        return spec.startswith("/dev/") and Path(spec).is_char_device()
    except OSError:
        return False


def _open_file(path: Path, fps: float | None, working_size: WorkingSize | None) -> Source:
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty (0 bytes); copy or record it again")
    if is_image(path):
        return ImageSource([path], fps)
    from agent.sources.video import VideoSource  # FFmpeg's libraries are large, and images do not need them.

    return VideoSource(path, fps, working_size)
