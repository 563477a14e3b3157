"""Generated footage at the daemon's working sizes and at any frame rate, with objects and with what is none."""

from collections.abc import Iterator

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Floats, Image
from algorithms.jit import finite_kernel
from algorithms.synthetic import Scene, add_walker
from algorithms.synthetic.disturbances import DISTURBANCES, disturb
from algorithms.synthetic.footage import Footage, Shot
from algorithms.synthetic.tampering import ATTACKS, obscure
from training import nuisances
from training.actors import COVER, OPACITY, SHADOW
from training.textures import Textures, blur, crop, floats, log_uniform
from training.tracker.movers import Stage

_SIZES = ((224, 168), (256, 144), (256, 192), (320, 240), (320, 240), (384, 216))
_UPDATE = 0.2  # Seconds in a unit of the nuisances' time.
_LEAD_IN_FPS = 6.0  # The model learns no faster, so more frames before the action would only cost time.
_OFTEN = ("sun_patch", "foliage", "snow", "web", "water", "rain", "cloud", "lamp_on", "lamp_off", "shake", "knock")


def footage(rng: Generator, textures: Textures) -> Footage:
    """One clip. Its truth is 255 on objects, and 1 on their shadows."""
    fps, is_time_lapse = log_uniform(rng, 0.5, 30), rng.random() < 0.12
    fps = log_uniform(rng, 0.7, 3) if is_time_lapse else fps
    start = rng.uniform(0.3, 2) if rng.random() < 0.22 else max(rng.uniform(4, 10), rng.uniform(6, 20) / fps)
    end = start + max(12 if fps < 12 else 7, (40 if is_time_lapse else 18) / fps)
    times = np.r_[
        np.arange(0, max(start - 1, 0), 1 / min(fps, _LEAD_IN_FPS)), np.arange(max(start - 1, 0), end, 1 / fps)
    ]
    has_objects = rng.random() < 0.7
    count = int(log_uniform(rng, 4, 120) if is_time_lapse else log_uniform(rng, 1, 6 if fps > 3 else 30)) * has_objects
    shots: Footage = _Place(rng, textures, start, end, count).shots(times.tolist())
    if has_objects and rng.random() < 0.2:
        shots = add_walker(shots, log_uniform(rng, 0.0004, 0.05), int(rng.integers(2**31)), start + rng.uniform(0, 3))
    for _ in range(rng.choice([0, 1, 1, 1, 1, 2])):
        name, onset = rng.choice(DISTURBANCES + 2 * _OFTEN), start + rng.uniform(-1, 2)
        duration = end - start if name in _OFTEN[:6] and rng.random() < 0.3 else None
        shots = disturb(shots, str(name), rng.uniform(0.15, 1), int(rng.integers(2**31)), onset, duration)
    if not has_objects and rng.random() < 0.1:
        shots = obscure(shots, str(rng.choice(ATTACKS)), int(rng.integers(2**31)), start + 1, start + 5)
    pace, grey = fps / rng.choice([10, 25]) if is_time_lapse else 1, rng.random() < 0.25
    quality = int(rng.uniform(40, 95)) * (rng.random() < 0.4)
    return ((t * pace, _recorded(frame, quality, grey=grey), truth) for t, frame, truth in shots)


def _recorded(frame: Image, quality: int, *, grey: bool) -> Image:
    frame = cv2.cvtColor(frame, cv2.COLOR_BGR2GRAY) if grey else frame
    if not quality:
        return frame
    return np.asarray(cv2.imdecode(cv2.imencode(".jpg", frame, [cv2.IMWRITE_JPEG_QUALITY, quality])[1], -1))


