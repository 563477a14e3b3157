"""The minimum cut of a graph with real capacities."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import breadth_first_order, maximum_flow

from algorithms.arrays import Array
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import Energies, Indices

_LARGEST_FLOW = 2**28
"""With arcs of twice this in both directions, a residual capacity still fits in 32 bits."""
_NEGLIGIBLE_GAP = 1e-9
_MOST_ROUNDS = 40


def minimum_cut(
    pull: Energies, tails: Indices, heads: Indices, capacities: Energies, budget: Budget | None = None
) -> tuple[Array, float]:
    """Which nodes lie with the source, and by how much at most that cut exceeds the least.

    `pull` is each node's arc from the source if positive, and to the sink if negative. Capacities may be infinite.
    SciPy's flows are integers, so each round sends what it can at the finest scale that fits, and leaves a residual
    graph whose cut is about a million times smaller. The budget is asked between rounds.
    """
    source, sink = len(pull), len(pull) + 1
    nodes = np.arange(source)
    tails = np.concatenate([tails, np.where(pull > 0, source, nodes)])
    heads = np.concatenate([heads, np.where(pull > 0, nodes, sink)])
    capacities = np.concatenate([capacities, np.abs(pull)])
    used = capacities > 0
    tails, heads, capacities = tails[used].astype(np.int32), heads[used].astype(np.int32), capacities[used]
    is_finite = np.isfinite(capacities)
    capacities[~is_finite] = 2 * capacities[is_finite].sum() + 1
    residual = csr_array((capacities, (tails, heads)), shape=(sink + 1, sink + 1))

    with_source = np.append(pull > 0, [True, False])
    for _ in range(_MOST_ROUNDS):
        if (gap := _capacity(residual, with_source)) <= _NEGLIGIBLE_GAP or (budget and budget.is_spent):
            break
        unit = gap / _LARGEST_FLOW
        whole = np.minimum(residual.data / unit, 2 * _LARGEST_FLOW).astype(np.int32)
        rounded = csr_array((whole, residual.indices, residual.indptr), shape=residual.shape)
        flow = maximum_flow(rounded, source, sink).flow
        with_source[:] = False
        with_source[breadth_first_order((rounded - flow) > 0, source, return_predecessors=False)] = True
        residual = residual - flow * unit
    return with_source[:source], _capacity(residual, with_source)


def _capacity(arcs: csr_array, with_source: Array) -> float:
    return float(with_source @ (arcs @ ~with_source))
