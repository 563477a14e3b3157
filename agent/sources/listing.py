"""Finds the frames among the files of a folder or glob, and puts them in order."""

import glob
import logging
import re
from collections.abc import Iterable
from pathlib import Path

from natsort import natsorted, ns

from agent.errors import UserError

TIFF_SUFFIXES = frozenset({".tif", ".tiff"})
ENVI_SUFFIX = ".hdr"
_PICTURE_SUFFIXES = {".bmp", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".webp"}
IMAGE_SUFFIXES = TIFF_SUFFIXES | _PICTURE_SUFFIXES | {ENVI_SUFFIX}

_log = logging.getLogger(__name__)


def is_image(path: Path) -> bool:
    return path.suffix.lower() in IMAGE_SUFFIXES


def number_of(path: Path) -> int | None:
    """The last number in a file's name: 12 for `cam2_frame012.png`."""
    numbers = re.findall(r"[0-9]+", path.stem)
    return int(numbers[-1]) if numbers else None


def images_in(folder: Path) -> list[Path]:
    """A folder's images in natural order. Among numbered frames, a picture with no number is a stray."""
    images = _sorted_images(folder.iterdir())
    if not images:
        # In a labelled sequence, the labels and any colour copy lie beside the frames.
        candidates = (folder / "input", folder / "in", *sorted(folder.glob("*/")))
        inner = next(filter(_holds_images, candidates), None)
        fix = (
            f"name the folder with the frames, such as {inner}" if inner else "name a video file or a folder of frames"
        )
        raise UserError(f"{folder} holds no images; {fix}")
    strays = [path for path in images if number_of(path) is None]
    if not strays or 2 * len(strays) >= len(images):
        return images
    _log.warning("left out of %s, having no frame number: %s", folder, ", ".join(path.name for path in strays[:5]))
    return [path for path in images if number_of(path) is not None]


def images_matching(pattern: str) -> list[Path]:
    """A glob's images in natural order."""
    images = _sorted_images(map(Path, glob.iglob(pattern, recursive=True)))  # noqa: PTH207 - it may be absolute
    if not images:
        raise UserError(f"no image matches {pattern}; check the pattern, and give videos one at a time")
    return images


def folders_of_images(folder: Path) -> list[Path]:
    """The folders in `folder` that hold images, in natural order."""
    inner = (path for path in folder.glob("*/") if not path.name.startswith(".") and _holds_images(path))
    return natsorted(inner, key=str, alg=ns.IGNORECASE)


def _holds_images(folder: Path) -> bool:
    return any(map(is_image, folder.glob("*")))


def _sorted_images(paths: Iterable[Path]) -> list[Path]:
    # macOS leaves a hidden `._name.jpg` beside each file that it copies to a card.
    images = sorted((path for path in paths if is_image(path) and not path.name.startswith(".")), key=str)
    return natsorted(images, key=str, alg=ns.IGNORECASE)
