"""`stillwatch evaluate`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import MODEL_HELP, DetectionConfig
from agent.errors import UserError

if TYPE_CHECKING:
    from agent.config import DetectionSettings


def evaluate(
    datasets: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET...",
            help="A sequence in CDnet's layout, or a folder above some. With --labels, one recording.",
        ),
    ],
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help=f"{MODEL_HELP} Repeat to compare.")] = None,
    config: DetectionConfig = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score events against this CSV of start and end times.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="S", help="With --labels, the seconds by which an event may miss a label.")
    ] = 1.0,
    fps: Annotated[
        float | None, typer.Option(metavar="N", help="The frame rate. Left out, a video's own, or 25 for images.")
    ] = None,
    scaled: Annotated[
        bool, typer.Option("--scaled", help="Scale large frames to the working size, as run does.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Score models against labelled masks, or their events against labelled intervals."""
    from agent.config import load_settings

    settings = load_settings(config).detection
    models = list(dict.fromkeys(model or [settings.model]))
    if labels is None:
        _score_masks(datasets, models, settings, 25.0 if fps is None else fps, scaled=scaled, as_json=as_json)
    elif len(datasets) > 1:
        raise UserError(f"--labels describes one recording, not {len(datasets)}; evaluate each by itself")
    elif not 0 <= tolerance < math.inf:
        raise UserError(f"--tolerance must be 0 or more seconds, not {tolerance:g}")
    else:
        _score_events(datasets[0], labels, models, settings, fps, tolerance, as_json=as_json)


def _score_events(
    recording: Path,
    labels: Path,
    models: list[str],
    settings: "DetectionSettings",
    fps: float | None,
    tolerance: float,
    *,
    as_json: bool,
) -> None:
    from agent.cli.progress import frame_progress
    from agent.evaluation.event_results import events_to_json, print_event_table
    from agent.evaluation.event_runner import score_events
    from agent.evaluation.intervals import read_intervals
    from agent.pipeline import Pipeline
    from agent.sources import open_source

    intervals = read_intervals(labels)
    pipelines = {model: Pipeline(settings.model_copy(update={"model": model})) for model in models}
    with (
        open_source(str(recording), fps=fps, working_size=pipelines[models[0]].working_size) as source,
        frame_progress("Scoring", source.length) as advance,
    ):
        scores = score_events(source, pipelines, intervals, tolerance, advance)
    if as_json:
        typer.echo(events_to_json(scores, tolerance=tolerance))
    else:
        print_event_table(scores)


def _score_masks(
    datasets: list[Path], models: list[str], settings: "DetectionSettings", fps: float, *, scaled: bool, as_json: bool
) -> None:
    from agent.cli.progress import frame_progress
    from agent.evaluation.datasets import find_sequences
    from agent.evaluation.results import to_json
    from agent.evaluation.runner import score_sequence
    from agent.evaluation.table import print_table

    if not scaled:
        settings = settings.model_copy(update={"max_pixels": "native"})
    if file := next((path for path in datasets if path.is_file()), None):
        raise UserError(f"{file} is not a folder of labelled masks; to score a recording's events, add --labels FILE")
    sequences = find_sequences(datasets)
    scores = []
    with frame_progress("Scoring", sum(len(sequence.frames) for sequence in sequences)) as advance:
        for sequence in sequences:
            scores += score_sequence(sequence, models, settings, fps=fps, on_frame=advance)
    if as_json:
        typer.echo(to_json(scores, fps=fps, max_pixels=settings.max_pixels))
    else:
        print_table(scores)
