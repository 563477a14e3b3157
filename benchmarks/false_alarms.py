"""False events from light and weather, and the walker in the same clips: `python -m benchmarks.false_alarms`."""

import argparse
import itertools
import math
import shutil
from collections.abc import Callable, Hashable, Iterable, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from agent.config import DetectionSettings
from agent.errors import UserError
from agent.pipeline import Pipeline
from agent.sources import Frame, open_source
from algorithms.synthetic.disturbances import DISTURBANCES
from benchmarks.alarm_clips import UNDISTURBED, WITH_THE_LAMP, Case, Sighting, Stretch
from benchmarks.motion_peer import Video, motion_events, write_video
from benchmarks.tables import print_table

_NAMES = (UNDISTURBED, *DISTURBANCES, WITH_THE_LAMP)
_IN_TIME = 1.0 + 1e-6


@dataclass(frozen=True)
class Outcome:
    case: Case
    starts: list[float]
    seen: Sighting
    pace: float = 1.0

    def delay(self, since: float | None) -> float:
        """From `since` to the first event that starts with the walker in view or later. Infinite if there is none."""
        if since is None or self.seen.first_pixel is None:
            return math.inf
        return min((start for start in self.starts if start >= self.seen.first_pixel), default=math.inf) - since

    @property
    def right(self) -> bool:
        if not self.case.walker:
            return not self.starts
        return len(self.starts) == 1 and self.delay(self.seen.whole) <= _IN_TIME


def run_ours(case: Case, settings: DetectionSettings) -> Outcome:
    pipeline, seen, starts = Pipeline(settings), Sighting(), []
    for index, (t, image) in enumerate(seen.watch(case.shots())):
        events = pipeline.process(Frame(image, t, index, (image.shape[1], image.shape[0]))).events
        starts += [event.t for event in events if event.event_type == "start"]
    return Outcome(case, starts, seen)


def record(case: Case, path: Path) -> tuple[Video, Sighting]:
    seen = Sighting()
    return write_video(seen.watch(case.shots()), path, case.fps), seen


def run_motion(case: Case, settings: DetectionSettings, workers: Executor) -> Outcome:
    with TemporaryDirectory() as folder:
        video, seen = workers.submit(record, case, Path(folder) / "clip.y4m").result()
        starts, pace = motion_events(video, settings.off_delay)
    return Outcome(case, starts, seen, pace)


def recording_by_us(path: Path, settings: DetectionSettings) -> list[str]:
    pipeline, starts = Pipeline(settings), []
    tracks = set[int]()
    with open_source(str(path), working_size=pipeline.working_size) as source:
        for frame in source:
            observation = pipeline.process(frame)
            starts += [event.t for event in observation.events if event.event_type == "start"]
            tracks |= {track.id for track in observation.tracks}
    return [path.name, _times(starts), str(len(tracks))]


def recording_by_motion(path: Path, settings: DetectionSettings) -> list[str]:
    with open_source(str(path)) as source:
        t, size = max((frame.t, frame.size) for frame in source)
        video = Video(path, size, source.fps, t + 1 / source.fps)
    return [path.name, _times(motion_events(video, settings.off_delay)[0]), "-"]


def _times(starts: Sequence[float]) -> str:
    return f"{len(starts)}: " + ", ".join(f"{start:.1f}" for start in starts)


def _grouped(outcomes: Iterable[Outcome], key: Callable[[Case], Hashable]) -> dict[Hashable, list[Outcome]]:
    groups: dict[Hashable, list[Outcome]] = {}
    for outcome in outcomes:
        groups.setdefault(key(outcome.case), []).append(outcome)
    return groups


def _tally(outcomes: Sequence[Outcome], walker: float) -> str:
    own = [outcome for outcome in outcomes if outcome.case.walker == walker]
    count = sum(outcome.right if walker else len(outcome.starts) for outcome in own)
    return f"{count} in {len(own)}" if own else "-"


def _delays(delays: Iterable[float]) -> str:
    finite = [delay for delay in delays if math.isfinite(delay)]
    return f"{median(finite):.2f} / {max(finite):.2f}" if finite else "-"


