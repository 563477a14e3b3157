"""Draws a jointed, clothed person from the side. Lengths are in body heights, with y up from the ground."""

import math
from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import cv2
import numpy as np

from algorithms.arrays import Floats
from algorithms.synthetic.spectra import Material
from algorithms.synthetic.walker import Outfit, Pose

_OVERSAMPLING = 3
_FAR_SIDE_TONE = 0.75
_THIGH, _SHIN, _UPPER_ARM, _FOREARM = 0.24, 0.23, 0.17, 0.14


class _Stroke(NamedTuple):
    joints: list[complex]
    width: float
    material: Material
    tone: float = 1.0


def draw_figure(
    pose: Pose, outfit: Outfit, height: float, feet: tuple[float, float], size: tuple[int, int]
) -> tuple[Floats, Floats]:
    """A patch of `size` with someone `height` pixels tall standing at `feet`.

    Returns (H, W, 4) reflectances, already multiplied by the (H, W) share of each pixel that is covered.
    """
    colour = np.zeros((size[1] * _OVERSAMPLING, size[0] * _OVERSAMPLING, 4), np.uint8)
    cover = np.zeros(colour.shape[:2], np.uint8)
    for stroke in _strokes(pose, outfit):
        places = [(feet[0] + pose.facing * height * j.real, feet[1] - height * j.imag) for j in stroke.joints]
        thickness = max(round(stroke.width * height * _OVERSAMPLING), 1)
        for start, end in pairwise((round(x * _OVERSAMPLING), round(y * _OVERSAMPLING)) for x, y in places):
            cv2.line(colour, start, end, [stroke.tone * value for value in stroke.material], thickness)
            cv2.line(cover, start, end, [255], thickness)
    return (
        cv2.resize(colour, size, interpolation=cv2.INTER_AREA).astype(np.float32),
        cv2.resize(cover, size, interpolation=cv2.INTER_AREA).astype(np.float32) / np.float32(255),
    )


def _strokes(pose: Pose, outfit: Outfit) -> Iterator[_Stroke]:
    """From back to front. Joints are complex numbers, x + iy."""
    hip = 1j * (0.5 - 0.025 * pose.swing * math.sin(pose.phase) ** 2)
    shoulder, head = hip + 0.01 + 0.28j, hip + 0.025 + 0.43j
    opposite = pose.phase + math.pi
    yield from _arm(shoulder, pose.phase, pose.swing, outfit, _FAR_SIDE_TONE)
    yield from _leg(hip - 0.02, opposite, pose.swing, outfit, _FAR_SIDE_TONE)
    yield from _leg(hip + 0.015, pose.phase, pose.swing, outfit, 1.0)
    yield _Stroke([shoulder, head], 0.05, outfit.skin, 0.85)
    yield _Stroke([hip + 0.05j, shoulder - 0.02j], 0.17, outfit.jacket, 0.85)
    yield _Stroke([hip + 0.02 + 0.05j, shoulder + 0.02 - 0.02j], 0.12, outfit.jacket)
    yield _Stroke([head - 0.01, head - 0.005 + 0.015j], 0.11, outfit.hair)
    yield _Stroke([head + 0.015 - 0.025j, head + 0.018], 0.08, outfit.skin)
    yield from _arm(shoulder, opposite, pose.swing, outfit, 1.15)


def _leg(hip: complex, phase: float, swing: float, outfit: Outfit, tone: float) -> Iterator[_Stroke]:
    angle = 0.42 * swing * math.sin(phase)
    bend = 0.8 * swing * max(math.cos(phase + 0.5), 0)  # The knee bends only while the leg comes forward.
    knee = hip + _hanging(_THIGH, angle + bend / 4)
    ankle = knee + _hanging(_SHIN, angle - bend)
    yield _Stroke([hip, knee], 0.095, outfit.trousers, tone)
    yield _Stroke([knee, ankle + 0.02j], 0.07, outfit.trousers, 0.92 * tone)
    yield _Stroke([ankle, ankle + _hanging(0.055, angle - bend + math.pi / 2)], 0.045, outfit.shoes, tone)


def _arm(shoulder: complex, phase: float, swing: float, outfit: Outfit, tone: float) -> Iterator[_Stroke]:
    angle = 0.45 * swing * math.sin(phase)
    elbow = shoulder + _hanging(_UPPER_ARM, angle)
    forearm = _hanging(_FOREARM, angle + 0.2 + 0.25 * swing)
    yield _Stroke([elbow + forearm, elbow + 1.3 * forearm], 0.042, outfit.skin, min(tone, 1.0))
    yield _Stroke([shoulder, elbow, elbow + forearm], 0.058, outfit.jacket, tone)


def _hanging(length: float, angle: float) -> complex:
    """A bone swung forward by `angle` radians from straight down."""
    return length * complex(math.sin(angle), -math.cos(angle))
