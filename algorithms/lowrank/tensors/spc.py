"""SPC: a CP model with smooth factors, which grows until it fits (Yokota, Zhao and Cichocki 2016, the QV form)."""

import math
from dataclasses import replace

import numpy as np
from scipy import fft

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import SEED, inner, usable_rank
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.tensor_primitives import cp_targets, cp_values
from algorithms.lowrank.tensors.compression import MOST_COMPONENTS, complete_with
from algorithms.parameters import number, whole_number

_PICTURE_AXES = (1, 2)
_STALL = 0.1
"""Components are added after a sweep that closes less than this share of the distance to the error bound."""
_GROWTH = 0.25
"""The share of components that is added at once. One at a time would take a thousand sweeps for a picture."""
_MOST_DECIBELS = 200


def spc(
    data: Array,
    observed: Array,
    *,
    rank: int = 1,
    smoothness: float = 0.01,
    decibels: float = 40,
    max_components: int = 300,
    tolerance: float = 1e-3,
    max_iterations: int = 200,
) -> Decomposition:
    """Minimise ½‖Z - Σ g u₁∘u₂∘…‖² + ½ Σ g² smoothness ‖diff(u)‖², smoothing the unit factors u down and across.

    Components are added until the model's signal to distortion ratio is `decibels`. Short of it, it has not converged.
    """
    rank = usable_rank(rank, data)
    model = SmoothModel(
        (rank, *data.shape[1:]),
        number("smoothness", smoothness, 0, math.inf),
        10 ** (-number("decibels", decibels, 0, _MOST_DECIBELS) / 10),
        whole_number("max_components", max_components, 1, MOST_COMPONENTS),
    )
    found = complete_with(model.refit, data, observed, rank, tolerance, max_iterations)
    return replace(found, converged=found.converged and model.fits)


class SmoothModel:
    """Components g u₁∘u₂∘…, with the weights g and, for each axis, the unit factors u as rows."""

    def __init__(self, shape: tuple[int, ...], smoothness: float, error_share: float, max_components: int) -> None:
        self._smoothness = [smoothness * (axis in _PICTURE_AXES) for axis in range(len(shape))]
        self._error_share, self._max_components = error_share, max_components
        self._random = np.random.default_rng(SEED)
        self.weights: Array = np.zeros(0)
        self.factors: list[Array] = [np.zeros((0, length)) for length in shape]
        self.fits = False
        self._grow()

    def refit(self, tensor: Array) -> Array:
        """Sweep until the model fits, or until it stalls at its largest size. Gives the model's values."""
        bound, last_error = self._error_share * inner(tensor, tensor), math.inf
        while True:
            self.sweep(tensor)
            values = cp_values([self.weights[:, None] * self.factors[0], *self.factors[1:]])
            error = inner(tensor - values, tensor - values)
            self.fits = error <= bound
            stalled = last_error - error <= _STALL * (error - bound)
            if self.fits or (stalled and len(self.weights) == self._max_components):
                return values.astype(tensor.dtype)
            if stalled:
                self._grow()
            last_error = math.inf if stalled else error

    def sweep(self, tensor: Array) -> None:
        """Set each weight and factor in turn to the exact minimiser: g u = (c I + smoothness DᵀD)⁻¹ target."""
        for axis, factor in enumerate(self.factors):
            others = [other for other in range(tensor.ndim) if other != axis]
            targets = cp_targets(tensor, self.factors, axis)
            overlaps = np.prod([self.factors[other] @ self.factors[other].T for other in others], axis=0)
            stiffness = 1 + np.sum([self._roughness(other) for other in others], axis=0)
            # The cosine transform diagonalises DᵀD, and these are its eigenvalues.
            bending = self._smoothness[axis] * (2 - 2 * np.cos(np.linspace(0, np.pi, factor.shape[1], endpoint=False)))
            targets, scaled = fft.dct(targets, norm="ortho"), fft.dct(self.weights[:, None] * factor, norm="ortho")
            for index, overlap in enumerate(overlaps):
                scaled[index] = 0
                scaled[index] = (targets[index] - overlap @ scaled) / (stiffness[index] + bending)
            self.weights = np.linalg.norm(scaled, axis=1)
            used = self.weights > 0
            factor[used] = fft.idct(scaled, norm="ortho")[used] / self.weights[used, None]

    def _roughness(self, axis: int) -> Array:
        roughness: Array = self._smoothness[axis] * np.square(np.diff(self.factors[axis])).sum(axis=1)
        return roughness

    def _grow(self) -> None:
        count = min(max(int(_GROWTH * len(self.weights)), 1), self._max_components - len(self.weights))
        self.weights = np.append(self.weights, np.zeros(count))
        for axis, factor in enumerate(self.factors):
            rows = self._random.standard_normal((count, factor.shape[1]))
            self.factors[axis] = np.vstack([factor, rows / np.linalg.norm(rows, axis=1, keepdims=True)])
