"""People, animals, vehicles and things as solids, drawn from a camera's angle with the shadows that they cast.

A body is about one unit long or high. x is ahead, y is to its left and z is up.
"""

from collections.abc import Callable
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Array, Floats
from training.textures import Textures, blur, colour, field, floats, log_uniform

_LARGEST_SPRITE = 140  # Pixels for a unit. Larger bodies are enlarged as they are pasted.


class Part(NamedTuple):
    points: Array
    """(n, 3): a flat polygon, or the axis of a limb."""
    width: float
    """Of a limb; 0 for a polygon."""
    paint: Floats
    nearer: float = 0.0
    """Draws a part that lies on another after it."""


Body = Callable[[float], list[Part]]
"""The parts at a phase of the gait, in radians."""


class Viewpoint(NamedTuple):
    pitch: float
    """Radians below the horizon."""
    sun: Array
    """Where on the ground the shadow of a point at unit height falls."""
    penumbra: float
    """In units."""
    smear: float
    """Motion blur, in units."""


class Sprite(NamedTuple):
    layers: Floats
    """(height, width, 5): BGR times cover, cover, and shadow."""
    origin: Array
    """The pixel (x, y) on which the body stands."""
    unit: float
    """Pixels."""


def person(rng: Generator) -> Body:
    top, legs = colour(rng), colour(rng, 255 * rng.uniform(0.2, 0.95) ** 2.5)
    skin, hair = floats([0.62, 0.75, 1]) * rng.uniform(70, 230), colour(rng, log_uniform(rng, 10, 120), 0.3)
    sleeves, shins = top if rng.random() < 0.7 else skin, legs if rng.random() < 0.85 else skin
    girth, stride, hem = rng.uniform(0.85, 1.35), rng.uniform(0.05, 0.24), rng.choice([0.52, 0.52, 0.45, 0.33])
    lean, reach = rng.normal(0.02, 0.05), rng.normal(0, 0.12, (2, 3)) * (rng.random((2, 1)) < 0.3)
    extras = [
        Part(np.array([spot, spot + rng.normal(0, 0.04, 3)]), rng.uniform(0.05, 0.17), colour(rng), 0.05)
        for spot in rng.normal((0, 0, 0.58), (0.07, 0.09, 0.12), (rng.choice([0, 0, 1, 2]), 3))
    ]

    def parts(phase: float) -> list[Part]:
        body = [
            Part(np.array([(lean, 0, 0.8), (lean, 0, 0.9)]), 0.06, skin),
            Part(np.array([(lean + 0.01, 0, 0.89), (lean + 0.01, 0, 0.93)]), 0.11, skin),
            Part(np.array([(lean - 0.015, 0, 0.94), (lean, 0, 0.955)]), 0.105, hair),
        ]
        for side, hand in zip((-1, 1), reach, strict=True):
            swing, y = side * stride * np.sin(phase), side * 0.05 * girth
            knee, foot = (0.6 * swing + 0.03, y, 0.28), (swing, y, 0.04)
            elbow = (-0.4 * swing, 2.7 * y, 0.63)
            body += [
                Part(np.array([(0, y, 0.5), knee]), 0.105 * girth, legs, -0.02),
                Part(np.array([knee, foot]), 0.075 * girth, shins),
                Part(np.array([foot, (swing + 0.07, y, 0.02)]), 0.05, hair, 0.02),
                Part(np.array([(lean, y, 0.76), (0, 0.8 * y, hem)]), 0.15 * girth, top, 0.03),
                Part(np.array([(lean, 2.1 * y, 0.79), elbow]), 0.07 * girth, top * f32(0.9), 0.03),
                Part(np.array([elbow, hand + np.array([0.04 - 0.7 * swing, 2.7 * y, 0.48])]), 0.05, sleeves, 0.03),
            ]
        return body + extras

    return parts


