"""Short generated clips with exact labels."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy import float32 as f32
from numpy.random import Generator

from algorithms.arrays import Floats, Image
from algorithms.background.adaptive.registration import translate
from algorithms.jit import finite_kernel
from training import nuisances
from training.actors import COVER, KINDS, OPACITY, SHADOW, Actor, part_of, random_look
from training.bodies import Viewpoint
from training.camera import Camera
from training.textures import HEIGHT, WIDTH, Textures, colour, field, floats, log_uniform

_KIND_SHARES = ((0.8, 0.03, 0.04, 0.1, 0.03), (0.08, 0.87, 0, 0.05, 0), (0.25, 0.15, 0.15, 0.25, 0.2))


class Mix(NamedTuple):
    """The shares of the clips that have each of the things that a stage of training may stress."""

    grey: float = 0.28
    water: float = 0.12
    leaves_in_front: float = 0.25
    weather: float = 0.16
    loiterer: float = 0.25
    """Of the clips that show a young scene: someone stands there from the first frame, and sways."""
    slow_loiterer: float = 0.0
    """Of all clips: the same, but barely moving."""
    wall_shadows: float = 0.0
    glossy_floor: float = 0.0
    silhouettes: float = 0.0
    """Plain, mostly dark figures that cast no shadow, as under a camera's own infrared light."""
    shimmer: float = 0.0
    """Edges tremble by part of a pixel, from hot air or an analogue line."""
    phantoms: float = 0.0
    """Shapes are put into the last mask where nothing is, so that a mask does not keep itself alive."""
    false_masks: float = 0.0
    """Every residual is taken for an object on purpose, to teach the way out of that."""
    distant: float = 0.0
    """Many actors of a few pixels."""
    stray_shadows: float = 0.0
    """Of things out of view. They pass, or lie there in the first frame and then go."""
    own_lights: float = 0.0
    """A dim place, in which each actor lights the ground beside it, as a torch or a car does."""
    blinds: float = 0.0


def happens(rng: Generator, share: float) -> bool:
    return share > 0 and rng.random() < share


class Shot(NamedTuple):
    t: float
    """In updates of the scene model."""
    frame: Image
    labels: Floats
    """(HEIGHT, WIDTH, 2): the cover of objects, and how far the frame shows anything else that will pass."""


