"""Things that go somewhere, which are objects, and things that swing in place, which are not. Time is in seconds."""

import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Array, Floats
from training.actors import KINDS, Look, part_of, paste_sprite, random_look
from training.bodies import Viewpoint
from training.nuisances import wave
from training.textures import Textures, floats, log_uniform

_STEP = 0.1  # Seconds between the points of a path.
_SHARES = ((0.9, 0.02, 0.04, 0.02, 0.02), (0.05, 0.9, 0, 0.05, 0), (0.15, 0.1, 0.35, 0.2, 0.2))


class Stage:
    """Flat ground under one camera, and who comes to it between `start` and `end`."""

    def __init__(self, rng: Generator, textures: Textures, size: tuple[int, int], start: float, end: float) -> None:
        self._rng, self._textures, self._size, self._start, self._end = rng, textures, np.array(size), start, end
        self._height = size[1] * log_uniform(rng, 0.045, 0.75)
        self._horizon = -size[1] * log_uniform(rng, 0.02, 6)
        azimuth, length = rng.uniform(0, 2 * np.pi), rng.uniform(0.1, 1.5)
        sun = length * np.array([np.cos(azimuth), np.sin(azimuth)])
        pitch = rng.uniform(0.15, 0.8) if rng.random() < 0.85 else rng.uniform(0.8, 1.5)
        self._view = Viewpoint(pitch, sun, log_uniform(rng, 0.004, 0.1), rng.uniform(0, 0.1) * (rng.random() < 0.2))
        self._shares, self._road = _SHARES[rng.choice([0, 0, 0, 1, 1, 2, 2])], rng.uniform(0, 2 * np.pi)

    def cast(self, count: int, ground: Floats) -> list[Mover]:
        rng = self._rng
        kinds = rng.choice(KINDS, min(count, 4), p=_SHARES[1] if count > 30 else self._shares).tolist()
        looks = [(kind, self._look(kind)) for kind in kinds]
        faint = rng.random() < 0.25
        return [self._mover(*looks[index % len(looks)], ground, faint=faint) for index in range(count)]

    def swinger(self) -> Mover:
        """A sign, a flag or a bough. It is there from the first frame, and the wind may rise later."""
        rng, times = self._rng, np.arange(0, self._end + 1, _STEP / 2)
        size = self._size[1] * log_uniform(rng, 0.05, 0.35)
        look = random_look(
            rng, self._textures, self._view, size, str(rng.choice(["thing", "cut_out"])), rng.uniform(0, 7)
        )
        swing, gust = wave(rng, log_uniform(rng, 1.5, 7)), wave(rng, 0.5)
        wind = np.clip((times - rng.choice([-1, self._start])) / rng.uniform(0.5, 3), 0.1, 1)
        reach = size * log_uniform(rng, 0.02, 0.2) * wind * [swing(t) * np.exp(0.3 * gust(t)) for t in times]
        feet = rng.uniform(0.1, 0.9, 2) * self._size + np.outer(reach, [1, rng.normal(0, 0.4)])
        return Mover(part_of(look, body=True), times, feet, np.full(len(times), size), _paint(rng), is_object=False)

    def _look(self, kind: str) -> Look:
        rng = self._rng
        yaw = self._road + np.pi * (rng.random() < 0.4) if kind == "vehicle" else rng.uniform(0, 2 * np.pi)
        size = {"person": 1, "vehicle": rng.uniform(1.2, 2.5)}.get(kind, rng.uniform(0.5, 1.1)) * self._height
        return random_look(rng, self._textures, self._view, size, kind, yaw)

    def _mover(self, kind: str, look: Look, ground: Floats, *, faint: bool) -> Mover:
        rng, size = self._rng, look.size * log_uniform(self._rng, 0.92, 1.08)
        feet = rng.uniform(0.08, 0.92, 2) * self._size + (0, 0.4 * size)
        level = ground[int(min(feet[1], self._size[1] - 1)), int(feet[0])]
        paint = _paint(rng)
        if faint:
            gain = rng.uniform(0.1, 0.6)
            paint = floats([*[gain] * 3, *(level - 100 * gain + rng.choice([-1, 1]) * log_uniform(rng, 10, 60)), 1])
        heading, origin = complex(*look.heading), rng.choice(["edge", "door", "parked"], p=[0.6, 0.22, 0.18])
        pace = log_uniform(rng, 0.2, 5) if kind == "vehicle" else rng.choice([0.8, log_uniform(rng, 0.04, 2.5)])
        pace *= np.hypot(heading.real, heading.imag * np.sin(self._view.pitch))
        arrival = rng.uniform(self._start, self._start + 0.75 * (self._end - self._start))
        if kind != "vehicle" and rng.random() < 0.15:
            # Head-on, seen from about its own height: it grows or shrinks, and hardly moves.
            times = np.arange(arrival, self._end + 1, _STEP)
            scales = 1 / np.clip(1 - rng.choice([1, 1, -1]) * log_uniform(rng, 0.04, 0.25) * (times - arrival), 0.25, 4)
            path = feet + np.outer(size * (scales - 1), [rng.normal(0, 0.2), rng.uniform(0.3, 1)])
            return Mover(look, times, path, size * scales, paint, is_object=True)
        while origin == "edge" and np.all((feet > (-0.4 * size, 0)) & (feet - self._size < (0.4 * size, size))):
            feet -= look.heading
        times = np.arange(0 if origin == "parked" else arrival, self._end + 1, _STEP)
        speed = pace * np.clip((times - arrival) / (rng.uniform(0.5, 3) if origin == "parked" else 0.01), 0, 1)
        if rng.random() < 0.3:
            stop, wait = arrival + rng.uniform(1, 4), log_uniform(rng, 1, 30)
            speed *= np.clip(np.maximum(stop - times, times - stop - wait) / 0.6, 0, 1)
        curvature = rng.normal(0, 0.6 if look.alive else 0.1, len(times)).cumsum() * (rng.random() < 0.5)
        points, sizes = [complex(*feet)], []
        for step, bend in zip(speed * _STEP, curvature / 10, strict=True):
            depth = (points[-1].imag - self._horizon) / (0.7 * self._size[1] - self._horizon)
            sizes.append(size * np.clip(depth, 0.2, 2.5))
            points.append(points[-1] + heading * step * sizes[-1])
            heading *= np.exp(1j * np.clip(bend, -0.3, 0.3) * min(step * 5, 1))
        path = np.column_stack([np.real(points[:-1]), np.imag(points[:-1])])
        path[:, 0] += look.alive * (times > arrival) * size * rng.uniform(0, 0.015) * np.sin(times)
        return Mover(look, times, path, np.array(sizes), paint, is_object=True)


