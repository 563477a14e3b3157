"""Three-way decomposition (3WD; Oreifej, Li and Shah 2013), with saliency for its confidence as in Sobral (2017)."""

import cv2
import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.robust.alm import MAX_ITERATIONS, TOLERANCE, Costs, minimise, noise_weight, outlier_lambda
from algorithms.lowrank.robust.pcp import SENSOR_NOISE
from algorithms.lowrank.saliency import saliency_maps

SALIENT_DISCOUNT = 0.3
"""An outlier's λ at full confidence, as a share of PCP's."""
FULL_CONFIDENCE = 255


def three_way(
    data: Array,
    *,
    sparsity: float = 1.0,
    noise: float = SENSOR_NOISE,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Decomposition:
    """Minimise ‖L‖* + λ ‖S / Π‖₁ + λ₂ ‖E‖² subject to A = L + S + E, where the confidence Π is the saliency."""
    return minimise(data, salient_costs(data, sparsity, 0), noise_weight(data, noise), tolerance, max_iterations)


def salient_costs(data: Array, sparsity: float, shape: float) -> Costs:
    """λ / Π (equation 4.7a), and infinity where the saliency is under `shape` of its deviations (4.7b and 4.8).

    Rows that are not pictures have no saliency, so there Π is 1.
    """
    if data.ndim == 2:
        return Costs.uniform(outlier_lambda(data, sparsity), data.shape)
    lam = outlier_lambda(data, sparsity, SALIENT_DISCOUNT)
    saliency = saliency_maps(data)
    saliency -= saliency.min(axis=0)  # What stands out in every frame is scenery.
    confidence = np.empty(data.shape, np.uint8)
    for reduced, frame_confidence in zip(saliency, confidence, strict=True):
        scaled = cv2.normalize(reduced, reduced, 0, FULL_CONFIDENCE, cv2.NORM_MINMAX)
        levels = cv2.convertScaleAbs(cv2.resize(scaled, (data.shape[2], data.shape[1])))
        levels *= levels >= shape * scaled.std()
        for band in np.moveaxis(np.atleast_3d(frame_confidence), -1, 0):
            band[:] = levels
    return Costs(np.append(np.inf, lam * FULL_CONFIDENCE / np.arange(1, FULL_CONFIDENCE + 1)), confidence)
