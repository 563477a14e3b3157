"""Shape and confidence map-based robust PCA (SCM-RPCA; Sobral 2017, algorithm 1)."""

from algorithms.arrays import Array
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.robust.alm import MAX_ITERATIONS, TOLERANCE, minimise, noise_weight
from algorithms.lowrank.robust.pcp import SENSOR_NOISE
from algorithms.lowrank.robust.three_way import salient_costs
from algorithms.parameters import number


def scm_rpca(
    data: Array,
    *,
    sparsity: float = 1.0,
    noise: float = SENSOR_NOISE,
    shape: float = 1.0,
    tolerance: float = TOLERANCE,
    max_iterations: int = MAX_ITERATIONS,
) -> Decomposition:
    """Minimise ‖L‖* + λ ‖S / Π‖₁ + λ₂ ‖E‖² subject to A = L + W ∘ S + E.

    This is 3WD with a shape constraint: W is 1 where the saliency is at least `shape` times its deviation in the frame.
    """
    costs = salient_costs(data, sparsity, number("shape", shape, 0, 100))
    return minimise(data, costs, noise_weight(data, noise), tolerance, max_iterations)
