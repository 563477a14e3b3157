"""The four sweeps over random complete graphs of Kappes (2011, section 4.4): each solver's time and energy."""

import argparse
import math
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import fmean, geometric_mean
from time import process_time
from typing import NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure

from algorithms.graphical import Budget, ModelError, PairwiseModel, Solution, solve
from algorithms.graphical.synthetic import random_complete_model
from benchmarks.tables import print_table

_COLOURS = {
    "auto": "black",
    "astar": "#d55e00",
    "ilp": "#0072b2",
    "lp": "#56b4e9",
    "fans": "#009e73",
    "smoothed-fans": "#e69f00",
    "loopy": "#cc79a7",
    "reweighted": "#888888",
}
_FANS = ("fans", "smoothed-fans")
_STYLES = {"astar": "--", "smoothed-fans": "--"}
"""Dashed, since these run along another solver's line."""
_TIMED_OUT = 0.9
"""The share of the limit that counts as all of it: HiGHS stops by the wall clock, and so a little early."""
_PROOFS = {True: "filled: every answer certified", False: "hollow: not all certified"}


class Sweep(NamedTuple):
    name: str
    setting: str
    values: Sequence[float]
    model: Callable[[float, int], PairwiseModel]
    """From a value and a seed."""


_FAN_SIZE = Sweep(
    "fan size", "12 variables, 10 labels", (1, 2, 3, 4, 6, 12), lambda _, seed: random_complete_model(12, 10, seed=seed)
)
_SWEEPS = (
    Sweep("variables", "20 labels", (3, 4, 6, 8, 10, 12, 14), lambda n, seed: random_complete_model(n, 20, seed=seed)),
    Sweep(
        "labels", "6 variables", (2, 4, 8, 16, 32, 64, 128, 256), lambda n, seed: random_complete_model(6, n, seed=seed)
    ),
    Sweep(
        "coupling", "6 variables, 8 labels", (0, 0.2, 0.4, 0.6, 0.8, 1), lambda a, s: random_complete_model(6, 8, a, s)
    ),
    _FAN_SIZE,
)


class Point(NamedTuple):
    value: float
    seconds: float
    """Geometric mean over the models."""
    excess: float
    """Mean energy above the least that any solver found."""
    gap: float
    """Mean distance from that least energy down to the solver's bound."""
    certified: bool


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.solver_sweeps", description=__doc__)
    parser.add_argument("--output", type=Path, default=Path("solver-sweeps.png"), help="the PNG to write")
    parser.add_argument("--models", type=int, default=3, help="random models for each point (the thesis has 10)")
    parser.add_argument("--seconds", type=float, default=1.0, help="CPU time for each solve")
    arguments = parser.parse_args()
    if arguments.models < 1 or not arguments.seconds > 0 or not arguments.output.parent.is_dir():
        parser.error("--models and --seconds must be positive, and the folder of --output must exist")

    for method in _COLOURS:  # Compile before timing.
        solve(random_complete_model(8, 6), method)
    figure = Figure(figsize=(15, 7), layout="constrained")
    for sweep, (times, energies) in zip(_SWEEPS, figure.subplots(2, len(_SWEEPS)).T, strict=True):
        curves = _measure(sweep, arguments.models, arguments.seconds)
        _print(sweep, curves)
        _draw(sweep, curves, times, energies, arguments.seconds)
    _add_legend(figure)
    figure.savefig(arguments.output, dpi=100)


