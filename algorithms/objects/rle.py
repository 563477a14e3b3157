"""COCO's compressed run-length text.

Runs of background and foreground alternate down the columns, starting with background. From the fourth on, each is
stored as its difference from the run two before. A number is written in signed groups of five bits, lowest first, one
character each; a sixth bit says that more follow.
"""

import cv2
import numpy as np

from algorithms.arrays import Mask

_BITS = 5
_SIGN, _MORE = 1 << (_BITS - 1), 1 << _BITS
_FIRST_CHARACTER = ord("0")
_SHIFTS = _BITS * np.arange(7)  # Enough for 2^34 pixels.


def encode_rle(mask: Mask) -> str:
    """The `counts` text for the non-zero pixels of an (H, W) mask."""
    pixels = cv2.transpose(mask).ravel() != 0
    changes = np.flatnonzero(np.diff(pixels, prepend=False))
    runs = np.diff(changes, prepend=0, append=pixels.size)
    runs[3:] = runs[3:] - runs[1:-2]
    groups = runs[:, None] >> _SHIFTS
    more = (groups < -_SIGN) | (groups >= _SIGN)
    written = np.insert(more[:, :-1], 0, True, axis=1)
    characters = groups % _MORE + more * _MORE + _FIRST_CHARACTER
    return bytes(characters[written].astype(np.uint8)).decode("ascii")


def decode_rle(counts: str, height: int, width: int) -> Mask:
    """The 0/255 mask for a `counts` text. Raises ValueError if the text describes no mask of this size."""
    runs: list[int] = []
    number = shift = 0
    for character in counts:
        group = ord(character) - _FIRST_CHARACTER
        if not 0 <= group < 2 * _MORE:
            raise ValueError(f"{character!r} cannot occur in run-length text")
        number |= group % _MORE << shift
        shift += _BITS
        if not group & _MORE:
            number -= 1 << shift if group & _SIGN else 0
            runs.append(number + runs[-2] if len(runs) > 2 else number)
            number = shift = 0
    if shift or min(runs, default=0) < 0 or sum(runs) != height * width:
        raise ValueError(f"the run-length text does not describe a mask of {width}x{height}")
    levels = (np.arange(len(runs)) % 2 * 255).astype(np.uint8)
    return np.ascontiguousarray(np.repeat(levels, runs).reshape(width, height).T)
