"""Edge appearance: the channels in a window that is laid along a segment and stretched to its length."""

import numpy as np

from algorithms.arrays import Array
from algorithms.jit import finite_kernel
from algorithms.parts.features import ORIENTATIONS, PLAIN, SHARP
from algorithms.parts.forest import Bytes
from algorithms.parts.maps import REACH

_ALONG = np.linspace(-0.25, 1.25, 7)
"""In lengths of the segment."""
_ACROSS = np.array([-3.0, -1.5, 0.0, 1.5, 3.0])
"""In cells."""
_PLACES = len(_ALONG) * len(_ACROSS)
DESCRIPTOR = _PLACES * SHARP
_PAIR_SHARE = 0.6


def describe_segments(sheet: Bytes, starts: Array, ends: Array) -> Bytes:
    """(segments, DESCRIPTOR), from ends (segments, 2) as x and y in cells inside the sheet's margin."""
    descriptors = np.empty((len(starts), DESCRIPTOR), np.uint8)
    _describe(sheet, np.ascontiguousarray(starts + REACH), np.ascontiguousarray(ends - starts), descriptors)
    return descriptors


def segment_tests(count: int, rng: np.random.Generator) -> Array:
    """(count, 2) columns: one value, or the same channel in two places."""
    first, second = rng.integers(0, _PLACES, (2, count)) * SHARP + rng.integers(0, SHARP, count)
    return np.column_stack([first, np.where(rng.random(count) < _PAIR_SHARE, second, first)])


@finite_kernel
def _describe(sheet: Bytes, starts: Array, steps: Array, descriptors: Bytes) -> None:
    """Orientations are counted from the segment's own, so that a limb looks the same whichever way it points."""
    for segment in range(len(starts)):
        dx, dy = steps[segment, 0], steps[segment, 1]
        angle = np.arctan2(dy, dx)
        sine, cosine, turn = np.sin(angle), np.cos(angle), round((angle / np.pi + 1) * ORIENTATIONS)
        at = 0
        for along in _ALONG:
            for across in _ACROSS:
                x = min(max(int(starts[segment, 0] + along * dx - across * sine + 0.5), 0), sheet.shape[1] - 1)
                y = min(max(int(starts[segment, 1] + along * dy + across * cosine + 0.5), 0), sheet.shape[0] - 1)
                for channel in range(SHARP):
                    turned = channel if channel < PLAIN else PLAIN + (channel - PLAIN + turn) % ORIENTATIONS
                    descriptors[segment, np.uint32(at + channel)] = sheet[np.uint32(y), np.uint32(x), np.uint32(turned)]
                at += SHARP
