"""Reads labels, regions of interest and precomputed masks."""

import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

import cv2
import numpy as np
lazy from scipy.io import loadmat, whosmat
lazy from scipy.io.matlab import MatReadError

from agent.errors import UserError
from agent.sources import Size
from agent.sources.images import read_image
from algorithms.arrays import Array, Image, Mask

MAX_STACK_PIXELS = 2**28

_LABELS = (0, 50, 85, 170, 255)
_MASK_VALUES = (0, 1, 127, 255)


def read_truth(path: Path, size: Size) -> Mask:
    """A label image. Other values than CDnet's would be scored wrongly, so they are refused."""
    advice = "labels as 8-bit PNG with 255 for foreground, 0 or 50 for background, and 85 or 170 for what is not scored"
    return _holding_only(_LABELS, _sized(_read_plane(path), size, path), path, advice)


def read_mask(path: Path, size: Size) -> Mask:
    """What another program found, as 0 and 255. 127 is OpenCV's mark for a shadow."""
    plane = _sized(_read_plane(path), size, path)
    if path.suffix.lower() in (".jpg", ".jpeg"):
        return _as_mask(plane > 127)
    _holding_only(_MASK_VALUES, plane, path, "masks as 8-bit PNG with 255 or 1 for foreground, and 0 for background")
    return _as_mask((plane == 1) | (plane == 255))


def read_region(path: Path, size: Size) -> Mask:
    """255 where pixels are scored."""
    plane, preview = _read_plane(path), path.with_suffix(".jpg")
    # In CDnet a ROI.bmp can overhang its frames, where the ROI.jpg beside it has their size.
    if plane.shape[::-1] != size and preview.exists() and _read_plane(preview).shape[::-1] == size:
        plane = plane[: size[1], : size[0]]
    return _as_mask(_sized(plane, size, path) > 0)


def describe_truth_stack(path: Path) -> tuple[str, int]:
    """The name of a MAT-file's (H, W, frames) array, and how many frames it labels."""
    with _reading_matlab(path):
        stacks = [(name, shape) for name, shape, _ in whosmat(path) if len(shape) == 3 and all(shape)]
    if len(stacks) != 1:
        raise UserError(f"{path} holds {len(stacks)} arrays of height x width x frames; save exactly one")
    name, (height, width, count) = stacks[0]
    if height * width * count > MAX_STACK_PIXELS:
        raise UserError(f"{path} is over the limit of {MAX_STACK_PIXELS:,} pixels; save the labels as PNG files")
    return name, count


def read_truth_stack(path: Path, size: Size) -> Array:
    """UCSD's labels, as (frames, H, W) of 0 and 255."""
    name, _ = describe_truth_stack(path)
    with _reading_matlab(path):
        stack = _sized(loadmat(path, variable_names=[name])[name], size, path)
    if not np.isin(stack, (0, 1, 255)).all():
        raise UserError(f"{path} holds other values than 0 and 1; save 1 for foreground and 0 for background")
    return _as_mask(np.ascontiguousarray(np.moveaxis(stack != 0, 2, 0)))


@contextmanager
def _reading_matlab(path: Path) -> Iterator[None]:
    try:
        yield
    except (MatReadError, NotImplementedError, OSError, ValueError, TypeError, IndexError, zlib.error) as cause:
        raise UserError(f"cannot read {path} ({cause}); save it from MATLAB with -v7") from None


def _read_plane(path: Path) -> Image:
    image = read_image(path)
    return cv2.cvtColor(image[..., :3], cv2.COLOR_BGR2GRAY) if image.ndim == 3 and image.shape[2] > 2 else image


def _sized(image: Image, size: Size, path: Path) -> Image:
    if (found := (image.shape[1], image.shape[0])) != size:
        raise UserError(f"{path} is {found[0]}x{found[1]}, but the frames are {size[0]}x{size[1]}; make them alike")
    return image


def _holding_only(values: Sequence[int], plane: Image, path: Path, advice: str) -> Mask:
    is_known = np.zeros(256, np.uint8)
    is_known[list(values)] = 1
    if plane.dtype == np.uint8 and cv2.countNonZero(cv2.LUT(plane, is_known)) == plane.size:
        return plane
    strange = np.setdiff1d(plane, values)
    found = f"the value {strange[0]}" if strange.size else f"{plane.dtype} values"
    raise UserError(f"{path} holds {found}; save {advice}")


def _as_mask(chosen: Array) -> Mask:
    return chosen.astype(np.uint8) * np.uint8(255)
