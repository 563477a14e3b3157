"""Incremental multi-feature tensor subspace learning: chapter 5 of Sobral (2017)."""

import math

import numpy as np

from algorithms.arrays import Array, Image, Mask
from algorithms.background.base import MAX_BANDS, OnlineModel
from algorithms.background.imtsl_features import DERIVED_FEATURES, derive_features, feature_weights, similarity
from algorithms.background.incremental_hosvd import IncrementalHosvd
from algorithms.background.unit_frames import median_mask, to_unit
from algorithms.background.white_level import white_level
from algorithms.parameters import number, whole_number

_WINDOW = 25  # A₃, in frames.


class Imtsl(OnlineModel):
    """A pixel is foreground where its features are unlike those of a low-rank pixels x time x features tensor.

    Args:
        pixel_rank: Images in the basis. Time and memory grow with it.
        time_rank: Factors kept over the last 25 frames.
        feature_rank: Factors kept over the features.
        memory: Seconds after which a frame's weight has fallen by e.
        threshold: τ. A weighted similarity below it is foreground, so more finds more.
        floor: Added to each ratio's denominator, as a share of white. More ignores more in dark and flat areas.
    """

    name = "imtsl"

    def __init__(
        self,
        pixel_rank: int = 6,
        time_rank: int = 8,
        feature_rank: int = 6,
        memory: float = 60.0,
        threshold: float = 0.68,
        floor: float = 0.05,
    ) -> None:
        super().__init__()
        self._ranks = (
            whole_number("pixel_rank", pixel_rank, 1, 64),
            whole_number("time_rank", time_rank, 1, _WINDOW),
            whole_number("feature_rank", feature_rank, 1, MAX_BANDS + DERIVED_FEATURES),
        )
        self._memory = number("memory", memory, 0.1, 3600)
        self._threshold = number("threshold", threshold, 0, 1)
        self._floor = np.float32(number("floor", floor, 1e-6, 10))

    def _start(self, cube: Image) -> None:
        height, width, bands = cube.shape
        self._weights = feature_weights(bands)
        self._hosvd = IncrementalHosvd(height * width, len(self._weights), _WINDOW, self._ranks)
        self._features = self._hosvd.slice.reshape(-1, height, width)
        self._expected_bands = self._hosvd.low_rank[:bands].reshape(bands, height, width)
        self._white = np.ones(())

    def _step(self, cube: Image, elapsed: float) -> Mask:
        hosvd = self._hosvd
        if not hosvd.weighted_basis[0].any():  # Black frames say nothing about the range.
            self._white[...] = white_level(cube)
        self._features[:-DERIVED_FEATURES] = to_unit(cube.transpose(2, 0, 1), self._white, self._expected_bands)
        derive_features(self._features)
        # A frame's weight in the decomposition is the square of its scale.
        hosvd.update(forgetting=math.exp(-elapsed / (2 * self._memory)))
        alike = similarity(hosvd.slice, hosvd.low_rank, self._weights, self._floor)
        return median_mask(alike.reshape(cube.shape[:2]) < self._threshold)

    def _background(self) -> Array:
        return self._expected_bands.transpose(1, 2, 0) * np.float32(self._white)

    def _learned(self) -> dict[str, Array]:
        return {
            "weighted_basis": self._hosvd.weighted_basis,
            "coordinates": self._hosvd.coordinates,
            "background": self._expected_bands,
            "white": self._white,
        }
