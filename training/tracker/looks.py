"""Runs clips through the real model and tracker, and labels each look that the classifier would take."""

import math
from functools import cache

import cv2
import numpy as np

from algorithms.arrays import Array, Image, Mask
from algorithms.background import Diagnostics, create
from algorithms.objects.tracking import Tracker
from algorithms.objects.tracking.classifier import Classifier, scaled
from algorithms.objects.tracking.features import FEATURES
from training.textures import Textures
from training.tracker.scenes import footage

NUISANCE, BESIDE_OBJECT, OBJECT = range(3)
"""An object's shadow or ghost is no object either, but starts no false event."""

LOOK = np.dtype([
    ("clip", np.int32), ("track", np.int32), ("label", np.int8), ("age", np.float32), ("is_default", np.bool_),
    ("inputs", np.float32, len(FEATURES)),
])  # fmt: skip
"""`is_default` says that the default model made the mask, and gave its evidence."""

_BESIDE_SECONDS = 3.0


class _Recorder(Tracker):
    """Confirms by the truth, about when the classifier should, so that the rest of the tracker works as it will."""

    def __init__(self, size: tuple[int, int]) -> None:
        nothing = np.zeros((0, 0), np.float32)
        super().__init__(size, classifier=Classifier(nothing, nothing, np.zeros(len(FEATURES), np.float32)))
        self.looks: list[tuple[int, int, float, Array]] = []
        self._serials, self._count = np.zeros(len(self._tracks), int), 0
        self._visited = np.full(size[::-1], -math.inf, np.float32)

    def watch(self, t: float, image: Image, mask: Mask, truth: Mask, diagnostics: Diagnostics | None) -> None:
        self._mask, self._truth, self._beside = mask, truth, t - _BESIDE_SECONDS
        # What is there from the first frame leaves a ghost, which may outlast it by much.
        self._visited[truth > 0] = np.maximum(self._visited[truth > 0], t or math.inf)
        self.update(t, image, mask, diagnostics)

    def _confirm(self, t: float, scores: Array) -> None:
        tracks, verdicts = self._tracks, np.full(len(scores), -math.inf)
        for slot in np.flatnonzero(tracks["alive"] & (tracks["hits"] == 1) & (tracks["unseen"] == 0)):
            self._serials[slot] = self._count = self._count + 1
        for slot in np.flatnonzero(
            np.isfinite(scores) | (tracks["alive"] & (tracks["id"] > 0) & (tracks["unseen"] == 0))
        ):
            track, label = tracks[slot], self._label(tracks[slot]["box"])
            self.looks.append((self._serials[slot], label, track["age"], scaled(self._features[slot])))
            if label == OBJECT and not track["id"] and track["hits"] > 2 and track["age"] > 0.5:
                verdicts[slot] = 100
            if label == NUISANCE and track["id"]:
                track["id"] = 0
        super()._confirm(t, verdicts)

    def _label(self, box: Array) -> int:
        left, top, right, bottom = np.maximum(box, 0).astype(int).tolist()
        inside, reach = np.s_[top:bottom, left:right], max(right - left, bottom - top) // 2 + 3
        found = self._mask[inside] > 0
        if np.count_nonzero(self._truth[inside][found] == 255) > 0.25 * np.count_nonzero(found):
            return OBJECT
        around = self._visited[max(top - reach, 0) : bottom + reach, max(left - reach, 0) : right + reach]
        is_mirrored = self._truth[:top, left:right].any()  # In water.
        return BESIDE_OBJECT if is_mirrored or around.max(initial=-math.inf) > self._beside else NUISANCE


@cache
def _textures(seed: int) -> Textures:
    cv2.setNumThreads(1)
    return Textures(np.random.default_rng(seed), 300)


def looks_of(seed: int, clip: int) -> Array:
    """(n,) `LOOK`. One clip in seven stands for the other models, which give a mask and no more."""
    rng = np.random.default_rng([seed, clip])
    is_default = clip % 7 > 0
    model, recorder = create("adaptive" if is_default or rng.random() < 0.6 else "mog2"), None
    for t, frame, truth in footage(rng, _textures(seed)):
        recorder = recorder or _Recorder(frame.shape[1::-1])
        mask = model.apply(frame, t)
        recorder.watch(t, frame, mask, truth, getattr(model, "diagnostics", None) if is_default else None)
    looks = recorder.looks if recorder else []
    return np.array([(clip, track, label, age, is_default, inputs) for track, label, age, inputs in looks], LOOK)
