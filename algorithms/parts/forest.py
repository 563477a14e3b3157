"""Randomised trees that read bytes at fixed offsets from a site, so they serve vectors, pictures and volumes alike.

A test has two offsets. It reads `values[site + first] - values[site + second]`, or the first value alone if the two
offsets are the same: T1 and T2 of Kappes (2011). For vectors, a site is where a row begins and an offset is a column.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from algorithms.arrays import Array, Floats
from algorithms.jit import finite_kernel

Bytes = NDArray[np.uint8]

_FIRST, _SECOND, _THRESHOLD, _CHILD = range(4)
_FULL, _HALF = 255, 128
_JUDGES = 2048
"""A node chooses its test on at most this many of its samples."""
_ATTEMPTS = 4
"""Draws of tests before a node that none can split becomes a leaf."""
_SHARED_DRAW = 16
"""So many tests take their thresholds from the same sample."""
_BATCH = 512
"""Sites that go down a tree side by side, so that their reads overlap."""


@dataclass(frozen=True, slots=True)
class Forest:
    nodes: NDArray[np.int32]
    """(nodes, 4): two offsets, a threshold and a child. Above the threshold, go to child + 1. ~child is a leaf."""
    roots: NDArray[np.int32]
    leaves: Bytes
    """(leaves, classes): each class's share of the leaf's samples, out of 255."""

    @classmethod
    def of(cls, forests: Sequence[Forest]) -> Forest:
        """All their trees, in order."""
        nodes, roots, node_count, leaf_count = [], [], 0, 0
        for forest in forests:
            moved = forest.nodes.copy()
            moved[:, _CHILD] += np.where(moved[:, _CHILD] < 0, -leaf_count, node_count)
            nodes.append(moved)
            roots.append(forest.roots + node_count)
            node_count, leaf_count = node_count + len(moved), leaf_count + len(forest.leaves)
        return cls(np.concatenate(nodes), np.concatenate(roots), np.concatenate([each.leaves for each in forests]))

    def shares(self, values: Bytes, sites: Array, trees: slice = slice(None)) -> Floats:
        """(sites, classes): the mean over these trees. The caller keeps each site plus any offset inside `values`."""
        roots = np.ascontiguousarray(self.roots[trees])
        totals = np.zeros((len(sites), self.leaves.shape[1]), np.float32)
        _add_leaves(self.nodes, roots, self.leaves, values.ravel(), np.ascontiguousarray(sites, np.int64), totals)
        totals /= _FULL * len(roots)
        return totals

    def is_sound(self, span: int) -> bool:
        """It reads only the first `span` bytes from a site, stays inside its arrays and never goes round in circles."""
        offsets, child = self.nodes[:, :_THRESHOLD], self.nodes[:, _CHILD]
        goes_down = (child > np.arange(len(child))) & (child < len(child) - 1)
        return bool(
            len(self.roots)
            and ((self.roots >= 0) & (self.roots < len(child))).all()
            and ((offsets >= 0) & (offsets < span)).all()
            and np.where(child < 0, ~child < len(self.leaves), goes_down).all()
        )


def grow_tree(
    values: Bytes,
    sites: Array,
    labels: Array,
    classes: int,
    tests: Array,
    rng: np.random.Generator,
    *,
    tries: int,
    smallest_leaf: int,
) -> Forest:
    """One tree. Each node keeps the best by Gini's index of `tries` random tests, each with a random threshold.

    `tests` is (count, 2) offsets in random order. Label `classes` is the background, whose share is not stored.
    With one try, this is the fully random tree of Kappes (2011).
    """
    tests = np.ascontiguousarray(tests, np.int32)
    answers = np.empty((len(sites), len(tests)), np.uint8)
    _answer(values.ravel(), np.ascontiguousarray(sites, np.int64), tests, answers)
    most_nodes = 2 * (len(sites) // smallest_leaf) + 1
    splits, counts = np.zeros((most_nodes, 3), np.int32), np.zeros((most_nodes, classes + 1), np.float32)
    order = rng.permutation(len(sites))
    seed = int(rng.integers(2**31))
    used = _grow(answers, labels.astype(np.int64), order, min(tries, len(tests)), smallest_leaf, seed, splits, counts)
    column, threshold, child = splits[:used].T
    is_leaf = child == 0
    first, second = tests[column].T
    nodes = np.column_stack(
        [first, second, threshold - _HALF * (first != second), np.where(is_leaf, -np.cumsum(is_leaf), child)]
    )
    reached = counts[:used][is_leaf]
    leaves = np.rint(_FULL * reached[:, :classes] / np.maximum(reached.sum(axis=1, keepdims=True), 1))
    return Forest(nodes.astype(np.int32), np.zeros(1, np.int32), leaves.astype(np.uint8))


@finite_kernel
def _answer(values: Bytes, sites: Array, tests: Array, answers: Bytes) -> None:
    """answers (sites, tests), with differences centred on 128."""
    for sample in range(len(sites)):
        window = values[sites[sample] :]
        for test in range(len(tests)):
            first, second = np.uint32(tests[test, _FIRST]), np.uint32(tests[test, _SECOND])
            answer = np.int32(window[first]) + (first != second) * (_HALF - np.int32(window[second]))
            answers[sample, test] = min(max(answer, 0), _FULL)


@finite_kernel
def _grow(
    answers: Bytes, labels: Array, order: Array, tries: int, smallest: int, seed: int, splits: Array, counts: Floats
) -> int:
    """Fill each node's (column, threshold, child) and class counts, breadth first. Returns the number of nodes."""
    np.random.seed(seed)  # noqa: NPY002 (numba's generator, which is private to the thread)
    spans = np.zeros((len(splits), 2), np.int64)
    spans[0, 1] = len(order)
    thresholds = np.empty(tries, np.uint8)
    spare = np.empty_like(order)
    node, used = 0, 1
    while node < used:
        start, stop = spans[node]
        members = order[start:stop]
        for sample in members:
            counts[node, labels[sample]] += 1
        is_mixed = len(members) >= 2 * smallest and counts[node, labels[members[0]]] < len(members)
        for _ in range(_ATTEMPTS if is_mixed else 0):
            # Neighbouring columns are as random as any, and are compared in one vector instruction.
            begin = np.random.randint(answers.shape[1] - tries + 1)  # noqa: NPY002
            for test in range(tries):
                if test % _SHARED_DRAW == 0:
                    drawn = members[np.random.randint(len(members))]  # noqa: NPY002
                thresholds[test] = answers[drawn, begin + test]
            best = _best_test(answers, labels, members[:_JUDGES], counts.shape[1], begin, thresholds, smallest)
            if best < 0:
                continue
            low = high = 0
            for sample in members:  # Stable, so that the first members stay a random choice.
                is_low = answers[sample, begin + best] <= thresholds[best]
                members[low] = spare[high] = sample
                low, high = low + is_low, high + (not is_low)
            for index in range(high):
                members[low + index] = spare[index]
            splits[node, 0], splits[node, 1], splits[node, 2] = begin + best, thresholds[best], used
            spans[used, 0], spans[used, 1] = start, start + low
            spans[used + 1, 0], spans[used + 1, 1] = start + low, stop
            used += 2
            break
        node += 1
    return used


