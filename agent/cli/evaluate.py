"""`stillwatch evaluate`"""

from pathlib import Path
from typing import Annotated

import typer

from agent.cli.options import MODEL_HELP, DetectionConfig


def evaluate(
    datasets: Annotated[
        list[Path], typer.Argument(metavar="DATASET...", help="A sequence in CDnet's layout, or a folder above some.")
    ],
    model: Annotated[list[str] | None, typer.Option(metavar="NAME", help=f"{MODEL_HELP} Repeat to compare.")] = None,
    config: DetectionConfig = None,
    fps: Annotated[float, typer.Option(metavar="N", help="The rate at which the frames were taken.")] = 25.0,
    scaled: Annotated[
        bool, typer.Option("--scaled", help="Scale large frames to the working size, as run does.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON in place of the table.")] = False,
) -> None:
    """Score models against labelled sequences, and time them."""
    from agent.cli.progress import frame_progress
    from agent.config import load_settings
    from agent.evaluation.datasets import find_sequences
    from agent.evaluation.results import to_json
    from agent.evaluation.runner import score_sequence
    from agent.evaluation.table import print_table

    settings = load_settings(config).detection
    if not scaled:
        settings = settings.model_copy(update={"max_pixels": "native"})
    models = list(dict.fromkeys(model or [settings.model]))
    sequences = find_sequences(datasets)
    scores = []
    with frame_progress("Scoring", sum(len(sequence.frames) for sequence in sequences)) as advance:
        for sequence in sequences:
            scores += score_sequence(sequence, models, settings, fps=fps, on_frame=advance)
    if as_json:
        typer.echo(to_json(scores, fps=fps, max_pixels=settings.max_pixels))
    else:
        print_table(scores)
