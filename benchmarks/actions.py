"""Clustering of actions: accuracy without labels, its robustness, the thesis's protocol, and the command's cost."""

import argparse
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterator
from inspect import signature
from pathlib import Path
from statistics import fmean
from time import perf_counter
from typing import NamedTuple

import numpy as np
from scipy.cluster.vq import kmeans, vq

from agent.offline.actions.files import read_sequences
from algorithms.actions import METHODS, REPRESENTATIONS, cluster_actions
from algorithms.actions.affinities import coefficient_affinity, neighbour_affinity
from algorithms.actions.clustering import FRAMES, describe, subspace_points
from algorithms.actions.resampling import resample
from algorithms.actions.spectral import spectral_clusters
from algorithms.actions.subspaces import SUBSPACE_METHODS
from algorithms.actions.warping import warp_together, warping_distances
from algorithms.arrays import Array
from algorithms.metrics.clusters import score_clusters
from benchmarks.tables import print_table

_TRIALS = 10
_KEPT_SHARE = 0.6
_LARGE = 2000
_SHARES = np.linspace(0.3, 1, 8)
_FIDELITY_FACTORS = (1, 10)
_DIMENSIONS_PER_ACTION = (2, 10)


class Data(NamedTuple):
    joints: list[Array]
    bones: Array | None
    actions: Array
    subjects: Array

    @property
    def clusters(self) -> int:
        return len(np.unique(self.actions))

    def accuracy(self, labels: Array | None = None, **options: str) -> float:
        if labels is None:
            labels = cluster_actions(self.joints, self.clusters, bones=self.bones, **options).labels
        return score_clusters(self.actions, labels).accuracy

    def curves(self, representation: str = "ajp", frames: int = FRAMES) -> Array:
        return describe(np.stack([resample(each, frames) for each in self.joints]), self.bones, representation)

    def pick(self, chosen: Array) -> Data:
        return Data([self.joints[index] for index in chosen], self.bones, self.actions[chosen], self.subjects[chosen])

    def changed(self, change: Callable[[Array], Array]) -> Data:
        return self._replace(joints=list(map(change, self.joints)))


def _load(path: Path) -> Data:
    sequences = read_sequences(path)
    with np.load(path) as archive:
        return Data(sequences.joints, sequences.bones, sequences.actions, archive["subject"])


def _some(values: Array, random: np.random.Generator) -> Array:
    kinds = np.unique(values)
    return np.flatnonzero(np.isin(values, random.choice(kinds, round(_KEPT_SHARE * len(kinds)), replace=False)))


def _noisy(data: Data, random: np.random.Generator, metres: float) -> Data:
    return data.changed(lambda joints: joints + random.normal(0, metres, joints.shape))


def _with_gaps(data: Data, random: np.random.Generator) -> Data:
    return data.changed(lambda joints: np.where(random.random((*joints.shape[:2], 1)) < 0.2, np.nan, joints))


_DISTURBANCES: dict[str, Callable[[Data, np.random.Generator], Data]] = {
    "Shuffled order": lambda data, random: data.pick(random.permutation(len(data.joints))),
    "60% of the subjects": lambda data, random: data.pick(_some(data.subjects, random)),
    "60% of the actions": lambda data, random: data.pick(_some(data.actions, random)),
    "Noise of 2 cm": lambda data, random: _noisy(data, random, 0.02),
    "Noise of 5 cm": lambda data, random: _noisy(data, random, 0.05),
    "20% of joints missing": _with_gaps,
}


