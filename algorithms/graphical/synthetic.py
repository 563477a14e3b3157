"""The random complete graphs of Kappes (2011), equations 4.158 and 4.159."""

import numpy as np

from algorithms.graphical.model import PairwiseModel, packed_model


def random_complete_model(variables: int, labels: int, coupling: float = 0.5, seed: int = 0) -> PairwiseModel:
    """J = (1 - coupling) Σ U + coupling Σ P, with every entry -ln of a uniform number."""
    random = np.random.RandomState(seed)  # The one generator whose stream NumPy promises never to change.
    edges = np.transpose(np.triu_indices(variables, 1))
    unary = (1 - coupling) * -np.log(1 - random.random_sample((variables, labels)))
    pairwise = coupling * -np.log(1 - random.random_sample((len(edges), labels, labels)))
    return packed_model([labels] * variables, unary, edges, pairwise)