class Clip:
    """A place, a camera, the light and the actors, all drawn at random."""

    def __init__(self, rng: Generator, textures: Textures, mix: Mix) -> None:
        self._rng, self._mix, sensor = rng, mix, rng.random()
        thermal, grey = sensor < 0.12, sensor < mix.grey
        self.declared_thermal = thermal and rng.random() < 0.5
        has_water, has_leaves, plain = rng.random(3) < (mix.water, 0.23, 0.12)
        silhouettes = happens(rng, mix.silhouettes)
        if silhouettes:
            plain, grey = rng.random(2) < 0.6
            thermal = self.declared_thermal = has_water = has_leaves = False
        self.start = 0 if rng.random() < 0.42 else 14 if has_water or has_leaves else 5
        """The scene is watched for this long before anything enters, and is then taken for mature."""
        self._end = end = self.start + rng.uniform(12, 28) * (3 if rng.random() < 0.12 else 1)
        self._bursts = self.start > 0 and rng.random() < 0.5
        tempo = log_uniform(rng, 0.5, 2.5) if self._bursts else log_uniform(rng, 0.15, 10)
        ground = textures.place(rng)
        if plain or thermal:
            level = rng.uniform(40, 190)
            ground = floats(level + (ground - ground.mean()) * (rng.uniform(0, 0.12) if plain else rng.uniform(0.2, 1)))
        self._ground = ground = floats(ground * min(rng.uniform(150, 215) / float(ground.mean()), 1))
        self._water: nuisances.Plane | None
        self._leaves: nuisances.Plane | None
        self._water, wet = nuisances.water(rng, ground) if has_water else (None, 0)
        self._leaves, leafy = nuisances.foliage(rng, textures, tempo) if has_leaves else (None, 0)
        if happens(rng, mix.blinds):
            self._leaves, leafy = nuisances.blinds(rng, tempo)
        self._leaves_in_front = happens(rng, mix.leaves_in_front)
        self._restless = floats(np.zeros((HEIGHT, WIDTH)) + wet + leafy)
        self._light = nuisances.lighting(rng, self.start, end, textured=not plain and not thermal)
        self._light_tint = floats(1 + rng.normal(0, 0.06, 3) + rng.normal(0.08, 0.15) * np.array([-1, 0, 0.7]))
        self._veil = nuisances.airborne(rng, self.start) if happens(rng, mix.weather) else None
        self._exposure = [nuisances.wave(rng, log_uniform(rng, 0.05, 1)) for _ in range(4)]
        self._hunting = rng.choice([0, 0.01, 0.04, 0.15]), rng.choice([0, 0.005, 0.03])
        self._metering = rng.uniform(0, 1) * (rng.random() < 0.25)
        self._gain = log_uniform(rng, 0.2, 1) if rng.random() < 0.15 else 1
        self._mist = floats(np.clip(rng.uniform(0.2, 0.7) + 0.12 * field(rng, 100), 0, 0.85) * (rng.random() < 0.1))
        self._mist_colour = colour(rng, rng.uniform(120, 220), 0.2)
        hard = rng.random() < 0.52
        depth = (rng.uniform(0.35, 0.85) if hard else rng.uniform(0.08, 0.5)) * (not thermal and rng.random() < 0.85)
        depth *= not silhouettes
        # What is left in a shadow is skylight, which is blue, and the camera's black level.
        sky = np.exp(depth * rng.uniform(-0.3, 1.4) * np.array([0.35, 0, -0.28]) + depth * rng.normal(0, 0.04, 3))
        self._shadow = floats([1 - (1 - depth) * sky, np.full(3, depth * rng.uniform(-10, 16))])
        azimuth, length = rng.uniform(0, 2 * np.pi), rng.uniform(0.2, 2.6 if hard else 1)
        view = Viewpoint(
            rng.uniform(0.15, 0.9) if rng.random() < 0.85 else rng.uniform(0.9, 1.5),
            length * np.array([np.cos(azimuth), np.sin(azimuth)]),
            rng.uniform(0, 0.012) if hard else rng.uniform(0.02, 0.1),
            rng.uniform(0, 0.1) * (rng.random() < 0.2),
        )
        if not thermal and not silhouettes and happens(rng, mix.own_lights):
            self._shadow = floats([-colour(rng, log_uniform(rng, 0.4, 3), 0.5), np.zeros(3)])
            self._ground *= f32(rng.uniform(0.25, 0.6))
            view = view._replace(penumbra=rng.uniform(0.06, 0.2))
        self._actors = self._cast(
            textures, view, tempo, faint=rng.random() < (0.6 if plain else 0.08), varied=silhouettes
        )
        for actor in self._actors if silhouettes else ():
            actor.flatten(rng)
        for actor in self._actors if thermal else ():
            actor.warm(rng, float(ground.mean()), known=self.declared_thermal)
        self._has_shadows = not silhouettes
        self._wall = (rng.normal(0, 9, 2), int(log_uniform(rng, 4, 30))) if happens(rng, mix.wall_shadows) else None
        gloss = rng.uniform(0.1, 0.35) if happens(rng, mix.glossy_floor) else 0
        for actor in self._actors:
            actor.gloss = gloss or actor.gloss
        self._shimmer = None
        if happens(rng, mix.shimmer):
            tremble = nuisances.churn(
                rng, log_uniform(rng, 40, 300), log_uniform(rng, 3, 100), log_uniform(rng, 0.1, 3)
            )
            self._shimmer = tremble, f32(log_uniform(rng, 0.08, 0.5))
        self._camera = Camera(rng, textures, self.start, end, grey=grey, thermal=thermal)

    def _cast(self, textures: Textures, view: Viewpoint, tempo: float, *, faint: bool, varied: bool) -> list[Actor]:
        rng = self._rng
        size, shares = (
            log_uniform(rng, 22, 110) * float(rng.choice([0.4, 0.6, 1, 1, 1, 1, 1, 2.2])),
            _KIND_SHARES[rng.choice([0, 0, 1, 1, 2])],
        )
        if varied:
            size, shares = log_uniform(rng, 40, 200), (0.6, 0.05, 0.05, 0.05, 0.25)
        elif happens(rng, self._mix.distant):
            size = log_uniform(rng, 6, 20)
        crowd = rng.uniform(0.7, 4.5) * rng.choice([1, 1, 1, 1, 2.5]) * (self._end - self.start) / 22
        count = int(crowd * (60 / size) ** 0.6 * max(tempo, 1) ** 0.8 + 0.7) * (rng.random() < 0.94)
        road, looks = rng.uniform(0, 2 * np.pi), []
        for kind in rng.choice(KINDS, min(count, 4), p=shares).tolist():
            yaw = road + np.pi * (rng.random() < 0.3) if kind == "vehicle" else rng.uniform(0, 2 * np.pi)
            looks.append(random_look(rng, textures, view, size * log_uniform(rng, 0.7, 1.4), kind, yaw))
        residents = min(int(rng.choice([0, 0, 0, 1, 2] if self.start else [0, 1, 1, 2, 3])), count)
        actors = [
            Actor(
                rng, looks[index % len(looks)], self._ground, start=self.start + 0.5, end=self._end, tempo=tempo,
                resident=index < residents, contrast=rng.uniform(0, 0.3) if faint or rng.random() < 0.06 else 1,
            )
            for index in range(min(count, 40))
        ]  # fmt: skip
        for _ in range(rng.integers(1, 4) if not faint and happens(rng, self._mix.stray_shadows) else 0):
            look = random_look(rng, textures, view, log_uniform(rng, 20, 120), rng.choice(KINDS), rng.uniform(0, 7))
            stray = Actor(
                rng, part_of(look, body=False), self._ground, start=self.start + 0.5, end=self._end,
                tempo=max(tempo, 1), resident=rng.random() < 0.6, contrast=1,
            )  # fmt: skip
            actors.append(stray)
        slow = happens(rng, self._mix.slow_loiterer)
        if slow or (not self.start and happens(rng, self._mix.loiterer)):
            look = random_look(rng, textures, view, log_uniform(rng, 50, 190), "person", rng.uniform(0, 2 * np.pi))
            loiterer = Actor(
                rng, look, self._ground, start=self.start, end=self._end, tempo=min(tempo, 1), resident=True,
                contrast=1, loiters=True,
            )  # fmt: skip
            loiterer.sway_rate *= 0.3 if slow else 1
            actors = [loiterer, *actors[: 2 if slow else None]]
        return actors

    def shots(self) -> Iterator[Shot]:
        t, first_cover = 0.0, None
        while t < self._end:
            canvas = np.zeros((HEIGHT, WIDTH, 6), f32)
            for actor in self._actors:
                actor.paste(t, canvas)
            if self._wall and self._has_shadows:
                cast = np.ascontiguousarray(canvas[..., OPACITY])
                translate(cast, *self._wall[0])
                strength = min(0.4 / max(float(self._shadow[0, 1]), 0.1), 1)
                canvas[..., SHADOW] = np.maximum(canvas[..., SHADOW], strength * cv2.blur(cast, (self._wall[1],) * 2))
            first_cover = canvas[..., OPACITY].copy() if first_cover is None else first_cover
            light, labels = self._expose(t, canvas)
            if self._camera.shake > 0.5:
                # Every edge differs for a moment. Only a ghost is sure to be the scene's own fault.
                labels[..., 1] += 1 - first_cover
            yield Shot(t, *self._camera.record(t, light, labels))
            # A burst is frames that come faster than the updates.
            t += 0.25 if self._bursts and t > self.start and self._rng.random() < 0.55 else 1

    def _expose(self, t: float, canvas: Floats) -> tuple[Floats, Floats]:
        ground = self._water(t) if self._water else self._ground
        if self._shimmer:
            x = nuisances.X + self._shimmer[1] * self._shimmer[0](t)
            ground = floats(cv2.remap(ground, x, nuisances.Y, cv2.INTER_LINEAR, borderMode=cv2.BORDER_REFLECT))
        leaves = self._leaves(t) if self._leaves else np.zeros((0, 0, 4), f32)
        log_gain, brief = self._light(t)
        drift = np.array([axis(t) for axis in self._exposure])
        metered = self._metering * float(cv2.mean(canvas[::4, ::4, OPACITY])[0])
        gain = floats(self._gain * np.exp(self._hunting[0] * drift[3] + self._hunting[1] * drift[:3] + metered))
        veil = self._veil(t) if self._veil else np.zeros_like(brief)
        light, labels = np.empty((HEIGHT, WIDTH, 3), f32), np.empty((HEIGHT, WIDTH, 2), f32)
        _compose(
            ground, canvas, leaves, self._leaves_in_front, self._shadow, np.exp(log_gain) - 1, self._light_tint, gain,
            self._mist, self._mist_colour, veil, light, labels,
        )  # fmt: skip
        labels[..., 1] += self._restless + 4 * (np.abs(brief) + veil)
        return light, labels


