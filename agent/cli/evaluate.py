"""`stillwatch evaluate`"""

import math
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from agent.cli.options import MODEL_HELP
from agent.errors import UserError

if TYPE_CHECKING:
    from agent.config import DetectionSettings


def evaluate(
    datasets: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET",
            help="A labelled sequence, or a folder above some. With --truth or --labels, one recording.",
        ),
    ],
    model: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help=f"{MODEL_HELP} Or a batch method (scm-rpca, pcp...). Repeat to compare."),
    ] = None,
    sweep: Annotated[
        list[str] | None, typer.Option(metavar="KEY=A,B", help="Try these values of a parameter. Repeat for a grid.")
    ] = None,
    masks: Annotated[
        list[Path] | None, typer.Option(metavar="DIR", help="Score these precomputed masks. Repeat to compare.")
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE", help="A settings file, whose [detection] table is used.")
    ] = None,
    truth: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The labelled masks of one video or folder of frames.")
    ] = None,
    first_number: Annotated[
        int | None, typer.Option(metavar="N", min=0, help="The number that the labels give a video's first frame.")
    ] = None,
    labels: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score events against this CSV of start and end times.")
    ] = None,
    tolerance: Annotated[
        float, typer.Option(metavar="S", help="With --labels, the seconds by which an event may miss a label.")
    ] = 1.0,
    fps: Annotated[
        list[str] | None,
        typer.Option(
            metavar="[NAME=]N",
            help="The frame rate, or that of one sequence or category. Left out, a video's own, or 25 for images.",
        ),
    ] = None,
    bands: Annotated[str | None, typer.Option(metavar="LIST", help="Use only these bands, such as 0-2,6.")] = None,
    scaled: Annotated[
        bool, typer.Option("--scaled", help="Scale large frames to the working size, as run does.")
    ] = False,
    jobs: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="How many local processes to use. Left out, one a core.")
    ] = None,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Work on this Dask cluster, such as tcp://HOST:8786.")
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Also write one self-contained HTML page.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Score models against labelled masks or intervals."""
    from agent.cli.progress import frame_progress
    from agent.config import load_settings
    from agent.offline.evaluation.choices import parse_bands, parse_rates, with_rates
    from agent.offline.evaluation.datasets import find_sequences
    from agent.offline.evaluation.jobs import choose_reference, frames_in, merge_scores, plan_jobs
    from agent.offline.evaluation.report import check_report, write_report
    from agent.offline.evaluation.results import Results, to_json
    from agent.offline.evaluation.sweep import expand_sweep
    from agent.offline.evaluation.table import print_table
    from agent.offline.evaluation.workers import run_jobs

    settings = load_settings(config).detection
    models = expand_sweep(model or ([] if masks and not sweep else [settings.model]), sweep or [], settings)
    rates = parse_rates(fps or [])
    if len(datasets) > 1 and (labels or truth):
        option = "--labels" if labels else "--truth"
        raise UserError(f"{option} describes one recording, not {len(datasets)}; evaluate each by itself")
    if jobs and scheduler:
        raise UserError("--jobs counts local processes, and --scheduler uses none; leave one of them out")
    if labels is not None:
        for_masks = {
            "--masks": masks,
            "--truth": truth,
            "--first-number": first_number,
            "--fps NAME=N": max(rates, default="") or None,
            "--bands": bands,
            "--jobs": jobs,
            "--scheduler": scheduler,
            "--report": report,
        }
        if given := [option for option, value in for_masks.items() if value is not None]:
            raise UserError(f"{given[0]} is for scoring masks, and --labels scores events; leave one of them out")
        if not 0 <= tolerance < math.inf:
            raise UserError(f"--tolerance must be 0 or more seconds, not {tolerance:g}")
        _score_events(datasets[0], labels, models, settings, rates.get(""), tolerance, as_json=as_json)
        return

    sequences = with_rates(find_sequences(datasets, truth=truth, first_number=first_number), rates)
    masks = list(dict.fromkeys(masks or []))
    settings = settings if scaled else settings.model_copy(update={"max_pixels": "native"})
    chosen_bands = None if bands is None else parse_bands(bands)
    if report is not None:
        check_report(report)
    planned = plan_jobs(sequences, models, masks, settings, bands=chosen_bands, detailed=report is not None)
    with frame_progress("Scoring", sum(map(frames_in, planned))) as advance:
        scores = run_jobs(planned, processes=jobs, scheduler=scheduler, on_frames=advance)
    scores = merge_scores(scores, sequences, [*models, *map(str, masks)])
    results = Results(scores, settings, chosen_bands, choose_reference(models))
    try:
        if report is not None:
            write_report(report, results)
    finally:  # Neither a full disk nor a closed pipe may cost both outputs.
        if as_json:
            typer.echo(to_json(results))
        else:
            print_table(scores)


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
    from agent.offline.batch.methods import is_batch_method
    from agent.offline.evaluation.events import events_to_json, print_event_table, score_events
    from agent.offline.evaluation.intervals import read_intervals
    from agent.pipeline import Pipeline
    from agent.sources import open_source

    if batch := next(filter(is_batch_method, models), None):
        raise UserError(f"{batch} is a batch method, which gives masks but no events; score it without --labels")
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
