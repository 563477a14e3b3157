"""Tells a picture that has frozen from a scene that is merely still."""

import cv2
import numpy as np

from agent.sources.frame import Frame
from algorithms.arrays import Image

FROZEN_SECONDS = 30.0
_LEAST_REPEATS = 3
_LEAST_CONTRAST = 8
"""Of 255. A flatter picture, such as a black night, can lose all its noise to clipping and compression."""
_NOISY_SHARE, _NOISY_KEYFRAMES = 0.25, 10
_MOST_NOISE = 40


class FreezeDetector:
    """A sensor's noise never gives the same picture twice, so one that repeats exactly is not being captured.

    An inter-frame codec such as H.264 repeats a still scene on purpose. There only keyframes count, and only once
    they have shown noise.
    """

    def __init__(self, timeout: float) -> None:
        self.is_frozen = False
        self._seconds = max(FROZEN_SECONDS, timeout)
        self._last: Image | None = None
        self._since = 0.0
        self._repeats = self._noisy_run = 0
        self._predicts = False

    def observe(self, frame: Frame, now: float) -> None:
        if frame.is_predicted:
            self._predicts = True
            return
        image, last = frame.image, self._last
        self._last = image
        if last is None or (last.shape, last.dtype) != (image.shape, image.dtype):
            self._noisy_run = 0
        elif _is_same(image, last):
            self._repeats += 1
            if self._noisy_run < _NOISY_KEYFRAMES:
                self._noisy_run = 0
            is_evidence = self._noisy_run >= _NOISY_KEYFRAMES or not self._predicts
            if is_evidence and self._repeats >= _LEAST_REPEATS and now - self._since >= self._seconds:
                self.is_frozen = self.is_frozen or _has_contrast(image)
            return
        elif self._predicts and self._noisy_run < _NOISY_KEYFRAMES:
            self._noisy_run += _differs_by_noise(image, last)
        self.is_frozen, self._since, self._repeats = False, now, 0


def _is_same(image: Image, other: Image) -> bool:
    """By bytes, since NaN differs from itself. One row nearly always settles it."""
    middle = len(image) // 2
    return image[middle].tobytes() == other[middle].tobytes() and image.tobytes() == other.tobytes()


def _differs_by_noise(image: Image, other: Image) -> bool:
    """Many pixels differ, and none by much. Local motion is excluded: it also requantises the rest of a keyframe."""
    difference = cv2.absdiff(image, other)
    return bool(np.count_nonzero(difference) > _NOISY_SHARE * difference.size and difference.max() <= _MOST_NOISE)


def _has_contrast(image: Image) -> bool:
    """Within a band, and leaving out the extremes, which may be a caption."""
    step = max(len(image) // 32, 1)
    sample = np.nan_to_num(np.atleast_3d(image)[::step, ::step].astype(np.float32), posinf=0, neginf=0)
    low, high = np.percentile(sample, (5, 95), axis=(0, 1))
    return bool((high - low).max() > (_LEAST_CONTRAST if image.dtype == np.uint8 else 0))
