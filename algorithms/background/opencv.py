"""OpenCV's MOG2 and KNN as baselines, used the usual way: shadows dropped, then a 5x5 median."""

from abc import abstractmethod

import cv2
import numpy as np

from algorithms.arrays import Array, Image, Mask
from algorithms.background.base import OnlineModel
from algorithms.background.white_level import white_level
from algorithms.parameters import flag, number, whole_number

_SHADOW_LABEL = 127
_MEDIAN_SIZE = 5
_RESEED_FRAMES = 16  # KNN calls everything foreground until it has stored several samples.


class _Baseline(OnlineModel):
    """Fits OpenCV's 8-bit, grey-or-colour subtractors to the protocol.

    Deeper frames are scaled to 8 bits. Bands go to one subtractor per triple, and one per band left over; a pixel is
    foreground if any of them says so. OpenCV cannot export what it has learned, so the state is the background picture
    alone, and a restored model is reseeded from it. Both count frames and ignore `t`.
    """

    def __init__(self, history: int, threshold: float, shadows: bool) -> None:
        super().__init__()
        self._history = whole_number("history", history, 1, 1_000_000)
        self._threshold = number("threshold", threshold, 0.01, 1e6)
        self._shadows = flag("shadows", shadows)

    @abstractmethod
    def _new_subtractor(self) -> cv2.BackgroundSubtractor: ...

    def _start(self, cube: Image) -> None:
        self._picture: Array = np.zeros(cube.shape, np.float32)
        self._white = np.array(white_level(cube))
        self._forget()

    def _forget(self) -> None:
        self._subtractors = [(bands, self._new_subtractor()) for bands in _band_groups(self._picture.shape[2])]
        self._frames = 0

    def _step(self, cube: Image, elapsed: float) -> Mask:  # noqa: ARG002
        if (white := white_level(cube)) > self._white:
            self._background()
            self._white[...] = white
            self._restored()
        _, mask = cv2.threshold(self._label(cube), _SHADOW_LABEL, 255, cv2.THRESH_BINARY)
        return np.asarray(cv2.medianBlur(mask, _MEDIAN_SIZE), np.uint8)

    def _label(self, cube: Image) -> Array:
        if cube.dtype != np.uint8:
            cube = np.rint(np.nan_to_num(cube * np.float32(255 / self._white)).clip(0, 255)).astype(np.uint8)
        self._frames += 1
        # KNN draws from the thread's generator, which other models and OpenCV calls share.
        cv2.setRNGSeed(self._frames % 2**31)
        labels, *others = (subtractor.apply(cube[:, :, bands]) for bands, subtractor in self._subtractors)
        for other in others:
            labels = np.maximum(labels, other)
        return labels

    def _background(self) -> Array:
        if self._frames:
            for bands, subtractor in self._subtractors:
                self._picture[:, :, bands] = np.atleast_3d(subtractor.getBackgroundImage()) * (self._white / 255)
        return self._picture

    def _learned(self) -> dict[str, Array]:
        return {"background": self._background(), "white": self._white}

    def _restored(self) -> None:
        self._forget()
        for _ in range(_RESEED_FRAMES):
            self._label(self._picture)


class Mog2(_Baseline):
    """A mixture of Gaussians per pixel (Zivkovic 2004).

    Args:
        history: Frames remembered. More absorbs still objects later.
        threshold: Squared Mahalanobis distance from which a pixel is foreground. More finds less.
        shadows: Recognise shadows and leave them out of the mask.
    """

    name = "mog2"

    def __init__(self, history: int = 500, threshold: float = 16.0, shadows: bool = True) -> None:
        super().__init__(history, threshold, shadows)

    def _new_subtractor(self) -> cv2.BackgroundSubtractor:
        return cv2.createBackgroundSubtractorMOG2(self._history, self._threshold, self._shadows)


class Knn(_Baseline):
    """Nearest neighbours among a pixel's past samples (Zivkovic and van der Heijden 2006).

    Args:
        history: Frames remembered. More absorbs still objects later.
        threshold: Squared distance, in 8-bit levels, within which a sample is a neighbour. More finds less.
        shadows: Recognise shadows and leave them out of the mask.
    """

    name = "knn"

    def __init__(self, history: int = 500, threshold: float = 400.0, shadows: bool = True) -> None:
        super().__init__(history, threshold, shadows)

    def _new_subtractor(self) -> cv2.BackgroundSubtractor:
        return cv2.createBackgroundSubtractorKNN(self._history, self._threshold, self._shadows)


def _band_groups(bands: int) -> list[slice]:
    in_triples = bands - bands % 3
    return [slice(b, b + 3) for b in range(0, in_triples, 3)] + [slice(b, b + 1) for b in range(in_triples, bands)]
