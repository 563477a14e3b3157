"""False events against walkers found, over `sensitivity` and beside motion's threshold, as a table and a plot."""

import argparse
import itertools
from collections.abc import Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

from matplotlib.figure import Figure

from agent.config import DetectionSettings
from agent.pipeline import Pipeline
from agent.sources import Frame
from algorithms.synthetic.disturbances import DISTURBANCES
from benchmarks.alarm_clips import UNDISTURBED, Case, Stretch
from benchmarks.false_alarms import record
from benchmarks.motion_peer import motion_events
from benchmarks.tables import print_table

_RATES, _STRENGTHS, _WALKERS = (2, 5, 10, 25), (0.25, 0.5, 0.75, 1.0), (0.003, 0.02, 0.008)


def ours(case: Case, sensitivities: Sequence[float]) -> list[int]:
    """For each sensitivity, the number of events; or with a walker, whether a track ever lay on them."""
    pipelines = [Pipeline(DetectionSettings(sensitivity=value)) for value in sensitivities]
    counts = [0] * len(pipelines)
    for index, (t, image, truth) in enumerate(case.shots()):
        for which, pipeline in enumerate(pipelines):
            if case.walker and counts[which]:
                continue
            seen = pipeline.process(Frame(image, t, index, (image.shape[1], image.shape[0])))
            if case.walker:
                boxes = [truth[y0:y1, x0:x1] for x0, y0, x1, y1 in (track.corners for track in seen.tracks)]
                counts[which] = any((box > 0).mean() > 0.15 for box in boxes)
            else:
                counts[which] += sum(each.event_type == "start" for each in seen.transitions)
        if case.walker and all(counts):
            break
    return counts


def motions(case: Case, thresholds: Sequence[int], workers: Executor) -> list[int]:
    """The same for each threshold. motion gives no boxes, so any event after the walker's entry counts for them."""
    with TemporaryDirectory() as folder, ThreadPoolExecutor(len(thresholds)) as players:
        video, seen = workers.submit(record, case, Path(folder) / "clip.y4m").result()
        runs = [players.submit(motion_events, video, DetectionSettings().off_delay, value) for value in thresholds]
    starts = [run.result()[0] for run in runs]
    return [any(t >= (seen.first_pixel or 0) for t in each) if case.walker else len(each) for each in starts]


def cases(stretches: Sequence[str], seed: int) -> list[Case]:
    """Each footage, rate and disturbance, alone and with a walker. Strengths, sizes and seeds go round."""
    kinds = itertools.product([None, *map(Stretch.parse, stretches)], _RATES, (UNDISTURBED, *DISTURBANCES))
    return [
        Case(*kind, _STRENGTHS[index % len(_STRENGTHS)], seed + index, walker)
        for index, kind in enumerate(kinds)
        for walker in (0, _WALKERS[index % len(_WALKERS)])
    ]


def _totals(clips: Sequence[Case], results: Sequence[list[int]], column: int) -> tuple[int, int, int]:
    """False events, walkers found, and the number of clips of each kind."""
    false, found = (
        sum(counts[column] for case, counts in zip(clips, results, strict=True) if bool(case.walker) == has_walker)
        for has_walker in (False, True)
    )
    return false, found, len(clips) // 2


def _error(case: Case) -> str:
    return f"Missed a walker of {case.walker:.1%}" if case.walker else "False event"


def _plot(curves: dict[str, dict[float, tuple[int, int, int]]], path: Path) -> None:
    figure = Figure(figsize=(7, 4), layout="constrained")
    axes = figure.add_subplot(xlabel="False events in 100 clips", ylabel="Walkers found in 100", xscale="symlog")
    for name, curve in curves.items():
        points = [(100 * false / count, 100 * found / count) for false, found, count in curve.values()]
        axes.plot(*zip(*points, strict=True), "o-", label=name, clip_on=False)
        for setting, point in zip(curve, points, strict=True):
            axes.annotate(f"{setting:g}", point, (3, -12), textcoords="offset points")
    axes.set(xlim=(0, None), ylim=(0, 102))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.legend(loc="lower left")
    axes.grid()
    figure.savefig(path, dpi=100)


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.sensitivity", description=__doc__)
    parser.add_argument("stretches", nargs="*", metavar="FOLDER:FIRST-LAST", help="empty footage at 25 fps")
    parser.add_argument("--seed", type=int, default=0, help="the first of as many as there are kinds of clip")
    parser.add_argument("--sensitivities", nargs="+", type=float, default=[0.1, 0.3, 0.5, 0.7, 0.9])
    parser.add_argument("--thresholds", nargs="*", type=int, default=[], help="motion's, whose default is 1500")
    parser.add_argument("--motion-every", type=int, default=1, help="motion plays in real time: give it fewer clips")
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    clips = cases(options.stretches, options.seed)
    fewer = [case for index, case in enumerate(clips) if index // 2 % options.motion_every == 0]
    with ProcessPoolExecutor() as workers, ThreadPoolExecutor(48 // max(len(options.thresholds), 1)) as players:
        own = list(workers.map(ours, clips, itertools.repeat(options.sensitivities)))
        peer = list(
            players.map(lambda case: motions(case, options.thresholds, workers), fewer * bool(options.thresholds))
        )
    curves = {
        "stillwatch, by sensitivity": {v: _totals(clips, own, n) for n, v in enumerate(options.sensitivities)},
        "motion, by threshold": {v: _totals(fewer, peer, n) for n, v in enumerate(options.thresholds)},
    }
    rows = [
        [name, f"{setting:g}", f"{false} in {count}", f"{found} of {count}"]
        for name, curve in curves.items()
        for setting, (false, found, count) in curve.items()
    ]
    print_table("By setting", ["Program", "Setting", "False events", "Walkers found"], rows)
    if DetectionSettings().sensitivity in options.sensitivities:
        column = options.sensitivities.index(DetectionSettings().sensitivity)
        rows = [
            [*map(str, (case.footage, case.fps, case.disturbance, case.strength, case.seed)), _error(case)]
            for case, counts in zip(clips, own, strict=True)
            if bool(counts[column]) != bool(case.walker)
        ]
        print_table("Errors at the default", ["Footage", "fps", "Disturbance", "Strength", "Seed", "Error"], rows)
    if options.plot:
        _plot({name: curve for name, curve in curves.items() if curve}, options.plot)


if __name__ == "__main__":
    main()
