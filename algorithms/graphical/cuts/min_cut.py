"""The exact optimum of a submodular model with two labels (Kappes 2011, section 4.2.4)."""

import numpy as np

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.cuts.choices import Choice
from algorithms.graphical.model import PairwiseModel
from algorithms.graphical.solution import CERTAIN_GAP, Solution


def min_cut(model: PairwiseModel, budget: Budget) -> Solution:
    """It takes polynomial time: a few maximum flows, between which it can stop."""
    if model.sizes.max() > 2:
        variable = model.sizes.argmax()
        raise ModelError(
            f"min-cut takes two labels, but variable {variable} has {model.sizes[variable]}; try expansion"
        )
    choice = Choice.between(model, np.stack([np.zeros_like(model.sizes), model.sizes - 1], axis=1))
    if len(repulsive := choice.edges[choice.forward + choice.backward < -CERTAIN_GAP]):
        a, b = repulsive[0]
        raise ModelError(f"min-cut needs P(0,0) + P(1,1) <= P(0,1) + P(1,0), which edge ({a}, {b}) breaks; try auto")
    labels, gap = choice.best(budget)
    return Solution.of(model, labels, model.energy(labels) - gap)
