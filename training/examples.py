"""Training examples: clips run through the real scene model, so that the network meets that model's own errors."""

from collections.abc import Iterator
from typing import NamedTuple

import cv2
import numpy as np
from numpy.random import Generator

from algorithms.arrays import Array
from algorithms.background.adaptive.grid import TILE
from algorithms.background.adaptive.network import Weights
from algorithms.background.adaptive.registration import translate
from algorithms.background.adaptive.scene import NO_SHIFT, WARM_UP, LearnedScene
from algorithms.background.adaptive.update import MEMORY, UPDATE_SECONDS
from training.clips import Clip, Mix, Shot, happens
from training.textures import HEIGHT, WIDTH, Textures, blur, field, floats

ROWS, COLUMNS = HEIGHT // 2, WIDTH // 2
_KEPT = 0.5  # The share of frames that become examples, where enough tiles are active. Neighbours are much alike.
_MISLED = 0.25  # The share of clips in which ghosts are taken for objects on purpose, to teach the way out of that.
_OUTLINE = 1.35  # People who label footage count a pixel in from less than half of its cover.


class Example(NamedTuple):
    features: Array
    """(ROWS, COLUMNS, planes) of float16, zero outside the active tiles."""
    active: Array
    """(rows, columns) of tiles."""
    targets: Array
    """(ROWS, COLUMNS, 2) from 0 to 255: the cover of objects, and whether the learned scene is stale."""


def watch(rng: Generator, textures: Textures, weights: Weights, mix: Mix) -> Iterator[Example]:
    """Examples from one new clip, in which `weights` make the decisions that the scene model learns from."""
    clip, last, misled = Clip(rng, textures, mix), 0.0, rng.random() < _MISLED
    deceived, haunted = happens(rng, mix.false_masks), happens(rng, mix.phantoms)
    scene = LearnedScene((HEIGHT, WIDTH, 3), (0, 1, 2) if clip.declared_thermal else (), weights)
    for shot in clip.shots():
        frame = shot.frame
        if shot.t == 0:
            scene.start(frame)
        statistics = scene.compare(frame)
        scene.segment(statistics, 1.0)
        if shot.t > clip.start and rng.random() < _KEPT * min(4 * scene.decision.active.mean(), 1):
            yield _example(scene, shot)
        if (misled or deceived) and shot.t > clip.start:
            ghosts = _targets(scene, shot._replace(labels=shot.labels * floats([1, not deceived])))[..., 1]
            for plane in (scene.cells.foreground, scene.cells.excluded):
                scene.grid.inner(plane)[:] |= ghosts
        if haunted and rng.random() < 0.15:
            shapes = field(rng, rng.uniform(6, 25), rng.uniform(10, 50), (COLUMNS, ROWS)) > rng.uniform(0.8, 1.6)
            for plane in (scene.cells.foreground, scene.cells.excluded):
                scene.grid.inner(plane)[shapes] = 255
        scene.learn(frame, statistics, 1.01 * UPDATE_SECONDS * (shot.t - last), hold=np.inf)
        if shot.t == clip.start > 0:
            scene.progress.updates = MEMORY if rng.random() < 0.7 else WARM_UP
            scene.cells.age[:] *= scene.progress.updates / (clip.start + 2)
        last, scene.progress.steady_updates = shot.t, 0  # A clip is too short for a state of the light to recur.


def _example(scene: LearnedScene, shot: Shot) -> Example:
    active = scene.decision.active
    features = scene.decision.network.features[:, :-1].transpose(1, 2, 0).astype(np.float16, order="C")
    features[active.repeat(TILE, 0).repeat(TILE, 1) == 0] = 0
    return Example(features, active.copy(), _targets(scene, shot))


def _targets(scene: LearnedScene, shot: Shot) -> Array:
    cells, (cover, passing) = scene.cells, cv2.split(shot.labels.clip(0, 1))
    cover = np.minimum(_OUTLINE * blur(cover, 0.6), 1)
    if scene.shift != NO_SHIFT:
        for plane in (cover, passing):
            translate(plane, -scene.shift[0], -scene.shift[1])
    cover, passing = (cv2.resize(plane, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA) for plane in (cover, passing))
    wrong = (np.abs(cells.luma - cells.expected) > 2 * cells.noise + 5) | (cells.colour_z > 5)
    stale = cv2.medianBlur((scene.grid.inner(wrong) & (passing < 0.3)).astype(np.uint8), 3) * (cover < 0.1)
    return np.asarray(np.rint(255 * np.dstack([cover, stale])), np.uint8)
