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
_PICTURE_SUFFIXES = {".avif", ".bmp", ".jfif", ".jp2", ".jpeg", ".jpg", ".pbm", ".pgm", ".png", ".pnm", ".ppm", ".webp"}
IMAGE_SUFFIXES = TIFF_SUFFIXES | _PICTURE_SUFFIXES | {ENVI_SUFFIX}

_UNIX_TIME_FRACTION = re.compile(r"(?<=[0-9]{10}\.)[0-9]+")
_NANOSECOND_DIGITS = 9
_READABLE = "name a video file, or a folder of JPEG, PNG or TIFF frames (convert HEIC, GIF or camera raw ones)"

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
        fix = f"name the folder with the frames, such as {inner}" if inner else _READABLE
        raise UserError(f"{folder} holds no images; {fix}")
    _check_one_series(images)
    strays = [path for path in images if number_of(path) is None]
    if not strays or 2 * len(strays) >= len(images):
        return images
    _log.warning("left out of %s, having no frame number: %s", folder, ", ".join(path.name for path in strays[:5]))
    return [path for path in images if number_of(path) is not None]


def images_matching(pattern: str) -> list[Path]:
    """A glob's images in natural order."""
    # A folder that exists is meant as it is written, even if it is called "Garden [2024]".
    folder = next((parent for parent in Path(pattern).parents if parent.is_dir()), Path())
    names = glob.iglob(str(Path(pattern).relative_to(folder)), root_dir=folder, recursive=True)  # noqa: PTH207 - skips hidden folders
    images = _sorted_images(folder / name for name in names)
    if not images:
        raise UserError(f"no image matches {pattern}; check the pattern, and give videos one at a time")
    return images


def folders_of_images(folder: Path) -> list[Path]:
    """The folders in `folder` that hold images, in natural order."""
    inner = (path for path in folder.glob("*/") if not path.name.startswith(".") and _holds_images(path))
    return natsorted(inner, key=str, alg=ns.IGNORECASE)


def _check_one_series(images: Iterable[Path]) -> None:
    """Masks, copies or a second format beside the frames would otherwise be played as more frames."""
    firsts: dict[tuple[int, ...], Path] = {}
    for path in images:
        numbers = tuple(map(int, re.findall("[0-9]+", _with_even_fractions(path.stem))))
        if numbers and (first := firsts.setdefault(numbers, path)) is not path:
            raise UserError(
                f"{first} and {path.name} are both frame {number_of(path)}; remove one, or select with a quoted glob"
            )


def _with_even_fractions(name: str) -> str:
    """In a name made from Unix time, .25 comes before .5."""
    return _UNIX_TIME_FRACTION.sub(lambda digits: digits[0].ljust(_NANOSECOND_DIGITS, "0"), name)


def _holds_images(folder: Path) -> bool:
    return any(map(is_image, folder.glob("*")))


def _sorted_images(paths: Iterable[Path]) -> list[Path]:
    # macOS leaves a hidden `._name.jpg` beside each file that it copies to a card.
    images = sorted((path for path in paths if is_image(path) and not path.name.startswith(".")), key=str)
    return natsorted(images, key=lambda path: _with_even_fractions(str(path)), alg=ns.IGNORECASE)
