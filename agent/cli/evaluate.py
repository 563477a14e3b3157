"""`stillwatch evaluate`"""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import MODEL_HELP
from agent.errors import UserError
lazy from agent.cli.evaluate_recording import evaluate_events, evaluate_tracks
lazy from agent.cli.progress import frame_progress
lazy from agent.config import load_settings
lazy from agent.offline.evaluation.choices import parse_bands, parse_rates, with_rates
lazy from agent.offline.evaluation.datasets import find_sequences
lazy from agent.offline.evaluation.jobs import choose_reference, frames_in, merge_scores, plan_jobs
lazy from agent.offline.evaluation.report import check_report, write_report
lazy from agent.offline.evaluation.results import Results, to_json
lazy from agent.offline.evaluation.sweep import expand_sweep
lazy from agent.offline.evaluation.table import print_table
lazy from agent.offline.evaluation.workers import run_jobs


def evaluate(
    datasets: Annotated[
        list[Path],
        typer.Argument(
            metavar="DATASET",
            help="A labelled sequence, or a folder above some. With --truth, --labels or --tracks, one recording.",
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
        float | None,
        typer.Option(metavar="S", help="With --labels, the seconds by which an event may miss a label. Left out, 1."),
    ] = None,
    tracks: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Score tracks against this MOTChallenge gt.txt.")
    ] = None,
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
    """Score models against labelled masks, intervals or tracks."""
    settings = load_settings(config).detection
    models = expand_sweep(model or ([] if masks and not sweep else [settings.model]), sweep or [], settings)
    rates = parse_rates(fps or [])
    option = "--tracks" if tracks else "--labels" if labels else "--truth" if truth else None
    if len(datasets) > 1 and option:
        raise UserError(f"{option} describes one recording, not {len(datasets)}; evaluate each by itself")
    if jobs and scheduler:
        raise UserError("--jobs counts local processes, and --scheduler uses none; leave one of them out")
    if labels or tracks:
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
        _refuse(for_masks, "masks", "--tracks scores tracks" if tracks else "--labels scores events")
    if tracks is not None:
        _refuse({"--labels": labels, "--tolerance": tolerance}, "events", "--tracks scores tracks")
        evaluate_tracks(datasets[0], tracks, models, settings, rates.get(""), as_json=as_json)
        return
    if labels is not None:
        tolerance = 1.0 if tolerance is None else tolerance
        if not 0 <= tolerance < math.inf:
            raise UserError(f"--tolerance must be 0 or more seconds, not {tolerance:g}")
        evaluate_events(datasets[0], labels, models, settings, rates.get(""), tolerance, as_json=as_json)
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


def _refuse(options: Mapping[str, object], purpose: str, instead: str) -> None:
    if given := [option for option, value in options.items() if value is not None]:
        raise UserError(f"{given[0]} is for scoring {purpose}, and {instead}; leave one of them out")
