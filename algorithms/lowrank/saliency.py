"""Boolean map saliency (BMS; Zhang and Sclaroff 2013): what is surrounded stands out.

Each band is cut at many thresholds. The regions of each cut that do not touch the border make an attention map, which
is scaled to unit length, and the saliency is the maps' blurred sum. A pixel is surrounded at just those thresholds that
lie between its value and the level at which a flood from the border reaches it, so one flood serves them all.
"""

import math

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.jit import kernel

LONGEST_SIDE = 160
"""Frames are reduced to this, so that the lengths below are shares of the view."""
THRESHOLDS = 32
BLUR = 3.0
OPENING_ROWS = 3
"""Regions less tall than this are dropped. Seen from the side, waves are such streaks."""
BLACK = 0.15
"""The thresholds are evenly spaced in log(BLACK + brightness), as equal contrasts are. This tames foam and glitter."""

_FRAMES_AT_ONCE = 64


def saliency_maps(frames: Array) -> Array:
    """Float frames, (T, H, W) or (T, H, W, bands), to float32 maps of at most `LONGEST_SIDE` pixels a side."""
    starts = range(0, len(frames), _FRAMES_AT_ONCE)
    maps = np.concatenate([_attention(frames[start : start + _FRAMES_AT_ONCE]) for start in starts])
    for one in maps:
        cv2.GaussianBlur(one, (0, 0), BLUR, dst=one)
    return maps


def quantised_bands(frame: Array) -> Array:
    """The reduced frame as (h, w, bands) uint8: how many of the thresholds each value exceeds."""
    height, width = frame.shape[:2]
    scale = min(LONGEST_SIDE / max(height, width), 1)
    size = max(round(width * scale), 1), max(round(height * scale), 1)
    bands = np.moveaxis(np.atleast_3d(frame), -1, 0)
    reduced = np.stack([cv2.resize(band, size, interpolation=cv2.INTER_AREA) for band in bands], axis=-1)
    reduced -= reduced.min()
    contrast = np.log1p(reduced / (BLACK * (reduced.max() or 1))) / math.log1p(1 / BLACK)
    levels: Array = np.rint(THRESHOLDS * contrast).astype(np.uint8)
    return levels


def _attention(frames: Array) -> Array:
    levels = np.stack([quantised_bands(frame) for frame in frames])
    count, height, width, _ = levels.shape
    # Frames, bands and both polarities lie along the last axis, where the flood handles many in one instruction.
    terrain = np.ascontiguousarray(np.moveaxis(levels, 0, 2)).reshape(height, width, -1)
    terrain = np.concatenate([terrain, THRESHOLDS - terrain], axis=-1)
    # Opening the regions under every threshold is closing the terrain.
    upright = np.ones((OPENING_ROWS, 1), np.uint8)
    terrain = cv2.morphologyEx(terrain.reshape(height, -1), cv2.MORPH_CLOSE, upright).reshape(terrain.shape)
    water = terrain.copy()
    water[1:-1, 1:-1] = THRESHOLDS
    _flood(terrain, water)
    sums = _sum_attention(terrain.reshape(height * width, -1), water.reshape(height * width, -1))
    maps: Array = np.einsum("hwptb->thw", sums.reshape(height, width, 2, count, -1), order="C")
    return maps


@kernel
def _flood(terrain: Array, water: Array) -> None:
    """Drain `water` over the border, until each pixel has the lowest level that lets it out. Both are (h, w, maps)."""
    height, width, maps = terrain.shape
    direction, sweeps_at_rest = 1, 0
    while sweeps_at_rest < 2:
        changes = np.uint8(0)
        for row in range(1, height - 1):
            y = row if direction > 0 else height - 1 - row
            for column in range(1, width - 1):
                x = column if direction > 0 else width - 1 - column
                ground, here, above, beside = (
                    terrain[y, x],
                    water[y, x],
                    water[y - direction, x],
                    water[y, x - direction],
                )
                for at in range(maps):
                    level = max(ground[at], min(here[at], above[at], beside[at]))
                    changes = np.uint8(changes | (level ^ here[at]))
                    here[at] = level
        direction, sweeps_at_rest = -direction, 0 if changes else sweeps_at_rest + 1


@kernel
def _sum_attention(terrain: Array, water: Array) -> Array:
    """Σ 1 / √area(θ) over terrain ≤ θ < water, where area(θ) counts the pixels of which that holds. (pixels, maps)."""
    pixels, maps = terrain.shape
    area_steps = np.zeros((maps, THRESHOLDS + 1), np.int32)
    for pixel in range(pixels):
        for at in range(maps):
            area_steps[at, terrain[pixel, at]] += 1
            area_steps[at, water[pixel, at]] -= 1
    below = np.zeros((maps, THRESHOLDS + 1), np.float32)
    for at in range(maps):
        area = 0
        for threshold in range(THRESHOLDS):
            area += area_steps[at, threshold]
            below[at, threshold + 1] = below[at, threshold] + max(area, 1) ** -0.5
    sums = np.empty((pixels, maps), np.float32)
    for pixel in range(pixels):
        for at in range(maps):
            sums[pixel, at] = below[at, water[pixel, at]] - below[at, terrain[pixel, at]]
    return sums