def _measure(sweep: Sweep, count: int, limit: float) -> dict[str, list[Point]]:
    """A solver that runs out of time on all models of a size, or refuses them, is not given larger ones."""
    running = ["auto", *_FANS] if sweep is _FAN_SIZE else list(_COLOURS)
    curves: dict[str, list[Point]] = {method: [] for method in running}
    for value in sweep.values:
        models, runs = [sweep.model(value, seed) for seed in range(count)], {}
        for method in running:
            parameters = {"size": value} if sweep is _FAN_SIZE and method in _FANS else {}
            try:
                runs[method] = [_timed(model, method, limit, parameters) for model in models]
            except ModelError as refusal:
                print(f"{method} refuses {value} {sweep.name}: {refusal}")
        least = fmean(min(solution.energy for _, solution in each) for each in zip(*runs.values(), strict=True))
        running = []
        for method, timed in runs.items():
            seconds, solutions = zip(*timed, strict=True)
            excess = fmean(solution.energy for solution in solutions) - least
            gap = max(least - fmean(solution.lower_bound for solution in solutions), 0)
            certified = all(solution.certified for solution in solutions)
            curves[method].append(Point(value, geometric_mean(seconds), excess, gap, certified))
            if min(seconds) < _TIMED_OUT * limit or sweep is _FAN_SIZE:
                running.append(method)
    return curves


def _timed(model: PairwiseModel, method: str, limit: float, parameters: dict[str, float]) -> tuple[float, Solution]:
    start = process_time()
    solution = solve(model, method, Budget.of_seconds(limit, process_time), **parameters)
    return process_time() - start, solution


def _print(sweep: Sweep, curves: dict[str, list[Point]]) -> None:
    def cell(point: Point) -> str:
        gap = "-" if point.gap == math.inf else f"{point.gap:.2f}"
        return f"{1000 * point.seconds:.1f}" + ("" if point.certified else f" (+{point.excess:.2f}, {gap})")

    cells = [{point.value: cell(point) for point in curve} for curve in curves.values()]
    rows = [[str(value), *(column.get(value, "") for column in cells)] for value in sweep.values]
    title = f"{sweep.setting}: ms and, unless certified, (energy above the best found, bound below it)"
    print_table(title, [sweep.name, *curves], rows)


def _draw(sweep: Sweep, curves: dict[str, list[Point]], times: Axes, energies: Axes, limit: float) -> None:
    for method, curve in curves.items():
        values, colour = [point.value for point in curve], _COLOURS[method]
        faces = [colour if point.certified else "white" for point in curve]
        heights = [point.gap if sweep is _FAN_SIZE else point.excess for point in curve]
        for axes, measured in ((times, [point.seconds for point in curve]), (energies, heights)):
            axes.plot(values, measured, _STYLES.get(method, "-"), color=colour)
            axes.scatter(values, measured, 28, faces, edgecolors=colour, zorder=4 if method == "auto" else 3)
    times.axhline(limit, color="grey", linestyle=":")
    times.set(title=f"{sweep.name.capitalize()} ({sweep.setting})", yscale="log", ylabel="CPU seconds")
    times.set_ylim(2e-5, 4 * limit)
    if sweep is _FAN_SIZE:
        energies.set_ylabel("bound below the best energy found")
    else:
        energies.set_ylabel("energy above the best found")
        energies.set_yscale("symlog", linthresh=0.1, linscale=0.5)
        energies.set_ylim(-0.02, 50)
        energies.set_yticks([0, 0.1, 1, 10], ["0", "0.1", "1", "10"])
    for axes in (times, energies):
        axes.set(xlabel=sweep.name, xscale="log" if sweep.name == "labels" else "linear")
        axes.set_xticks(sweep.values, map(str, sweep.values))
        axes.minorticks_off()
        axes.grid(alpha=0.25)


def _add_legend(figure: Figure) -> None:
    axes = figure.axes[0]
    for method, colour in _COLOURS.items():
        axes.plot([], [], _STYLES.get(method, "-"), color=colour, label=method)
    for certified, meaning in _PROOFS.items():
        axes.plot([], [], "ko", markerfacecolor="black" if certified else "white", label=meaning)
    axes.plot([], [], ":", color="grey", label="time limit")
    figure.legend(loc="outside lower center", ncols=len(_COLOURS) + len(_PROOFS) + 1, frameon=False, columnspacing=1)


if __name__ == "__main__":
    main()
