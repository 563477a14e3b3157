"""The local-polytope relaxation and the integer program (Kappes 2011, equations 4.76 to 4.79), on SciPy's HiGHS.

There is one indicator for each entry of the model. A variable's indicators sum to 1, and an edge's sum to those of
both its ends. HiGHS looks at the time limit only now and then, and cannot be interrupted.
"""

from typing import NamedTuple

import numpy as np
from scipy.optimize import Bounds, LinearConstraint, linprog, milp
from scipy.sparse import csr_array

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.model import Energies, Indices, PairwiseModel
from algorithms.graphical.solution import Solution

_BYTES_PER_ENTRY = 1000
_LARGEST_COST = 1e9
"""Beyond this, HiGHS's absolute tolerances are below the rounding of its sums."""
_INFEASIBLE = 2
_MAGNIFIED = 16.0
"""HiGHS stops at an absolute gap of 1e-6, which is the very edge of a certificate."""


class _Program(NamedTuple):
    """Minimise costs · μ subject to sums μ = totals and 0 ≤ μ ≤ limits."""

    costs: Energies
    sums: csr_array
    totals: Energies
    limits: Energies


def relaxation(model: PairwiseModel, budget: Budget) -> Solution:
    """Each variable takes the label with its largest indicator, which is poor where they are fractional."""
    program = _program(model, budget)
    bounds = np.stack([np.zeros_like(program.limits), np.where(program.limits, np.inf, 0)], axis=1)
    result = linprog(program.costs, A_eq=program.sums, b_eq=program.totals, bounds=bounds, options=_options(budget))
    if result.status == _INFEASIBLE:
        return Solution.optimal(model, model.cheapest_labels())
    duals = result.eqlin.marginals if result.success else np.zeros_like(program.totals)
    return _rounded(model, result.x, _dual_bound(model, program, duals))


def integer_program(model: PairwiseModel, budget: Budget) -> Solution:
    """Only the variables' indicators need be whole, since those of the edges follow from them."""
    program = _program(model, budget)
    result = milp(
        _MAGNIFIED * program.costs,
        integrality=np.arange(len(program.costs)) < len(model.unary),
        bounds=Bounds(0, program.limits),
        constraints=LinearConstraint(program.sums, program.totals, program.totals),
        options=_options(budget) | {"mip_rel_gap": 0},
    )
    if result.status == _INFEASIBLE:
        return Solution.optimal(model, model.cheapest_labels())
    bound = _dual_bound(model, program, np.zeros_like(program.totals))
    if result.mip_dual_bound is not None:
        bound = max(bound, model.constant + result.mip_dual_bound / _MAGNIFIED)
    return _rounded(model, result.x, bound)


def _options(budget: Budget) -> dict[str, float]:
    return {"time_limit": max(budget.seconds_left(), 0.0)}


def _program(model: PairwiseModel, budget: Budget) -> _Program:
    energies = np.concatenate([model.unary, model.pairwise])
    if (needed := len(energies) * _BYTES_PER_ENTRY) > budget.memory:
        raise ModelError(
            f"a linear program of this model needs about {needed >> 20} MB; allow more memory, or use auto"
        )
    is_allowed = np.isfinite(energies)
    costs = np.where(is_allowed, energies, 0)
    if np.abs(costs).max() > _LARGEST_COST:
        raise ModelError(f"a linear program takes finite energies within ±{_LARGEST_COST:g}; forbid labels with inf")

    variables, labels = len(model.sizes), len(model.unary)
    # After a row for each variable comes one for each label at each end of each edge.
    ends = model.edges.ravel()
    end_start = np.concatenate([[0], np.cumsum(model.sizes[ends])])
    end_rows = np.arange(end_start[-1])
    end_labels = end_rows + np.repeat(model.node_start[ends] - end_start[:-1], model.sizes[ends])
    edge = np.repeat(np.arange(len(model.edges)), np.diff(model.edge_start))
    entries = np.arange(len(model.pairwise))
    first, second = np.divmod(entries - model.edge_start[edge], model.sizes[model.edges[edge, 1]])
    terms: list[tuple[Indices, Indices, float]] = [
        (np.repeat(np.arange(variables), model.sizes), np.arange(labels), 1.0),
        (variables + end_rows, end_labels, -1.0),
        (variables + end_start[2 * edge] + first, labels + entries, 1.0),
        (variables + end_start[2 * edge + 1] + second, labels + entries, 1.0),
    ]
    rows, columns, signs = zip(*terms, strict=True)
    totals = np.append(np.ones(variables), np.zeros(len(end_rows)))
    places = np.concatenate(rows).astype(np.int32), np.concatenate(columns).astype(np.int32)
    sums = csr_array((np.repeat(signs, list(map(len, rows))), places), shape=(len(totals), len(costs)))
    return _Program(costs, sums, totals, is_allowed.astype(float))


def _dual_bound(model: PairwiseModel, program: _Program, duals: Energies) -> float:
    """Any duals only move energy between tables, so this holds whatever tolerance they were found to."""
    moved = np.where(program.limits, program.costs - duals @ program.sums, np.inf)
    starts = np.append(model.node_start[:-1], len(model.unary) + model.edge_start[:-1])
    return float(model.constant + duals @ program.totals + np.minimum.reduceat(moved, starts).sum())


def _rounded(model: PairwiseModel, indicators: Energies | None, bound: float) -> Solution:
    preferences = None if indicators is None else -indicators[: len(model.unary)]
    return Solution.of(model, model.cheapest_labels(preferences), bound)
