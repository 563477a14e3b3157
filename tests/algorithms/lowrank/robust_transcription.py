"""Chapter 4 of Sobral (2017) as printed, errors corrected: a full SVD an iteration, and a flood fill a threshold."""

from typing import NamedTuple

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank import saliency


class Parts(NamedTuple):
    low_rank: Array
    sparse: Array
    iterations: int


def soft(values: Array, threshold: float | Array) -> Array:
    shrunk: Array = np.sign(values) * np.maximum(np.abs(values) - threshold, 0)
    return shrunk


def algorithm_1(
    frames: Array, price: float | Array, shape: float | Array, noise_price: float | None, tolerance: float, limit: int
) -> Parts:
    """`price` is λ / Π and `shape` is W, with a column for each frame. Without `noise_price`, λ₂, there is no E."""
    data = frames.reshape(len(frames), -1).T
    sparse = noise = multiplier = np.zeros_like(data)
    beta = 1.25 / np.linalg.norm(data, 2)
    iterations, error = 0, np.inf
    while error > tolerance and iterations < limit:
        upsilon = multiplier / beta
        left, values, right = np.linalg.svd(data - sparse - noise + upsilon, full_matrices=False)
        low_rank = (left * soft(values, 1 / beta)) @ right
        sparse = shape * soft(data - low_rank - noise + upsilon, price / beta)
        if noise_price is not None:
            noise = (data - low_rank - sparse + upsilon) / (1 + 2 * noise_price / beta)
        residual = data - low_rank - sparse - noise
        multiplier = multiplier + beta * residual
        beta *= 1.5
        iterations, error = iterations + 1, float(np.linalg.norm(residual) / np.linalg.norm(data))
    return Parts(low_rank.T.reshape(frames.shape), sparse.T.reshape(frames.shape), iterations)


def pcp(frames: Array, tolerance: float = 1e-3, limit: int = 100) -> Parts:
    return algorithm_1(frames, _price(frames, 1), 1, None, tolerance, limit)


def scm_rpca(frames: Array, tolerance: float = 1e-3, limit: int = 100, shape: float = 1) -> Parts:
    """For frames from 0 to 1."""
    count, height, width = frames.shape[:3]
    maps = np.stack([boolean_map_saliency(frame) for frame in frames])
    confidences, shapes = [], []
    for salient in maps - maps.min(axis=0):
        normalised = (salient - salient.min()) / np.ptp(salient)
        levels = np.rint(255 * cv2.resize(normalised, (width, height)))
        confidence = np.repeat(levels / 255, frames[0].size // levels.size)
        confidences.append(np.maximum(confidence, 1e-30))
        shapes.append(confidence >= shape * normalised.std())
    noise_price = 1 / (2 * 0.01 * (np.sqrt(count) + np.sqrt(frames[0].size)))
    price = _price(frames, 0.3) / np.transpose(confidences)
    return algorithm_1(frames, price, np.transpose(shapes), noise_price, tolerance, limit)


def boolean_map_saliency(frame: Array) -> Array:
    levels = saliency.quantised_bands(frame)
    total = np.zeros(levels.shape[:2])
    for band in np.moveaxis(levels, -1, 0):
        for threshold in range(saliency.THRESHOLDS):
            for boolean_map in (band > threshold, band <= threshold):
                upright = np.ones((saliency.OPENING_ROWS, 1), np.uint8)
                opened = cv2.morphologyEx(boolean_map.astype(np.uint8), cv2.MORPH_OPEN, upright)
                framed = np.pad(opened, 1, constant_values=1)
                cv2.floodFill(framed, None, (0, 0), (0,))
                if framed.any():
                    total += framed[1:-1, 1:-1] / np.linalg.norm(framed)
    return cv2.GaussianBlur(total, (0, 0), saliency.BLUR)


def _price(frames: Array, discount: float) -> float:
    still = 1.25 * frames.min(axis=0).max() / np.linalg.norm(frames)
    return float(max(discount / np.sqrt(max(len(frames), frames[0].size)), still))
