"""Opens the recording that a user's string names."""

import os
import re
from pathlib import Path

from agent.errors import UserError
from agent.files import exists
from agent.sources.frame import Source, WorkingSize
from agent.sources.images import ImageSource
from agent.sources.listing import images_in, images_matching, is_image
from agent.sources.raw import RawFile, parse_raw
from agent.sources.registry import live_kind
lazy from agent.sources.video.source import VideoSource  # FFmpeg's libraries are large.

_LOGIN = re.compile(r":.*@|//.*@|pass(word|wd)?=|pwd=", re.IGNORECASE | re.DOTALL)
"""A URL with a mistake in its scheme must not be quoted as a path."""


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
        if exists(path):
            raise UserError(f"{path} is a device or a pipe; write a pipe as raw:WIDTHxHEIGHTxBANDS:TYPE:PATH")
        if _LOGIN.search(spec):
            raise UserError("the source is no file; if it is a stream, begin it with rtsp:// or http://")
        if any(wildcard in spec for wildcard in "*?["):
            return ImageSource(images_matching(str(path)), fps)
    except OSError as cause:
        raise UserError(f"cannot read {'the source' if _LOGIN.search(spec) else path}: {cause.strerror}") from None
    raise UserError(f"{path} does not exist; give a video file, or a folder or glob of images")


def _open_file(path: Path, fps: float | None, working_size: WorkingSize | None) -> Source:
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty (0 bytes); copy or record it again")
    if is_image(path):
        return ImageSource([path], fps)
    return VideoSource(path, fps, working_size)
