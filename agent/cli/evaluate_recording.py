"""`stillwatch evaluate` on one recording, with `--labels` or `--tracks`."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import typer

from agent.cli.progress import frame_progress
from agent.config import DetectionSettings
from agent.errors import UserError
from agent.offline.batch.methods import is_batch_method
from agent.offline.evaluation.events import events_to_json, print_event_table, score_events
from agent.offline.evaluation.intervals import read_intervals
from agent.offline.evaluation.mot_files import read_frame_rate, read_track_labels
from agent.offline.extras import require_extra
from agent.pipeline import Pipeline
from agent.sources import Source, open_source
lazy from agent.offline.evaluation.tracks import print_track_table, score_tracks, tracks_to_json


def evaluate_events(
    recording: Path,
    labels: Path,
    models: list[str],
    settings: DetectionSettings,
    fps: float | None,
    tolerance: float,
    *,
    as_json: bool,
) -> None:
    pipelines = _pipelines(models, settings, "events", "--labels")
    intervals = read_intervals(labels)
    with _playing(recording, fps, pipelines[models[0]]) as (source, advance):
        scores = score_events(source, pipelines, intervals, tolerance, advance)
    if as_json:
        typer.echo(events_to_json(scores, tolerance=tolerance))
    else:
        print_event_table(scores)


def evaluate_tracks(
    recording: Path, truth: Path, models: list[str], settings: DetectionSettings, fps: float | None, *, as_json: bool
) -> None:
    require_extra("evaluation", "--tracks", "motmetrics")
    pipelines = _pipelines(models, settings, "tracks", "--tracks")
    labels = read_track_labels(truth)
    with _playing(recording, fps or read_frame_rate(recording), pipelines[models[0]]) as (source, advance):
        scores = score_tracks(source, pipelines, labels, advance)
    if as_json:
        typer.echo(tracks_to_json(scores, fps=source.fps))
    else:
        print_track_table(scores)


def _pipelines(models: list[str], settings: DetectionSettings, scored: str, option: str) -> dict[str, Pipeline]:
    if batch := next(filter(is_batch_method, models), None):
        raise UserError(f"{batch} is a batch method, which gives masks but no {scored}; score it without {option}")
    return {model: Pipeline(settings.model_copy(update={"model": model})) for model in models}


@contextmanager
def _playing(recording: Path, fps: float | None, pipeline: Pipeline) -> Iterator[tuple[Source, Callable[[], None]]]:
    with (
        open_source(str(recording), fps=fps, working_size=pipeline.working_size) as source,
        frame_progress("Scoring", source.length) as advance,
    ):
        yield source, advance
