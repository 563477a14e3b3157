"""Robust motion-assisted matrix restoration (RMAMR; Ye et al. 2015)."""

from itertools import pairwise

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.robust.alm import MAX_ITERATIONS, TOLERANCE, Costs, minimise, noise_weight, outlier_lambda
from algorithms.lowrank.robust.pcp import SENSOR_NOISE, stable_pcp
from algorithms.parameters import number

_FLOW_SIDE = 160
"""The flow is found between square copies of this size."""
_LEAST_TRUSTED = 0.25
"""A pixel keeps its moving frames unless this share of frames remains. L would otherwise fade to black there."""


def rmamr(
    data: Array,
    observed: Array,
    *,
    sparsity: float = 1.0,
    noise: float = SENSOR_NOISE,
    motion: float = 0.003,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Decomposition:
    """Minimise ‖L‖* + λ ‖S‖₁ + λ₂ ‖E‖² subject to W ∘ A = W ∘ (L + S + E). Where W is 0, S is given as A - L.

    W leaves out the unobserved entries. If all are observed, it leaves out the pixels whose optical flow is more
    than `motion` of the view a frame. Rows that are not pictures have no flow.
    """
    motion = number("motion", motion, 0, 1)
    if data.ndim == 2 or not observed.all():
        return stable_pcp(
            data, observed, sparsity=sparsity, noise=noise, tolerance=tolerance, max_iterations=max_iterations
        )
    costs = Costs(np.array([0, outlier_lambda(data, sparsity)]), _still_entries(data, motion).view(np.uint8))
    return minimise(data, costs, noise_weight(data, noise), tolerance, max_iterations)


def _still_entries(frames: Array, motion: float) -> Array:
    count, height, width = frames.shape[:3]
    frames_with_bands = frames.reshape(count, height, width, -1)
    greys = (cv2.resize(np.einsum("hwb->hw", frame), (_FLOW_SIDE, _FLOW_SIDE)) for frame in frames_with_bands)
    pictures = [cv2.convertScaleAbs(grey, alpha=255 / frames_with_bands.shape[-1]) for grey in greys]
    finder = cv2.DISOpticalFlow.create(cv2.DISOPTICAL_FLOW_PRESET_FAST)
    still = np.ones((count, height, width, 1), bool)
    # The last frame looks back.
    for frame_still, (picture, neighbour) in zip(still, pairwise(pictures + pictures[-2:-1]), strict=False):
        flow = finder.calc(picture, neighbour, np.zeros((_FLOW_SIDE, _FLOW_SIDE, 2), np.float32))
        speed = cv2.resize(np.hypot(flow[..., 0], flow[..., 1]), (width, height))
        frame_still[..., 0] = speed <= motion * _FLOW_SIDE
    still |= still.mean(axis=0) < _LEAST_TRUSTED
    return np.repeat(still, frames_with_bands.shape[-1], axis=-1).reshape(frames.shape)