def _robustness(data: Data) -> Iterator[tuple[str, str]]:
    yield "The default", f"{data.accuracy():.3f}"
    points = data.curves().reshape(len(data.joints), -1)
    yield "k-means on the same curves", f"{data.accuracy(vq(points, kmeans(points, data.clusters, seed=0)[0])[0]):.3f}"
    yield "No `bones`", f"{data._replace(bones=None).accuracy():.3f}"
    yield "Depth dropped", f"{data.changed(lambda joints: joints[..., :2]).accuracy():.3f}"
    for name, disturb in _DISTURBANCES.items():
        found = [disturb(data, np.random.default_rng(seed)).accuracy() for seed in range(_TRIALS)]
        yield name, f"{fmean(found):.3f} ({min(found):.3f})"
    for frames, factor in [(FRAMES, 0.5), (FRAMES, 1.5), (FRAMES, 2), (FRAMES // 2, 1), (FRAMES * 2, 1)]:
        neighbours = round(factor * len(data.joints) / data.clusters / 2)
        graph = neighbour_affinity(warping_distances(data.curves(frames=frames)), neighbours)
        yield (
            f"{frames} frames, {factor:g} x the neighbours",
            f"{data.accuracy(spectral_clusters(graph, data.clusters)):.3f}",
        )


def _tuned_on_labels(data: Data, representation: str, by_class: bool) -> Iterator[float]:
    """For each method, the best over the threshold, the fidelity, and the thesis's two numbers of dimensions."""
    curves = data.curves(representation).astype(np.float64)
    groups = data.actions if by_class else np.zeros(len(curves))
    for group in np.unique(groups):
        curves[groups == group] = warp_together(curves[groups == group])
    projections = [subspace_points(curves, each * data.clusters) for each in _DIMENSIONS_PER_ACTION]
    for method in SUBSPACE_METHODS.values():
        usual = signature(method).parameters["fidelity"].default
        found = (method(points, usual * factor) for points in projections for factor in _FIDELITY_FACTORS)
        graphs = (coefficient_affinity(each, share) for each in found for share in _SHARES)
        yield max(data.accuracy(spectral_clusters(graph, data.clusters)) for graph in graphs)


def _print_grid(title: str, methods: list[str], columns: dict[str, list[list[float]]]) -> None:
    """Each column is indexed by data set and method."""
    rows = [
        [method, *(" / ".join(f"{scores[row]:.3f}" for scores in column) for column in columns.values())]
        for row, method in enumerate(methods)
    ]
    print_table(title, ["Method", *columns], rows)


def _command_cost(path: Path, clusters: int) -> list[str]:
    command = [Path(sys.executable).with_name("stillwatch"), "actions", "cluster", path, "--clusters", str(clusters)]
    start = perf_counter()
    _, status, usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)
    if status:
        sys.exit(f"the command failed on {path}")
    return [f"{perf_counter() - start:.1f}", f"{usage.ru_utime + usage.ru_stime:.1f}", f"{usage.ru_maxrss / 1024:.0f}"]


def _costs(paths: list[Path], sets: list[Data]) -> Iterator[list[str]]:
    _command_cost(paths[0], sets[0].clusters)  # Compiles.
    for path, data in zip(paths, sets, strict=True):
        yield [path.stem, *_command_cost(path, data.clusters)]
    large = _noisy(sets[0].pick(np.arange(_LARGE) % len(sets[0].joints)), np.random.default_rng(0), 0.02)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "large.npz")
        np.savez(path, joints=np.concatenate(large.joints), offsets=np.cumsum([0, *map(len, large.joints)]))
        yield [f"{_LARGE:,} noisy copies from {paths[0].stem}", *_command_cost(path, large.clusters)]


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.actions", description=__doc__)
    parser.add_argument("files", nargs="+", type=Path, metavar="SKELETONS", help=".npz files with action and subject")
    paths = parser.parse_args().files
    sets, names = list(map(_load, paths)), [path.stem for path in paths]

    print_table("The whole command", ["Input", "Seconds", "CPU seconds", "Peak MB"], list(_costs(paths, sets)))
    rows = [[cells[0][0], *(text for _, text in cells)] for cells in zip(*map(_robustness, sets), strict=True)]
    print_table(f"Accuracy without labels; where random, the mean (and worst) of {_TRIALS}", ["", *names], rows)
    plain = {
        name: [[data.accuracy(method=method, representation=name) for method in METHODS] for data in sets]
        for name in REPRESENTATIONS
    }
    _print_grid(f"Without labels: {' / '.join(names)}", list(METHODS), plain)
    tuned = {
        name + ", warped by true class" * by_class: [list(_tuned_on_labels(data, name, by_class)) for data in sets]
        for by_class in (False, True)
        for name in ("ajp", "rjp")
    }
    _print_grid(f"The thesis's protocol, TUNED ON THE LABELS: {' / '.join(names)}", list(SUBSPACE_METHODS), tuned)


if __name__ == "__main__":
    main()