def animal(rng: Generator) -> Body:
    fur, height, girth = colour(rng, None, 0.5), rng.uniform(0.2, 0.55), rng.uniform(0.16, 0.3)
    head = np.array([0.42, 0, height + rng.uniform(-0.1, 0.3)])

    def parts(phase: float) -> list[Part]:
        legs = [
            Part(np.array([(x, y, height), (x + 0.12 * np.sin(phase + 9 * x + 30 * y), y, 0)]), 0.05, fur * f32(0.8))
            for x in (-0.25, 0.25)
            for y in (-0.05, 0.05)
        ]
        return [
            *legs,
            Part(np.array([(-0.25, 0, height), (0.22, 0, height)]), girth, fur, 0.1),
            Part(np.array([(0.25, 0, height), head, head + np.array([0.1, 0, -0.04])]), 0.11, fur, 0.1),
            Part(np.array([(-0.3, 0, height), (-0.5, 0.1 * np.sin(phase), height)]), 0.04, fur),
        ]

    return parts


def _block(rng: Generator, bottom: Array, top: Array, paint: Floats, glass: Floats | None = None) -> list[Part]:
    """The faces between two rectangles, each given as (back, front, half width, height)."""
    low, high = (np.array([(a, -w, z), (b, -w, z), (b, w, z), (a, w, z)]) for a, b, w, z in (bottom, top))
    faces = [Part(high, 0, paint * f32(rng.uniform(0.9, 1.4)))]
    for k in range(4):
        side = np.array([low[k - 1], low[k], high[k], high[k - 1]])
        faces.append(Part(side, 0, paint * f32(rng.uniform(0.5, 1.05))))
        if glass is not None:
            faces.append(Part(side + 0.17 * (side.mean(0) - side), 0, glass * f32(rng.uniform(0.6, 1.4)), 1e-3))
    return faces


def vehicle(rng: Generator) -> Body:
    paint, glass = colour(rng, 255 * rng.uniform(0.25, 1) ** 1.5), colour(rng, log_uniform(rng, 15, 130), 0.4)
    width, waist, black = rng.uniform(0.17, 0.23), rng.uniform(0.17, 0.24), colour(rng, rng.uniform(5, 35), 0.2)
    tall = rng.random() < 0.3
    back, front, slope = (-0.5, rng.uniform(0.25, 0.5), 0.02) if tall else (rng.uniform(-0.48, -0.3), 0.25, 0.11)
    roof = waist + (rng.uniform(0.15, 0.33) if tall else rng.uniform(0.1, 0.15))
    body = _block(rng, np.array([-0.5, 0.5, width, 0.05]), np.array([-0.48, 0.47, width, waist]), paint)
    cabin = np.array([back, front, width, waist]), np.array([back + slope, front - slope, 0.85 * width, roof])
    windows = glass if not tall or rng.random() < 0.6 else None
    body += [part._replace(nearer=part.nearer + 1) for part in _block(rng, *cabin, paint, windows)]
    for y in (-width, width):
        body += [Part(np.array([(x, y, 0.07), (x, 0.9 * y, 0.07)]), 0.14, black, -0.05) for x in (-0.3, 0.3)]
    for x in (-0.5, 0.5):
        lamp = colour(rng, rng.uniform(100, 255))
        body.append(Part(np.array([(x, -0.8 * width, 0.07), (x, 0.8 * width, 0.07)]), 0.06, black, 0.02))
        body += [Part(np.array([(x, y * width, 0.14)] * 2), 0.055, lamp, 0.12) for y in (-0.7, 0.7)]
    return lambda _: body


def thing(rng: Generator) -> Body:
    """Luggage, a boat, a bicycle: blocks and rods in a heap."""
    body, paint = [], colour(rng)
    for _ in range(rng.integers(1, 5)):
        paint = paint if rng.random() < 0.5 else colour(rng)
        x, length, width, height = rng.normal(0, 0.15), *(log_uniform(rng, 0.08, 0.5) for _ in range(3))
        if rng.random() < 0.5:
            bottom = np.array([x - length, x + length, width / 2, 0])
            body += _block(rng, bottom, bottom * rng.uniform(0.7, 1.3) + (0, 0, 0, 1.5 * height), paint)
        else:
            body.append(Part(np.abs(rng.normal(0, 0.3, (3, 3))) - (0.2, 0.2, 0), width, paint))
    return lambda _: body


