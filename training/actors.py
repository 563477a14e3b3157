"""Bodies that come, stop, sway and go. Time is counted in updates of the scene model, so it stands for any rate."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Array, Floats
from algorithms.jit import finite_kernel
from training import bodies
from training.bodies import Sprite, Viewpoint
from training.textures import HEIGHT, SIZE, WIDTH, Textures, floats, log_uniform

OPACITY, COVER, SHADOW = 3, 4, 5
"""The planes of a canvas, after BGR times opacity."""

KINDS = ("person", "vehicle", "animal", "thing", "cut_out")

_POSES = 4


class Look(NamedTuple):
    pose: Callable[[int], Sprite]
    size: float
    heading: Array
    """The unit vector in the picture along which it moves."""
    alive: bool

    def in_stride(self, phase: float) -> Sprite:
        step = int(phase) % (2 * _POSES - 2)
        return self.pose(min(step, 2 * _POSES - 2 - step))


def random_look(rng: Generator, textures: Textures, view: Viewpoint, size: float, kind: str, yaw: float) -> Look:
    cloth, heading = bodies.weave(rng, textures, kind == "vehicle"), np.array([np.cos(yaw), np.sin(yaw)])
    heading[1] *= np.sin(view.pitch)
    heading /= np.hypot(*heading)
    if kind == "cut_out":
        sprite = bodies.cut_out(rng, cloth)
        return Look(lambda _: sprite, size, heading, alive=False)
    body, alive = getattr(bodies, kind)(rng), kind in ("person", "animal")
    pose = cache(lambda index: bodies.draw(body(np.pi * (index / (_POSES - 1) - 0.5)), yaw, view, size, cloth))
    return Look(pose if alive else lambda _: pose(0), size, heading, alive)


def part_of(look: Look, *, body: bool) -> Look:
    """The body alone, or the shadow alone."""
    kept = floats([*[body] * 4, not body])
    pose = cache(lambda index: (sprite := look.pose(index))._replace(layers=sprite.layers * kept))
    return look._replace(pose=pose)


class Actor:
    """Passes through a random point of the picture, and may stand still for a while.

    Args:
        start: When it may first be seen, or for a resident, when it may first move.
        resident: It is in view from the first frame, and so becomes part of the learned scene.
        loiters: It stands and sways for much of the clip.
        contrast: 1 leaves its colours alone, and less draws them towards those of the ground.
    """

    def __init__(
        self, rng: Generator, look: Look, ground: Floats, *, start: float, end: float, tempo: float, resident: bool,
        contrast: float, loiters: bool = False,
    ) -> None:  # fmt: skip
        self._look, self._start, self.resident = look, 0 if resident else start, resident
        centre = rng.uniform(0.03, 0.97, 2) * SIZE
        self._size = look.size * log_uniform(rng, 0.8, 1.25)
        self._spot = centre + np.array([0, self._size * rng.uniform(0.1, 0.7 if look.alive else 0.3)])
        self._speed = tempo * (self._size * 0.1 + 2) * log_uniform(rng, 0.5, 2) * (1 if look.alive else 1.6)
        self._arrival = 0 if resident else rng.uniform(start, end)
        if not resident and rng.random() < 0.6:
            # It comes in from beyond the edge, instead of appearing.
            beyond = np.where(look.heading > 0, centre, SIZE - centre) / (np.abs(look.heading) + 1e-3)
            distance = beyond.min() + 0.4 * self._size
            self._spot -= look.heading * max(distance - self._speed * (self._arrival - start), 0) * 0.8
        self._wait = rng.uniform(0, 1.1 * (end - start)) if loiters or rng.random() < 0.33 else 0.0
        self._wait += start * resident + 5 * loiters
        self._sway = log_uniform(rng, 0.5, 3) * (loiters or (look.alive and rng.random() < (0.2 if resident else 0.6)))
        self.sway_rate, self._phase = log_uniform(rng, 0.05, 0.6), rng.uniform(0, 2 * np.pi)
        self._growth, self._stretch = rng.uniform(0, 0.006), log_uniform(rng, 0.85, 1.18)
        self._swayed = 0.0
        self.gloss = rng.uniform(0.05, 0.3) * (rng.random() < 0.12)
        self._ground = ground[int(centre[1]), int(centre[0])]
        self._paint = self._recolour(rng, self._ground, contrast)

    def _recolour(self, rng: Generator, ground: Floats, contrast: float) -> Floats:
        """Gain and offset for each of BGR, and the opacity."""
        if contrast >= 1 and rng.random() < 0.06:
            # It differs in colour alone, as it may in one band of many.
            tint = rng.normal(0, 1, 3)
            tint = (tint - tint.mean()) / np.ptp(tint) * log_uniform(rng, 30, 220)
            return floats([0, 0, 0, *(tint + rng.normal(0, 4)), 0])
        if contrast >= 1:
            return floats([*np.exp(rng.normal(0, 0.2) + rng.normal(0, 0.04, 3)), 0, 0, 0, 1])
        step = rng.choice([-1, 1]) * log_uniform(rng, 6, 60)
        return floats([*[contrast] * 3, *np.maximum(ground + step - 100 * contrast, 0), 1])

    def flatten(self, rng: Generator) -> None:
        """Make it a silhouette, which has the colour of the ground and another brightness."""
        gain = rng.choice([0, rng.uniform(0, 0.15)])
        level = self._ground * (rng.uniform(0.3, 0.9) if rng.random() < 0.8 else rng.uniform(1.1, 1.8))
        self._paint = floats([*[gain] * 3, *(level - 100 * gain), 1])

    def warm(self, rng: Generator, ground: float, *, known: bool) -> None:
        """Make it a body in a thermal picture, which the model may or may not know to be one."""
        gain, step = rng.uniform(0.05, 0.6), log_uniform(rng, 15, 150) * (1 if rng.random() < 0.8 else -0.5)
        self._paint = floats([*[gain] * 3, *[ground + step - 100 * gain] * 3, 1])
        if known and rng.random() < 0.2:  # Where no shadow can fall, whatever changes with an outline is a body.
            self._paint = floats([0, 0, 0, *[rng.choice([-1, 1]) * rng.uniform(12, 50)] * 3, 0])

    def paste(self, t: float, canvas: Floats) -> None:
        """Draw it on (HEIGHT, WIDTH, 6). Until a resident has moved, nothing could tell it from the scene."""
        if t < self._start:
            return
        travel = self._speed * (t - self._arrival - min(max(t - self._arrival, 0), self._wait))
        x, y = self._spot + travel * self._look.heading
        size = self._size * np.exp(self._growth * np.clip(y - self._spot[1], -100, 100))
        if abs(x - WIDTH / 2) > WIDTH / 2 + 1.5 * size or abs(y - HEIGHT / 2) > HEIGHT / 2 + 1.5 * size:
            return
        sprite = self._look.in_stride(self._phase + 9 * travel / size)
        sway = self._sway * (np.sin(self.sway_rate * t + self._phase) - np.sin(self._phase))
        self._swayed = max(self._swayed, abs(sway))
        seen = not self.resident or travel > 0.5 or (self._swayed > 0.35 and size > 25)
        scale = size / sprite.unit
        place = floats([x + 0.3 * sway, y, scale * self._stretch, scale, -0.7 * sway / size, *sprite.origin])
        if self.gloss:
            paste_sprite(
                sprite.layers, place * floats([1, 1, 1, -1, 1, 1, 1]), self._paint, f32(self.gloss), f32(0), canvas
            )
        paste_sprite(sprite.layers, place, self._paint, f32(1), f32(seen), canvas)


@finite_kernel
def paste_sprite(layers: Floats, place: Floats, paint: Floats, strength: f32, label: f32, canvas: Floats) -> None:
    """Lay a sprite's (h, w, 5) over a canvas's (H, W, 6), interpolating. A `strength` below 1 is a reflection.

    `place` is x, y, the scales across and down, the shear, and the sprite's origin.
    """
    x0, y0, across, down, shear, u0, v0 = place[0], place[1], place[2], place[3], place[4], place[5], place[6]
    height, width, value = layers.shape[0], layers.shape[1], np.empty(5, f32)
    for y in range(canvas.shape[0]):
        v = v0 + (y - y0) / down
        if not 0 <= v < height - 1:
            continue
        left = x0 + shear * (y - y0) - u0 * across
        for x in range(max(int(left) + 1, 0), min(int(left + (width - 2) * across), canvas.shape[1])):
            u = (x - left) / across
            i, j = int(v), min(max(int(u), 0), width - 2)
            if (
                layers[i, j, 3] + layers[i + 1, j + 1, 3] + layers[i + 1, j, 3] + layers[i, j + 1, 3] + layers[i, j, 4]
                < 0.01
            ):
                continue
            a, b = f32(v - i), f32(u - j)
            for c in range(5):
                upper = layers[i, j, c] + b * (layers[i, j + 1, c] - layers[i, j, c])
                lower = layers[i + 1, j, c] + b * (layers[i + 1, j + 1, c] - layers[i + 1, j, c])
                value[c] = strength * (upper + a * (lower - upper))
            cover = value[3]
            behind = 1 - cover * paint[6]
            for c in range(3):
                canvas[y, x, c] = canvas[y, x, c] * behind + paint[c] * value[c] + paint[3 + c] * cover
            canvas[y, x, OPACITY] = 1 - (1 - canvas[y, x, OPACITY]) * behind
            if strength == 1:
                canvas[y, x, COVER] += cover * (label - canvas[y, x, COVER])
                canvas[y, x, SHADOW] = max(canvas[y, x, SHADOW], value[4])
