"""The default solver on models with known optima, and beside toulbar2. Times are CPU seconds."""

import argparse
from collections import defaultdict
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import geometric_mean, median
from time import process_time

import numpy as np
import pytoulbar2

from algorithms.graphical import Budget, PairwiseModel, Solution, solve
from algorithms.graphical.synthetic import random_complete_model
from benchmarks.graphical_models import Instance, first_variables, instances
from benchmarks.tables import print_table

_AGREEMENT = 1e-5
_SECONDS_TO_CERTIFY, _SECONDS_TO_IMPROVE = 60, 10
_RACED_VARIABLES = range(5, 14)
_DECIMALS = 8
_MOST_REPEATS, _REPEAT_SECONDS = 5, 0.1
_FACE_SHAPE, _FACE_SEEDS = (5, 75), range(100, 200)
_FRESH_SHAPES, _FRESH_SEEDS = ((5, 75), (7, 30), (9, 15), (11, 10), (13, 6)), range(100, 103)
_FRESH_CUTS = (5, 7, 9, 11)

type _Run = Callable[[], tuple[float, Solution]]
"""Solves a model, and gives the time that counts."""


def _default(model: PairwiseModel, limit: float = _SECONDS_TO_CERTIFY) -> tuple[float, Solution]:
    start = process_time()
    found = solve(model, budget=Budget.of_seconds(limit, process_time))
    return process_time() - start, found


def _toulbar2(model: PairwiseModel) -> tuple[float, Solution]:
    """With its default options. Building its network is not timed."""
    network = pytoulbar2.CFN(resolution=_DECIMALS)
    # It has no infinity among decimal costs, so it gets a cost that no allowed labelling can make up for.
    forbidden = 2 * sum(np.abs(part[part < np.inf]).max(initial=0) for _, part in _factors(model)) + 1
    for variable, size in enumerate(model.sizes):
        network.AddVariable(f"x{variable}", range(size))
    for scope, energies in _factors(model):
        network.AddFunction(scope, np.minimum(energies, forbidden).ravel().tolist())
    start = process_time()
    labels = network.Solve()[0]
    return process_time() - start, Solution.optimal(model, labels)


def _factors(model: PairwiseModel) -> list[tuple[list[int], np.ndarray]]:
    nodes = [([variable], model.node(variable)) for variable in range(len(model.sizes))]
    return nodes + [(scope, model.table(edge)) for edge, scope in enumerate(model.edges.tolist())]


def _fastest(run: _Run) -> tuple[float, Solution]:
    runs = [run()]
    while len(runs) < _MOST_REPEATS and sum(seconds for seconds, _ in runs) < _REPEAT_SECONDS:
        runs.append(run())
    return min(runs, key=lambda each: each[0])


def _family(instance: Instance) -> str:
    return "synthetic" if instance.name.startswith("synth:") else Path(instance.name).parent.name


def _certify(loaded: dict[Instance, PairwiseModel]) -> None:
    families = defaultdict(list)
    for instance, model in loaded.items():
        if instance.is_optimal:
            seconds, found = _fastest(partial(_default, model))
            is_right = found.certified and abs(found.energy - instance.energy) <= _AGREEMENT
            families[_family(instance)].append((seconds, is_right))
    rows = []
    for family, results in families.items():
        times, verdicts = zip(*results, strict=True)
        rows.append(
            [family, f"{sum(verdicts)} of {len(times)}", f"{1e3 * median(times):.2f}", f"{1e3 * max(times):.2f}"]
        )
    print_table("Known optima", ["Models", "Reproduced and certified", "Median, ms", "Slowest, ms"], rows)


def _improve(loaded: dict[Instance, PairwiseModel]) -> None:
    rows = []
    for instance, model in loaded.items():
        if not instance.is_optimal:
            _, found = _default(model, _SECONDS_TO_IMPROVE)
            energies = instance.energy, found.energy, found.lower_bound
            rows.append([Path(instance.name).name, *(f"{energy:.2f}" for energy in energies)])
    print_table(f"Open models, in {_SECONDS_TO_IMPROVE} s", ["Model", "Listed energy", "Energy", "Lower bound"], rows)


def _times_faster(model: PairwiseModel) -> float:
    (our_time, ours), (their_time, theirs) = (_fastest(partial(run, model)) for run in (_default, _toulbar2))
    if not ours.certified or abs(ours.energy - theirs.energy) > _AGREEMENT:
        raise SystemExit(f"the solvers disagree: {ours} and {theirs}")
    return their_time / our_time


def _race(loaded: dict[Instance, PairwiseModel]) -> None:
    ratios: dict[str, list[float]] = {"listed, synthetic": [], "listed, real": []}
    real = []
    for instance, model in loaded.items():
        variables = len(model.sizes)
        if variables in _RACED_VARIABLES and len(model.edges) == variables * (variables - 1) // 2:
            is_real = _family(instance) != "synthetic"
            ratios["listed, real" if is_real else "listed, synthetic"].append(_times_faster(model))
            real += [model] * is_real
    ratios["listed, all"] = ratios["listed, synthetic"] + ratios["listed, real"]
    ratios["other seeds and sizes"] = [
        _times_faster(random_complete_model(*shape, seed=seed)) for shape in _FRESH_SHAPES for seed in _FRESH_SEEDS
    ]
    ratios["smaller cuts of the real"] = [
        _times_faster(first_variables(model, count)) for model in real for count in _FRESH_CUTS
    ]
    print_table(
        "Times faster than toulbar2, on complete graphs of 5 to 13 variables",
        ["Models", "Count", "Geometric mean", "Worst", "Best"],
        [
            [name, str(len(each)), *(f"{summary(each):.1f}" for summary in (geometric_mean, min, max))]
            for name, each in ratios.items()
        ],
    )


def _faces() -> None:
    times = [_fastest(partial(_default, random_complete_model(*_FACE_SHAPE, seed=seed)))[0] for seed in _FACE_SEEDS]
    print_table(
        "Complete graphs of {} variables with {} labels".format(*_FACE_SHAPE),
        ["Seeds", "Median, ms", "Slowest, ms"],
        [[str(len(times)), f"{1e3 * median(times):.2f}", f"{1e3 * max(times):.2f}"]],
    )


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.against_toulbar2", description=__doc__)
    parser.add_argument("folder", type=Path, help="holds optima.tsv and the models that it lists")
    loaded = {instance: instance.load() for instance in instances(parser.parse_args().folder)}
    for instance, model in loaded.items():  # Compile, or load from the cache.
        if instance.is_optimal:
            solve(model)
    _certify(loaded)
    _improve(loaded)
    _race(loaded)
    _faces()


if __name__ == "__main__":
    main()