class Mover:
    """A look that has its `feet`, (n, 2), and its `sizes` at `times`. It is absent before the first."""

    def __init__(self, look: Look, times: Array, feet: Array, sizes: Array, paint: Floats, *, is_object: bool) -> None:
        self._look, self._times, self._paint, self._label = look, times, paint, f32(is_object)
        strides = np.cumsum([0, *np.hypot(*np.diff(feet, axis=0).T)] / sizes)
        self._course = np.vstack([feet.T, sizes, strides])

    def depth(self, t: float) -> float:
        return float(np.interp(t, self._times, self._course[1]))

    def paste(self, t: float, canvas: Floats) -> None:
        x, y, size, strides = (np.interp(t, self._times, row) for row in self._course)
        if t >= self._times[0] and -2 * size < min(x, y, canvas.shape[1] - x, canvas.shape[0] - y):
            sprite = self._look.in_stride(9 * strides)
            place = floats([x, y, size / sprite.unit, size / sprite.unit, 0, *sprite.origin])
            paste_sprite(sprite.layers, place, self._paint, f32(1), self._label, canvas)


def _paint(rng: Generator) -> Floats:
    return floats([*np.exp(rng.normal(0, 0.25) + rng.normal(0, 0.15, 3)), 0, 0, 0, 1])
