"""Exact inference on a junction tree (Kappes 2011, algorithm 4.3), with one clique for each variable eliminated."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from string import ascii_letters

import numpy as np

from algorithms.errors import ModelError
from algorithms.graphical.budget import Budget
from algorithms.graphical.messages.loopy import loopy_marginals
from algorithms.graphical.messages.network import NO_PROBABILITIES
from algorithms.graphical.messages.triangulation import triangulate
from algorithms.graphical.model import Energies, PairwiseModel
from algorithms.graphical.solution import Marginals, Solution


@dataclass(slots=True)
class _Clique:
    scope: list[int]
    """In the order of elimination. The first is eliminated here, and the second names the parent clique."""
    terms: list[Energies] = field(default_factory=list)
    """The factors and the children's messages, until they are summed into `table`."""
    table: Energies = field(init=False)
    edges: list[tuple[int, list[int]]] = field(default_factory=list)
    """Each edge that is counted here, with the variables that its table depends on."""

    def add(self, scope: Sequence[int], energies: Energies) -> None:
        """`scope` is in the clique's order."""
        sizes = dict(zip(scope, energies.shape, strict=True))
        self.terms.append(energies.reshape([sizes.get(variable, 1) for variable in self.scope]))

    def summed_to(self, scope: Sequence[int]) -> Energies:
        letters = dict(zip(self.scope, ascii_letters, strict=False))
        summed: Energies = np.einsum(f"{''.join(letters.values())}->{''.join(letters[v] for v in scope)}", self.table)
        return summed


def junction_tree_cost(model: PairwiseModel, budget: Budget) -> float:
    """The number of table entries that the junction tree would fill, or infinity if the budget does not allow it."""
    triangulation = triangulate(model, budget)
    return np.inf if triangulation is None else triangulation.entries


def junction_tree(model: PairwiseModel, budget: Budget) -> Solution:
    """If the time runs out, each variable gets the label of least unary energy."""
    cliques = _cliques(model, budget)
    if cliques is None or _collect(cliques, budget, is_soft=False) is None:
        return Solution.of(model, model.cheapest_labels())
    labels = [0] * len(model.sizes)
    for variable, clique in reversed(cliques.items()):
        labels[variable] = int(clique.table.T[tuple(labels[other] for other in clique.scope[:0:-1])].argmin())
    return Solution.optimal(model, labels)


def junction_tree_marginals(model: PairwiseModel, budget: Budget) -> Marginals:
    """If the time runs out, these are the beliefs before any message, and have not converged."""
    cliques = _cliques(model, budget)
    if cliques is None or (free_energy := _collect(cliques, budget, is_soft=True)) is None:
        return loopy_marginals(model, budget)
    if model.constant + free_energy == np.inf:
        raise ModelError(NO_PROBABILITIES)
    nodes, pairs = np.empty_like(model.unary), np.empty_like(model.pairwise)
    for variable, clique in reversed(cliques.items()):
        if budget.is_spent:
            return loopy_marginals(model, budget)
        if separator := clique.scope[1:]:
            clique.table *= cliques[separator[0]].summed_to(separator)
        nodes[model.node_start[variable] : model.node_start[variable + 1]] = clique.summed_to([variable])
        for edge, scope in clique.edges:
            pairs[model.edge_start[edge] : model.edge_start[edge + 1]] = clique.summed_to(scope).ravel()
    return Marginals(nodes, pairs, -model.constant - free_energy, converged=True)


def _cliques(model: PairwiseModel, budget: Budget) -> dict[int, _Clique] | None:
    """By the variable that each eliminates, children first, with each factor in one. None if the time runs out."""
    if (triangulation := triangulate(model, budget)) is None:
        if budget.is_spent:
            return None
        raise ModelError(
            f"the junction tree's tables would need over {budget.memory / 2**20:.4g} MiB, as the graph is too highly "
            "connected; allow more memory, or use a method such as 'reweighted'"
        )
    rank = {variable: position for position, variable in enumerate(triangulation.separators)}
    cliques = {}
    for variable, separator in triangulation.separators.items():
        if budget.is_spent:
            return None
        cliques[variable] = _Clique([variable, *sorted(separator, key=rank.__getitem__)])
        cliques[variable].add([variable], model.node(variable))
    for edge, ends in enumerate(model.edges.tolist()):
        if budget.is_spent:
            return None
        scope = [variable for variable in ends if model.sizes[variable] > 1] or ends[:1]
        ordered, table = sorted(scope, key=rank.__getitem__), model.table(edge).reshape(model.sizes[scope])
        cliques[ordered[0]].add(ordered, table if ordered == scope else np.ascontiguousarray(table.T))
        cliques[ordered[0]].edges.append((edge, scope))
    return cliques


def _collect(cliques: dict[int, _Clique], budget: Budget, *, is_soft: bool) -> float | None:
    """Send towards the roots. Gives the least energy or -ln Z, less the constant; None if the time runs out."""
    total = 0.0
    for clique in cliques.values():
        if budget.is_spent:
            return None
        # Small terms first, so that few sums have the table's full size. Starting from 0 copies a lone term.
        clique.table = sum(sorted(clique.terms, key=np.size), np.zeros(1))
        clique.terms.clear()
        message = _condition(clique.table) if is_soft else clique.table.min(axis=0)
        if separator := clique.scope[1:]:
            cliques[separator[0]].add(separator, message)
        else:
            total += float(message)
    return total


def _condition(table: Energies) -> Energies:
    """Turn energies into the probabilities of the first axis given the others, in place. Gives the soft minimum."""
    least = table.min(axis=0)
    np.exp(np.subtract(np.where(least < np.inf, least, 0), table, out=table), out=table)
    total = np.maximum(table.sum(axis=0), 1)  # It is below 1 only where every label is forbidden.
    table /= total
    soft_least: Energies = least - np.log(total)
    return soft_least
