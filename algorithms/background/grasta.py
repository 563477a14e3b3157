"""Grassmannian robust adaptive subspace tracking, on video: He, Balzano and Szlam (2012)."""

import itertools

import numpy as np

from algorithms.arrays import Array, Floats, Image, Mask
from algorithms.background.base import OnlineModel
from algorithms.background.grassmann_tracker import GrassmannTracker
from algorithms.background.unit_frames import median_mask, to_unit
from algorithms.background.white_level import white_level
from algorithms.jit import finite_kernel
from algorithms.parameters import number, whole_number

_LEAST_SAMPLES = 1000  # Small frames are sampled more densely, so that the fit stays overdetermined.
_REORTHONORMALISE_EVERY = 256


class Grasta(OnlineModel):
    """Fits a subspace to a random part of each frame in the l1 sense. It counts frames and ignores `t`.

    Args:
        rank: Vectors in the basis. Time and memory grow with it.
        subsampling: The share of a frame's values that the fit and the update see.
        step: The largest turn of the basis in one frame, in radians.
        levels: How many times the adaptive rule may halve the step.
        threshold: A difference from the background above this share of white, in any band, is foreground.
        seed: For the subsampling.
    """

    name = "grasta"

    def __init__(
        self,
        rank: int = 3,
        subsampling: float = 0.1,
        step: float = 0.015,
        levels: int = 3,
        threshold: float = 0.2,
        seed: int = 0,
    ) -> None:
        super().__init__()
        self._rank = whole_number("rank", rank, 1, 64)
        self._stride = round(1 / number("subsampling", subsampling, 0.001, 1))
        self._largest_step = number("step", step, 1e-6, 1)
        self._levels = whole_number("levels", levels, 0, 20)
        self._threshold = np.float32(number("threshold", threshold, 0, 1))
        self._seed = whole_number("seed", seed, 0, 2**32 - 1)

    def _start(self, cube: Image) -> None:
        self._tracker = GrassmannTracker(cube.size, min(self._rank, cube.size), self._largest_step, self._levels)
        self._white = np.ones(())
        self._frames = np.zeros((), np.uint64)

    def _step(self, cube: Image, elapsed: float) -> Mask:  # noqa: ARG002
        tracker = self._tracker
        if not self._frames:
            self._white[...] = white_level(cube)
        sample = to_unit(cube.ravel(), self._white, tracker.low_rank)
        if not self._frames:
            if not sample.any():  # A black frame spans nothing.
                return np.zeros(cube.shape[:2], np.uint8)
            tracker.basis[:] = _first_basis(sample.reshape(cube.shape), len(tracker.basis))
        self._frames += np.uint64(1)
        if int(self._frames) % _REORTHONORMALISE_EVERY == 0:
            tracker.reorthonormalise()
        indices = self._draw_indices(sample.size)
        tracker.update(sample[indices], indices)
        outliers = _outliers(sample, tracker.low_rank, cube.shape[2], self._threshold)
        return median_mask(outliers.reshape(cube.shape[:2]))

    def _draw_indices(self, size: int) -> Array:
        """One from each run of values, so that they are distinct and in memory order. A restored model draws alike."""
        stride = max(min(self._stride, size // _LEAST_SAMPLES), 1)
        starts = np.arange(0, size, stride)
        indices: Array = starts + np.random.default_rng((self._seed, int(self._frames))).integers(
            0, stride, starts.size
        )
        return indices if indices[-1] < size else indices[:-1]

    def _background(self) -> Array:
        return self._tracker.low_rank * np.float32(self._white)

    def _learned(self) -> dict[str, Array]:
        names = ("basis", "low_rank", "last_gamma", "last_weights", "mu", "level")
        return {name: getattr(self._tracker, name) for name in names} | {"white": self._white, "frames": self._frames}


def _first_basis(frame: Floats, rank: int) -> Array:
    """An orthonormal (rank, p) basis for the frame under the smoothest changes of light: times 2-D cosines."""
    height, width, _ = frame.shape
    y, x = np.pi * (np.arange(height)[:, None] + 0.5) / height, np.pi * (np.arange(width) + 0.5) / width
    orders = sorted(itertools.product(range(rank), repeat=2), key=lambda order: (max(order), sum(order)))[:rank]
    lit = np.array([(frame * (np.cos(i * y) * np.cos(j * x))[..., None]).ravel() for i, j in orders])
    return np.asarray(np.linalg.qr(lit.T)[0].T)


@finite_kernel
def _outliers(sample: Floats, low_rank: Floats, bands: int, threshold: np.float32) -> Array:
    """(pixels,): whether the two (pixels · bands,) vectors differ by more than the threshold in any band."""
    far = np.empty(sample.size, np.bool_)
    for i in range(sample.size):
        far[i] = abs(sample[i] - low_rank[i]) > threshold
    found = np.zeros(sample.size // bands, np.bool_)
    for band in range(bands):
        in_band = far[band::bands]
        for i in range(found.size):
            found[i] |= in_band[i]
    return found