def report(outcomes: Sequence[Outcome], *, failures: bool) -> None:
    walkers = sorted({outcome.case.walker for outcome in outcomes})
    columns = [f"Walker of {100 * walker:g}%: right" if walker else "Alone: false events" for walker in walkers]
    for aspect in ("disturbance", "footage", "fps", "strength"):
        groups = _grouped(outcomes, lambda case, aspect=aspect: getattr(case, aspect))
        if len(groups) > 1 or aspect == "disturbance":
            rows = [
                [str(name), *(_tally(own, w) for w in walkers)] for name, own in (groups | {"All": outcomes}).items()
            ]
            print_table(f"By {aspect}, in so many clips", [aspect.capitalize(), *columns], rows)
    rows = [
        [
            f"{100 * walker:g}%",
            str(len(own)),
            str(sum(math.isinf(outcome.delay(0)) for outcome in own)),
            str(sum(len(outcome.starts) > 1 for outcome in own)),
            _delays(outcome.delay(outcome.seen.whole) for outcome in own),
            _delays(outcome.delay(outcome.seen.first_pixel) for outcome in own),
        ]
        for walker, own in _grouped(outcomes, lambda case: case.walker).items()
        if walker
    ]
    header = ["Walker", "Clips", "No start", "Several events", "From wholly in view", "From the first pixel"]
    if rows:
        print_table("Delay in seconds, median / worst", header, rows)
    if failures:
        rows = [
            [
                *map(
                    str, (o.case.footage, o.case.fps, o.case.disturbance, o.case.strength, o.case.seed, o.case.walker)
                ),
                "-" if o.seen.whole is None else f"{o.seen.whole:.1f}",
                _times(o.starts),
            ]
            for o in outcomes
            if not o.right
        ]
        header = ["Footage", "fps", "Disturbance", "Strength", "Seed", "Walker", "Wholly in view", "Starts"]
        print_table("Clips that went wrong", header, rows)


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser("python -m benchmarks.false_alarms", description=__doc__)
    add = parser.add_argument
    add("stretches", nargs="*", metavar="FOLDER:FIRST-LAST", help="empty footage at 25 fps, beside a generated scene")
    add("--recordings", nargs="+", type=Path, default=[], metavar="VIDEO", help="list the events and tracks of these")
    add("--disturbances", nargs="*", choices=_NAMES, default=_NAMES, metavar="NAME", help="default: all")
    add("--fps", nargs="+", type=int, default=[5, 10, 25])
    add("--seeds", nargs="+", type=int, default=[0])
    add("--strengths", nargs="+", type=float, default=[0.5])
    add("--walkers", nargs="+", type=float, default=[0, 0.003, 0.02], help="shares of the picture; 0 is nobody")
    add("--model", default=DetectionSettings().model)
    add("--motion", action="store_true", help="measure the motion program in place of stillwatch")
    add("--instances", type=int, default=24, help="copies of motion that play at once")
    add("--processes", type=int, choices=(1, 2), default=2)
    add("--failures", action="store_true", help="list each clip that went wrong")
    return parser


def _cases(options: argparse.Namespace) -> list[Case]:
    footage = [None, *map(Stretch.parse, options.stretches)]
    axes = footage, options.fps, options.disturbances, options.strengths, options.seeds, options.walkers
    cases = itertools.starmap(Case, itertools.product(*axes))
    return [case for case in cases if case.walker or case.disturbance != WITH_THE_LAMP]


def _measure(options: argparse.Namespace) -> None:
    settings, cases = DetectionSettings(model=options.model), _cases(options)
    with (
        ProcessPoolExecutor(options.processes, get_context("spawn")) as workers,
        ThreadPoolExecutor(options.instances) as players,
    ):
        if options.motion:
            recordings = players.map(recording_by_motion, options.recordings, itertools.repeat(settings))
            outcomes = list(players.map(lambda case: run_motion(case, settings, workers), cases))
        else:
            recordings = workers.map(recording_by_us, options.recordings, itertools.repeat(settings))
            outcomes = list(workers.map(run_ours, cases, itertools.repeat(settings)))
        if outcomes:
            report(outcomes, failures=options.failures)
        if options.recordings:
            print_table("Recordings, in seconds", ["Recording", "Events start", "Tracks"], list(recordings))
    if options.motion and (paces := [outcome.pace for outcome in outcomes]):
        print(f"\nmotion took {min(paces):.2f} to {max(paces):.2f} times a clip's length to play it")


def main() -> None:
    parser = _parser()
    options = parser.parse_args()
    if options.motion and not shutil.which("motion"):
        parser.exit(2, "motion is not installed; on Debian, run apt install motion\n")
    if min(*options.fps, options.instances) < 1:
        parser.exit(2, "--fps and --instances must be at least 1\n")
    try:
        _measure(options)
    except (UserError, ValueError, OSError) as mistake:
        parser.exit(2, f"{mistake}\n")


if __name__ == "__main__":
    main()
