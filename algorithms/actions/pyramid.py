"""The Fourier temporal pyramid of Wang, Liu, Wu and Yuan (2012)."""

import numpy as np

from algorithms.arrays import Array

_SEGMENTS_BY_LEVEL = (1, 2, 4)


def fourier_pyramid(curves: Array) -> Array:
    """(curves, frames, values) to (curves, 7 ⌊frames/4⌋ values): the low spectrum of the whole, halves and quarters.

    Each segment is padded to the whole's length, and only magnitudes are kept, so a shift within it matters little.
    """
    count, frames, _ = curves.shape
    kept = frames // _SEGMENTS_BY_LEVEL[-1]
    segments = [segment for parts in _SEGMENTS_BY_LEVEL for segment in np.array_split(curves, parts, axis=1)]
    spectra = [np.abs(np.fft.rfft(segment, frames, axis=1)[:, :kept]) / segment.shape[1] for segment in segments]
    pyramids: Array = np.concatenate(spectra, axis=1).reshape(count, -1)
    return pyramids
