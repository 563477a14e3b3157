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
from algorithms.background.adaptive.scene import NO_SHIFT, UPDATE_SECONDS, WARM_UP, LearnedScene
from algorithms.background.adaptive.update import MEMORY
from training.clips import Clip, Shot
from training.textures import HEIGHT, WIDTH, Textures

ROWS, COLUMNS = HEIGHT // 2, WIDTH // 2
_KEPT = 0.5  # The share of frames that become examples, where enough tiles are active. Neighbours are much alike.


class Example(NamedTuple):
    features: Array
    """(ROWS, COLUMNS, planes) of float16, zero outside the active tiles."""
    active: Array
    """(rows, columns) of tiles."""
    targets: Array
    """(ROWS, COLUMNS, 2) from 0 to 255: the cover of objects, and whether the learned scene is stale."""


def watch(rng: Generator, textures: Textures, weights: Weights) -> Iterator[Example]:
    """Examples from one new clip, in which `weights` make the decisions that the scene model learns from."""
    clip, last = Clip(rng, textures), 0.0
    scene = LearnedScene((HEIGHT, WIDTH, 3), (0, 1, 2) if clip.declared_thermal else (), weights)
    for shot in clip.shots():
        frame = shot.frame
        if shot.t == 0:
            scene.start(frame)
        statistics = scene.compare(frame)
        scene.segment(statistics, 1.0)
        if shot.t > clip.start and rng.random() < _KEPT * min(4 * scene.decision.active.mean(), 1):
            yield _example(scene, shot)
        scene.learn(frame, statistics, 1.01 * UPDATE_SECONDS * (shot.t - last), hold=np.inf)
        if shot.t == clip.start > 0:
            scene.progress.updates = MEMORY if rng.random() < 0.7 else WARM_UP
            scene.cells.age[:] *= scene.progress.updates / (clip.start + 2)
        last = shot.t


def _example(scene: LearnedScene, shot: Shot) -> Example:
    cells, inner, active = scene.cells, scene.grid.inner, scene.decision.active
    labels = shot.labels.clip(0, 1)
    if scene.shift != NO_SHIFT:
        for plane in range(2):
            translate(labels[..., plane], -scene.shift[0], -scene.shift[1])
    cover, passing = cv2.split(cv2.resize(labels, (COLUMNS, ROWS), interpolation=cv2.INTER_AREA))
    wrong = (np.abs(cells.luma - cells.expected) > 2 * cells.noise + 5) | (cells.colour_z > 5)
    stale = cv2.medianBlur((inner(wrong) & (passing < 0.3)).astype(np.uint8), 3) * (cover < 0.1)
    features = scene.decision.network.features[:, :-1] * active.repeat(TILE, 0).repeat(TILE, 1)
    targets = np.rint(255 * np.dstack([cover, stale])).astype(np.uint8)
    return Example(np.ascontiguousarray(features.transpose(1, 2, 0), np.float16), active.copy(), targets)
