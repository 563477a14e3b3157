"""Incremental HOSVD of a pixels x time x features tensor that gains one slice a frame: Algorithm 2 of Sobral (2017).

The tensor is never stored. The pixel mode is an incremental SVD with forgetting (Ross et al. 2008). The other two modes
are decomposed from the latest slices' coordinates in that basis, which are a few thousand numbers.
"""

import numpy as np

from algorithms.arrays import Array
from algorithms.background.wide_products import gram_matrix, mix_rows

# Of the largest singular value. Gram matrices in float32 resolve nothing smaller.
_CUTOFF = 1e-3


class IncrementalHosvd:
    """Σ Uᵀ of the pixel mode as `weighted_basis`, and the window as `coordinates`, (time, pixel rank, features)."""

    def __init__(self, pixels: int, features: int, window: int, ranks: tuple[int, int, int]) -> None:
        self._rank, self._time_rank, self._feature_rank = ranks
        # One block, so that a single product gives all inner products between the basis and the new slice.
        self._stack = np.zeros((self._rank + features, pixels), np.float32)
        self.weighted_basis, self.slice = self._stack[: self._rank], self._stack[self._rank :]
        self.coordinates = np.zeros((window, self._rank, features))
        self.low_rank = np.zeros((features, pixels), np.float32)

    def update(self, forgetting: float) -> None:
        """Append `slice`, (features, pixels), after scaling the past by `forgetting`. Rebuilds it in `low_rank`."""
        rank = self._rank
        gram = gram_matrix(self._stack)
        age = np.where(np.arange(len(gram)) < rank, forgetting, 1.0)
        # With M = [λ U Σ, slice] and MᵀM = V Σ'² Vᵀ, the new U' Σ' is M V: nothing is pixels x pixels.
        singular, right = _leading(gram * np.outer(age, age), rank)
        mix = right.T * age
        inverse = _reciprocal(singular)[:, None]
        projections = inverse * (mix @ gram)  # U'ᵀ [U Σ, slice]
        rotation = projections[:, :rank] * _reciprocal(np.sqrt(gram.diagonal()[:rank]))  # U'ᵀ U
        self.coordinates[:-1] = forgetting * rotation @ self.coordinates[1:]
        self.coordinates[-1] = projections[:, rank:]

        mix_rows(np.ascontiguousarray(mix), self._stack, self.weighted_basis)
        mix_rows(np.ascontiguousarray((inverse * self._truncated_slice()).T), self.weighted_basis, self.low_rank)

    def _truncated_slice(self) -> Array:
        """The newest coordinates, once the window is projected on its leading time and feature factors."""
        window, rank, features = self.coordinates.shape
        by_time, by_feature = self.coordinates.reshape(window, -1), self.coordinates.reshape(-1, features)
        _, time = _leading(by_time @ by_time.T, self._time_rank)
        _, feature = _leading(by_feature.T @ by_feature, self._feature_rank)
        newest: Array = (time @ time[-1] @ by_time).reshape(rank, features) @ feature @ feature.T
        return newest


def _leading(gram: Array, rank: int) -> tuple[Array, Array]:
    """The `rank` largest singular values behind a Gram matrix, and their vectors. Those under the cutoff are zero."""
    squares, vectors = np.linalg.eigh(gram)
    squares, vectors = squares[::-1][:rank], vectors[:, ::-1][:, :rank]
    kept = squares > _CUTOFF**2 * squares[0]
    return np.sqrt(squares * kept), vectors * kept


def _reciprocal(values: Array) -> Array:
    return np.asarray(np.divide(1, values, out=np.zeros_like(values), where=values > 0))