@finite_kernel
def _best_test(
    answers: Bytes, labels: Array, members: Array, classes: int, begin: int, thresholds: Bytes, smallest: int
) -> int:
    """The test with the greatest Σ_side Σ_class n_class² / n_side, or -1 if each leaves a side too small."""
    tries = len(thresholds)
    lows, totals = np.zeros((classes, tries), np.int16), np.zeros(classes, np.float32)
    for sample in members:
        row, low = answers[sample, begin : begin + tries], lows[labels[sample]]
        totals[labels[sample]] += 1
        for test in range(tries):
            low[test] += row[test] <= thresholds[test]
    sizes, low_squares, high_squares = np.zeros((3, tries), np.float32)
    for label in range(classes):
        total = totals[label]
        for test in range(tries if total else 0):
            count = np.float32(lows[label, test])
            sizes[test] += count
            low_squares[test] += count * count
            high_squares[test] += (total - count) * (total - count)
    best, best_purity = -1, 0.0
    for test in range(tries):
        if smallest <= sizes[test] <= len(members) - smallest:
            purity = low_squares[test] / sizes[test] + high_squares[test] / (len(members) - sizes[test])
            if purity > best_purity:
                best, best_purity = test, purity
    return best


@finite_kernel
def _add_leaves(nodes: Array, roots: Array, leaves: Bytes, values: Bytes, sites: Array, totals: Floats) -> None:
    """Add each tree's leaf to totals (sites, classes). Unsigned indices spare numba's check for negative ones."""
    at, walking = np.empty(_BATCH, np.uint32), np.empty(_BATCH, np.uint32)
    for root in roots:
        for start in range(0, len(sites), _BATCH):
            batch = sites[start : start + _BATCH]
            for index in range(len(batch)):
                at[index], walking[index] = root, index
            count = len(batch) if nodes[root, _CHILD] >= 0 else 0
            while count:
                for turn in range(count):
                    index = walking[turn]
                    node, site = at[index], batch[index]
                    first, second = nodes[node, _FIRST], nodes[node, _SECOND]
                    answer = np.int32(values[np.uint64(site + first)])
                    answer -= (first != second) * np.int32(values[np.uint64(site + second)])
                    at[index] = nodes[node, _CHILD] + (answer > nodes[node, _THRESHOLD])
                kept = 0
                for turn in range(count):  # Apart, so that no step waits for another's new node to load.
                    index = walking[np.uint32(kept)] = walking[turn]
                    kept += nodes[at[index], _CHILD] >= 0
                count = kept
            for index in range(len(batch)):
                leaf = np.uint32(~nodes[at[index], _CHILD])
                row = np.uint32(start + index)
                for label in range(leaves.shape[1]):
                    totals[row, label] += leaves[leaf, label]
