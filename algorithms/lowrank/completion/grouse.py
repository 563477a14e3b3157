"""GROUSE: one turn of a subspace for each frame (Balzano, Nowak and Recht 2010; Balzano and Wright 2013)."""

import math

import numpy as np

from algorithms.arrays import Array
from algorithms.lowrank.completion.common import SEED, Steps, answer, first_factors, inner, iterate, norm, product
from algorithms.lowrank.decomposition import Decomposition


def grouse(
    data: Array, observed: Array, *, rank: int = 1, tolerance: float = 1e-3, max_iterations: int = 200
) -> Decomposition:
    """Pass over the frames in random order until a pass turns the subspace by less than `tolerance`, then fit each."""
    steps = _passes(data, observed, np.ascontiguousarray(first_factors(data, observed, rank)[2]))
    basis, converged, iterations = iterate(steps, tolerance, max_iterations)
    weights = np.array([_weights(basis, frame, known) for frame, known in zip(data, observed, strict=True)])
    return answer(data, observed, product(weights, basis), converged, iterations)


def turn(basis: Array, frame: Array, known: Array, step: float) -> None:
    """Move the orthonormal rows of `basis` along the geodesic towards a frame.

    U += ((cos θ - 1) p/‖p‖ + sin θ r/‖r‖) wᵀ/‖w‖, where p = U w is the fit, r its residual and θ = step atan(‖r‖/‖p‖).
    """
    weights = _weights(basis, frame, known)
    fit = np.dot(weights, basis)
    error = (frame - fit) * known
    fit_size, error_size = float(np.linalg.norm(weights)), float(np.linalg.norm(error))
    if fit_size and error_size:
        angle = step * math.atan2(error_size, fit_size)
        towards = (math.cos(angle) - 1) / fit_size * fit + math.sin(angle) / error_size * error
        basis += np.outer(weights / fit_size, towards)


def _weights(basis: Array, frame: Array, known: Array) -> Array:
    seen = basis * known
    weights: Array = np.linalg.lstsq(seen @ seen.T, seen @ frame)[0]
    return weights


def _passes(data: Array, observed: Array, basis: Array) -> Steps[Array]:
    random = np.random.default_rng(SEED)
    # At this step, one pass weighs the frames about equally; at 1 the subspace would follow the last frame.
    step, last_move = len(basis) / len(data), np.zeros_like(basis)
    while True:
        last = basis.copy()
        for frame in random.permutation(len(data)):
            turn(basis, data[frame], observed[frame], step)
        move = basis - last
        if inner(move, last_move) < 0:  # Kesten's rule: a pass that undoes the last one is following noise.
            step /= 2
        last_move = move
        yield basis, norm(move) / norm(last)
