"""Chooses the kind of source that a user's string names."""

import re
from pathlib import Path

from agent.errors import UserError
from agent.sources.frame import Source, WorkingSize
from agent.sources.images import ImageSource
from agent.sources.listing import images_in, images_matching, is_image

_URL = re.compile(r"\s*([a-z][a-z0-9+.-]*):/", re.IGNORECASE)


def open_source(spec: str, *, fps: float | None = None, working_size: WorkingSize | None = None) -> Source:
    """Open a video file, an image, or a folder or glob of images.

    `fps` times images, and replaces a video's own timestamps. With `working_size`, a video is scaled as it is decoded.
    """
    if url := _URL.match(spec):
        # Only the scheme is repeated: the rest may hold a password.
        raise UserError(f"cannot open {url[1]}:// sources; give a video file, or a folder or glob of images")
    if not spec:
        raise UserError("the source is empty; give a video file, or a folder or glob of images")
    path = Path(spec).expanduser()
    try:
        if path.is_dir():
            return ImageSource(images_in(path), fps)
        if path.is_file():
            return _open_file(path, fps, working_size)
        if path.exists():
            raise UserError(f"{path} is a device or a pipe; give a video file, or a folder or glob of images")
        if any(wildcard in spec for wildcard in "*?["):
            return ImageSource(images_matching(str(path)), fps)
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror}") from None
    raise UserError(f"{path} does not exist; give a video file, or a folder or glob of images")


def _open_file(path: Path, fps: float | None, working_size: WorkingSize | None) -> Source:
    if path.stat().st_size == 0:
        raise UserError(f"{path} is empty (0 bytes); copy or record it again")
    if is_image(path):
        return ImageSource([path], fps)
    from agent.sources.video import VideoSource  # FFmpeg's libraries are large, and images do not need them.

    return VideoSource(path, fps, working_size)
