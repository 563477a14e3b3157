"""The five subspace methods in Sobral (2017, table 7.3).

Each takes points X as rows of length 1, and gives the (points, points) coefficients C with X ≈ C X.
"""

from collections.abc import Callable, Iterator

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.primitives import shrink, threshold_singular_values

_MAX_STEPS = 200
_TOLERANCE = 2e-4
_TINY = 1e-12
_ROUNDS = 3
_SPARSE_PENALTY = 20
_FIRST_PENALTY, _PENALTY_GROWTH = 0.1, 1.05


def sparse(points: Array, fidelity: float = 2, weights: Array | float = 1.0) -> Array:
    """SSC (Elhamifar and Vidal 2013): min |W ∘ C|₁ + λ/2 |X - C X|² with a zero diagonal, by ADMM.

    λ is `fidelity` times the least value at which every point has a coefficient.
    """
    likeness = np.abs(points @ points.T)
    np.fill_diagonal(likeness, 0)
    nearest = likeness.max(axis=1)
    strength = fidelity / float(nearest.min(where=nearest > _TINY, initial=1))
    # The fit nearest to T is A = T + (I - T) U diag(λs² / (λs² + penalty)) Uᵀ, for X = U diag(s) Vᵀ.
    basis, values, _ = np.linalg.svd(points.astype(np.float32), full_matrices=False)
    damped = (basis * values**2 / (values**2 + _SPARSE_PENALTY / strength)).T
    coefficients, dual = np.zeros((2, len(points), len(points)), np.float32)
    thresholds = weights / _SPARSE_PENALTY
    for _ in range(_MAX_STEPS):
        fit = coefficients + (basis - (coefficients - dual) @ basis) @ damped  # A plus the dual.
        previous, coefficients = coefficients, shrink(fit, thresholds)
        np.fill_diagonal(coefficients, 0)
        settled = np.abs(coefficients - previous).max() < _TOLERANCE
        previous, dual = dual, np.subtract(fit, coefficients, out=fit)
        if settled and np.abs(dual - previous).max() < _TOLERANCE:
            break
    return coefficients


def reweighted_sparse(points: Array, fidelity: float = 2, softness: float = 1) -> Array:
    """RSSC (Xu et al. 2015), as the mean of its rounds: the last alone is so sparse that clusters fall apart."""
    coefficients: Array = np.mean(list(reweighted_rounds(points, fidelity, softness)), axis=0)
    return coefficients


def reweighted_rounds(points: Array, fidelity: float, softness: float) -> Iterator[Array]:
    """SSC again and again with W = ε / (|C| + ε), which descends on Σ ε log(|C| + ε) + λ/2 |X - C X|²."""
    coefficients: Array = np.zeros((len(points), len(points)), np.float32)
    for _ in range(_ROUNDS):
        coefficients = sparse(points, fidelity, softness / (np.abs(coefficients) + softness))
        yield coefficients


def low_rank(points: Array, fidelity: float = 0.3) -> Array:
    """LRR (Liu et al. 2013): min |C|* + λ Σᵢ |Eᵢ| with X = C X + E, by inexact ALM.

    The answer is C = Z Uᵀ, for X = U diag(s) Vᵀ, so every step works on a matrix of X's size.
    """
    basis, values, _ = np.linalg.svd(points, full_matrices=False)
    data = basis * values
    factor, errors, fit_dual, copy_dual = np.zeros((4, *data.shape))
    for step in range(_MAX_STEPS):
        penalty = _FIRST_PENALTY * _PENALTY_GROWTH**step
        copy, _ = threshold_singular_values(factor + copy_dual / penalty, 1 / penalty)
        factor = ((data - errors + fit_dual / penalty) * values + copy - copy_dual / penalty) / (values**2 + 1)
        unexplained = data - factor * values
        errors = unexplained + fit_dual / penalty
        lengths = np.maximum(np.linalg.norm(errors, axis=1, keepdims=True), _TINY)
        errors *= shrink(lengths, fidelity / penalty) / lengths
        fit_dual += penalty * (unexplained - errors)
        copy_dual += penalty * (factor - copy)
    coefficients: Array = factor @ basis.T
    return coefficients


def closed_form_low_rank(points: Array, fidelity: float = 5) -> Array:
    """LRSC (Vidal and Favaro 2014): min |C|* + τ/2 |X - C X|², which is U max(1 - 1 / (τ s²), 0) Uᵀ."""
    basis, values, _ = np.linalg.svd(points, full_matrices=False)
    coefficients: Array = (basis * (1 - 1 / np.maximum(fidelity * values**2, 1))) @ basis.T
    return coefficients


def latent_sparse(points: Array, fidelity: float = 2, kept_share: float = 0.75) -> Array:
    """LS3C (Patel et al. 2013): SSC of X P, in turn with the best `latent_projection` P for its coefficients."""
    dimensions = int(np.ceil(kept_share * points.shape[1]))
    coefficients = np.eye(len(points))  # So the first projection is onto the principal components.
    for _ in range(_ROUNDS):
        coefficients = sparse(points @ latent_projection(points, coefficients, dimensions), fidelity)
    return coefficients


def latent_projection(points: Array, coefficients: Array, dimensions: int) -> Array:
    """The orthonormal columns P that minimise |(X - C X) P|² + |X - X P Pᵀ|²."""
    residual = points - coefficients @ points
    return np.linalg.eigh(residual.T @ residual - points.T @ points).eigenvectors[:, :dimensions]


SUBSPACE_METHODS: dict[str, Callable[[Array], Array]] = {
    "ssc": sparse,
    "rssc": reweighted_sparse,
    "lrr": low_rank,
    "lrsc": closed_form_low_rank,
    "ls3c": latent_sparse,
}
