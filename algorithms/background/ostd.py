"""Online stochastic tensor decomposition: chapter 6 of Sobral (2017)."""

import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.base import OnlineModel
from algorithms.background.online_rpca import OnlineRpca
from algorithms.background.unit_frames import median_mask, to_unit
from algorithms.background.white_level import white_level
from algorithms.parameters import choice, number, whole_number


class Ostd(OnlineModel):
    """OSTD as published. It never forgets, and its threshold is relative, so an empty scene can still give a mask.

    Each mode's sample is the same vector in another order, and no step depends on that order. So one decomposition
    gives the mean over all modes. The model counts frames and ignores `t`.

    Args:
        rank: Vectors in the basis. Time and memory grow with it.
        start: "projection" (section 6.4.3) knows the scene from the first frame; "random" has to learn it.
        sparsity: λ2 / λ1. More leaves larger differences to the background.
        seed: For the random start.
    """

    name = "ostd"

    def __init__(self, rank: int = 10, start: str = "projection", sparsity: float = 10.0, seed: int = 0) -> None:
        super().__init__()
        self._rank = whole_number("rank", rank, 1, 64)
        self._random_start = choice("start", start, ("projection", "random")) == "random"
        self._sparsity = number("sparsity", sparsity, 0.01, 1e4)
        self._seed = whole_number("seed", seed, 0, 2**32 - 1)

    def sparse(self) -> Floats:
        """E for the last frame: signed, in the frame's shape and units."""
        self._require_frame()
        return self._rpca.sparse.reshape(self._shape) * np.float32(self._white)

    def _start(self, cube: Image) -> None:
        self._rpca = OnlineRpca(cube.size, self._rank, self._sparsity)
        self._white = np.ones(())

    def _step(self, cube: Image, elapsed: float) -> Mask:  # noqa: ARG002
        # Black frames leave A at zero, and a basis started from one would stay at zero for good.
        if not self._rpca.a.any():
            self._white[...] = white_level(cube)
            self._rpca.basis[:] = self._first_basis(self._sample(cube))
        self._rpca.update(self._sample(cube))
        return _threshold(self._rpca.sparse.reshape(cube.shape))

    def _sample(self, cube: Image) -> Floats:
        """vec(Y), with white at 1. Where a value is missing, the background stands in."""
        return to_unit(cube.ravel(), self._white, self._rpca.low_rank)

    def _first_basis(self, sample: Floats) -> Array:
        if self._random_start:
            return np.random.default_rng(self._seed).random(self._rpca.basis.shape)
        # (6.15) reproduces a matrix of rank one exactly, and one frame gives no other: each column is that frame.
        return sample

    def _background(self) -> Array:
        return self._rpca.low_rank * np.float32(self._white)

    def _learned(self) -> dict[str, Array]:
        rpca = self._rpca
        return {"basis": rpca.basis, "a": rpca.a, "b": rpca.b, "low_rank": rpca.low_rank, "white": self._white}


def _threshold(sparse: Floats) -> Mask:
    """(4.8) as released: |mean of E over the bands| above its standard deviation, then a median."""
    bands = sparse.shape[2]
    mean = (sparse.reshape(-1, bands) @ np.full(bands, 1 / bands, np.float32)).reshape(sparse.shape[:2])
    return median_mask(np.abs(mean) > mean.std())