def draw(parts: list[Part], yaw: float, view: Viewpoint, size: float, cloth: Floats) -> Sprite:
    """The parts as seen from `view`, for a unit of about `size` pixels. `cloth` multiplies their brightness."""
    unit = min(max(1.5 * size, 24), _LARGEST_SPRITE)
    cos, sin, down, level = np.cos(yaw), np.sin(yaw), np.sin(view.pitch), np.cos(view.pitch)
    world = np.concatenate([part.points for part in parts]) @ np.array([[cos, sin, 0], [-sin, cos, 0], [0, 0, 1]])
    seen = unit * np.column_stack([world[:, 0], world[:, 1] * down - world[:, 2] * level])
    cast = unit * (world[:, :2] + world[:, 2:] * view.sun) * (1, down)
    depth = world[:, 1] * level + world[:, 2] * down
    both, margin = np.concatenate([seen, cast, [(0, 0)]]), unit * (0.18 + 2 * view.penumbra)
    origin = margin - both.min(0)
    width, height = (both.max(0) + origin + margin).astype(int)
    paint, shadow = np.zeros((height, width, 4), f32), np.zeros((height, width), f32)
    seen, cast = ((16 * (points + origin)).astype(np.int32) for points in (seen, cast))
    ends = np.cumsum([len(part.points) for part in parts]).tolist()
    spans = [(part, slice(end - len(part.points), end)) for part, end in zip(parts, ends, strict=True)]
    for part, span in sorted(spans, key=lambda item: depth[item[1]].mean() + item[0].nearer):
        for target, points, value, squeeze in (
            (paint, seen[span], [*part.paint.tolist(), 1], 1),
            (shadow, cast[span], [1], 0.4 + 0.6 * down),
        ):
            if part.width:
                cv2.polylines(target, [points], False, value, max(round(part.width * unit * squeeze), 1), shift=4)
            else:
                cv2.fillConvexPoly(target, points, value, shift=4)
    if len(parts) > 1 and not parts[0].width:
        # Under a vehicle the sky is hidden too.
        low = np.abs(world[:, 2]) < 0.06
        if low.sum() > 2:
            footprint = 16 * (unit * world[low, :2] * (1, down) + origin)
            cv2.fillConvexPoly(shadow, cv2.convexHull(footprint.astype(np.int32)), [1.5], shift=4)
    top, left = (len(cloth) // 2 - origin[::-1]).astype(int)
    paint[..., :3] *= cloth.take(range(top, top + height), 0, mode="wrap").take(
        range(left, left + width), 1, mode="wrap"
    )[..., None]
    paint = floats(cv2.blur(paint, (2 + int(view.smear * unit), 2)))
    return Sprite(np.dstack([paint, blur(shadow, view.penumbra * unit + 0.4)]), origin, unit)


def weave(rng: Generator, textures: Textures, smooth: bool) -> Floats:
    """A `cloth`: grain, folds and highlights."""
    size = (128, 128)
    grain = log_uniform(rng, 0.01, 0.1 if smooth else 0.3) * textures.grain(rng, size)
    return floats(np.exp(grain + rng.uniform(0.02, 0.22) * field(rng, rng.uniform(5, 25), rng.uniform(8, 30), size)))


def cut_out(rng: Generator, cloth: Floats) -> Sprite:
    """A flat rectangle or ellipse that casts no shadow, so that no shape is ever a reason to miss an object."""
    width, height = rng.integers(24, 64, 2).tolist()
    layers, cover = np.zeros((height + 4, width + 4, 5), f32), np.zeros((height + 4, width + 4), f32)
    if rng.random() < 0.7:
        cover[2:-2, 2:-2] = 1
    else:
        cv2.ellipse(cover, ((width / 2 + 2, height / 2 + 2), (width, height), 0), [1], -1)
    shading = cloth[: height + 4, : width + 4] ** rng.choice([0, 1])
    layers[..., :3], layers[..., 3] = (cover * shading)[..., None] * colour(rng), cover
    return Sprite(layers, np.array([width / 2, height]), 64)
