"""Scores into probabilities, by Platt's (1999) logistic fit."""

import numpy as np

from algorithms.arrays import Array

_STEPS = 25
_RIDGE = 1.0
_LEAST_SCORE = 1e-3


def log_score(shares: Array) -> Array:
    """A forest's shares on the scale that is calibrated."""
    return np.asarray(np.log(shares + _LEAST_SCORE))


def fit_logistic(inputs: Array, is_right: Array) -> Array:
    """Slopes for inputs (samples, count), then the intercept. A ridge keeps them finite on separable samples."""
    design = np.column_stack([inputs, np.ones(len(inputs))])
    coefficients = np.zeros(design.shape[1])
    for _ in range(_STEPS):
        chance = np.exp(log_probability(coefficients, inputs))
        curvature = (design.T * (chance * (1 - chance))) @ design + _RIDGE * np.eye(len(coefficients))
        coefficients += np.linalg.solve(curvature, design.T @ (is_right - chance) - _RIDGE * coefficients)
    return coefficients


def log_probability(coefficients: Array, inputs: Array) -> Array:
    """ln σ(slopes · inputs + intercept) along the last axis. The other axes broadcast."""
    return np.asarray(-np.logaddexp(0, -(coefficients[..., :-1] * inputs).sum(axis=-1) - coefficients[..., -1]))