@finite_kernel
def _compose(
    ground: Floats, canvas: Floats, leaves: Floats, in_front: bool, shadow: Floats, relit: Floats, light_tint: Floats,
    gain: Floats, mist: Floats, mist_colour: Floats, veil: Floats, light: Floats, labels: Floats,
) -> None:  # fmt: skip
    """Stack the (H, W, ...) layers from the ground to the lens, into `light` and the `labels` of a `Shot`."""
    for y in range(HEIGHT):
        for x in range(WIDTH):
            behind, shade = f32(1) - canvas[y, x, OPACITY], canvas[y, x, SHADOW]
            leaf = leaves[y, x, 3] if len(leaves) else f32(0)
            for c in range(3):
                value, green = ground[y, x, c], leaves[y, x, c] if len(leaves) else f32(0)
                if not in_front:
                    value = value * (f32(1) - leaf) + green
                value = value * max(f32(1) - shade * shadow[0, c], f32(0.08)) + shade * shadow[1, c]
                value = value * behind + canvas[y, x, c]
                if in_front:
                    value = value * (f32(1) - leaf) + green
                value *= f32(1) + relit[y, x] * light_tint[c]
                value = gain[c] * (value + mist[y, x] * (mist_colour[c] - value))
                light[y, x, c] = min(value + veil[y, x] * (f32(240) - value), f32(280))
            labels[y, x, 0] = canvas[y, x, COVER] * (f32(1) - leaf * f32(in_front))
            labels[y, x, 1] = f32(10) * (shade * abs(shadow[0, 1]) + canvas[y, x, OPACITY])