class _Place:
    """The ground, who crosses it, and the nuisances of the network's own clips, enlarged."""

    def __init__(self, rng: Generator, textures: Textures, start: float, end: float, count: int) -> None:
        self._rng, self._size = rng, _SIZES[rng.integers(len(_SIZES))]
        self._ground = self._new_ground(textures)
        stage = Stage(rng, textures, self._size, start, end)
        self._movers = stage.cast(count, self._ground)
        self._movers += [stage.swinger() for _ in range(rng.integers(1, 4) * (rng.random() < 0.15))]
        self._shadow = f32(rng.choice([0, rng.uniform(0.1, 0.7), rng.uniform(0.1, 0.7)]))
        self._light = nuisances.lighting(rng, start / _UPDATE, end / _UPDATE, textured=True)
        self._is_relit, tempo = rng.random() < 0.45, log_uniform(rng, 0.3, 2)
        self._scenery: nuisances.Plane | None = None
        if (kind := rng.random()) < 0.25:
            self._scenery = (nuisances.blinds(rng, tempo) if kind < 0.08 else nuisances.foliage(rng, textures, tempo))[
                0
            ]
        elif kind < 0.35:
            veil = nuisances.airborne(rng, start / _UPDATE, ("web", "web", "snow"))
            self._scenery = lambda t: veil(t * tempo)[..., None] * floats([240, 240, 240, 1])
        self._water = None
        if rng.random() < 0.08:
            calm = floats(cv2.resize(self._ground, nuisances.X.shape[::-1]))
            self._water = nuisances.water(rng, calm)[0]
        self._wind_rises = start * (rng.random() < 0.4)
        self._gain = f32(log_uniform(rng, 0.25, 1) if rng.random() < 0.2 else 1)
        self._softness, self._noise = log_uniform(rng, 0.3, 1.1), log_uniform(rng, 0.7, 5)
        self._grain = textures.white

    def _new_ground(self, textures: Textures) -> Floats:
        rng, kind = self._rng, self._rng.random()
        if kind < 0.2:
            return floats(Scene(int(rng.integers(2**31)), self._size).background())
        tiles = np.vstack([np.hstack([textures.place(rng) for _ in range(2)]) for _ in range(2)])
        ground = floats(cv2.resize(tiles if kind < 0.6 else textures.place(rng), self._size))
        ground *= 1 + log_uniform(rng, 0.005, 0.08) * textures.grain(rng, self._size)[..., None]
        if kind > 0.9:
            ground = floats(rng.uniform(40, 190) + (ground - ground.mean()) * rng.uniform(0, 0.15))
        return floats(ground * min(rng.uniform(130, 190) / float(ground.mean()), 1))

    def shots(self, times: list[float]) -> Iterator[Shot]:
        canvas, nothing = np.empty((*self._size[::-1], 6), f32), np.zeros((0, 0, 4), f32)
        for t in times:
            canvas[:] = 0
            for mover in sorted(self._movers, key=lambda mover: mover.depth(t)):
                mover.paste(t, canvas)
            ground = self._enlarged(self._water(t / _UPDATE)) if self._water else self._ground
            scenery = self._enlarged(self._scenery(max(t, self._wind_rises) / _UPDATE)) if self._scenery else nothing
            gain = self._enlarged(np.exp(self._light(t / _UPDATE * self._is_relit)[0]) * self._gain)
            light, truth = np.empty_like(ground), np.empty(ground.shape[:2], np.uint8)
            _compose(ground, scenery, canvas, self._shadow, gain, light, truth)
            grain = crop(self._rng, self._grain, self._size)
            yield t, cv2.addWeighted(blur(light, self._softness), 1, grain, self._noise, 0, dtype=cv2.CV_8U), truth

    def _enlarged(self, picture: Floats) -> Floats:
        return floats(cv2.resize(picture, self._size))


@finite_kernel
def _compose(
    ground: Floats, scenery: Floats, canvas: Floats, shadow: f32, gain: Floats, light: Floats, truth: Image
) -> None:
    """Stack the (H, W, ...) layers into `light` and `truth`. `scenery` may be empty."""
    for y in range(light.shape[0]):
        for x in range(light.shape[1]):
            behind = (f32(1) - canvas[y, x, OPACITY]) * max(f32(1) - shadow * canvas[y, x, SHADOW], f32(0.1))
            for c in range(3):
                value = ground[y, x, c]
                if len(scenery):
                    value = value * (f32(1) - scenery[y, x, 3]) + scenery[y, x, c]
                light[y, x, c] = (value * behind + canvas[y, x, c]) * gain[y, x]
            truth[y, x] = 255 if canvas[y, x, COVER] > 0.4 else shadow * canvas[y, x, SHADOW] > 0.03
