"""The features of section 5.2 of Sobral (2017), and their weighted similarity of section 5.3.

Features are (bands + 5, H, W): the bands, grey, LBP, the horizontal and vertical gradients, and their magnitude.
"""

import math

import cv2
import numpy as np

from algorithms.arrays import Floats
from algorithms.background.wide_products import mix_rows
from algorithms.jit import finite_kernel, inline

DERIVED_FEATURES = 5
_LUMA = (0.114, 0.587, 0.299)
_LBP_MARGIN = np.float32(0.02)  # Of white. Without one, a flat area's code is all noise.


def feature_weights(bands: int) -> Floats:
    """The published weights, with the three colours' share spread over the bands."""
    return np.array([0.375 / bands] * bands + [0.225, 0.025, 0.125, 0.125, 0.125], np.float32)


def derive_features(features: Floats) -> None:
    """Fill the last five planes from the bands before them."""
    bands = len(features) - DERIVED_FEATURES
    shares = np.array([_LUMA if bands == len(_LUMA) else [1 / bands] * bands])
    planes = features.reshape(len(features), -1)
    mix_rows(shares, planes[:bands], planes[bands : bands + 1])
    padded = np.asarray(cv2.copyMakeBorder(features[bands], 1, 1, 1, 1, cv2.BORDER_REPLICATE), np.float32)
    _local_binary_patterns(padded, features[-4])
    _gradients(padded, features[-3], features[-2], features[-1])


@finite_kernel
def similarity(features: Floats, expected: Floats, weights: Floats, floor: np.float32) -> Floats:
    """W = Σ w S as (pixels,), from two (features, pixels), where S = 1 - |a - b| / (max(|a|, |b|) + floor), or 0.

    For positive values and no floor, S is the published ratio of the smaller to the larger.
    """
    total = np.zeros(features.shape[1], np.float32)
    for k in range(len(weights)):
        a, b, weight = features[k], expected[k], weights[k]
        for i in range(total.size):
            difference = abs(a[i] - b[i]) / (max(abs(a[i]), abs(b[i])) + floor)
            total[i] += weight * max(np.float32(1) - difference, np.float32(0))
    return total


@finite_kernel
def _local_binary_patterns(padded: Floats, codes: Floats) -> None:
    """A bit for each brighter neighbour, clockwise from the top left, over 255. `padded` is (H + 2, W + 2)."""
    for y in range(len(codes)):
        above, row, below, out = padded[y], padded[y + 1], padded[y + 2], codes[y]
        for x in range(out.size):
            level = row[x + 1] + _LBP_MARGIN
            top = _bit(above[x], level, 1) + _bit(above[x + 1], level, 2) + _bit(above[x + 2], level, 4)
            bottom = _bit(below[x + 2], level, 16) + _bit(below[x + 1], level, 32) + _bit(below[x], level, 64)
            out[x] = top + _bit(row[x + 2], level, 8) + bottom + _bit(row[x], level, 128)


@inline
def _bit(neighbour: np.float32, level: np.float32, value: int) -> np.float32:
    return np.float32(value / 255) if neighbour > level else np.float32(0)


@finite_kernel
def _gradients(padded: Floats, horizontal: Floats, vertical: Floats, magnitude: Floats) -> None:
    """Sobel's gradients over 4, so that a step from black to white gives 1. `padded` is (H + 2, W + 2)."""
    half, quarter = np.float32(0.5), np.float32(0.25)
    for y in range(len(magnitude)):
        above, row, below = padded[y], padded[y + 1], padded[y + 2]
        gx, gy, length = horizontal[y], vertical[y], magnitude[y]
        for x in range(gx.size):
            gx[x] = half * (row[x + 2] - row[x]) + quarter * (above[x + 2] - above[x] + below[x + 2] - below[x])
        for x in range(gx.size):
            gy[x] = half * (below[x + 1] - above[x + 1]) + quarter * (below[x] - above[x] + below[x + 2] - above[x + 2])
        for x in range(gx.size):
            length[x] = math.sqrt(gx[x] * gx[x] + gy[x] * gy[x])
