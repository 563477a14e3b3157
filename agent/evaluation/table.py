"""Scores as a table for the terminal."""

from collections.abc import Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from agent.evaluation.results import Score, by_model, summarise

_COLUMNS = {
    "recall": ("Recall", ".4f"),
    "specificity": ("Spec.", ".4f"),
    "fpr": ("FPR", ".4f"),
    "fnr": ("FNR", ".4f"),
    "pwc": ("PWC", ".2f"),
    "precision": ("Prec.", ".4f"),
    "f_measure": ("F", ".4f"),
    "fps": ("fps", ".0f"),
}
_UNLIMITED_WIDTH = 10_000
"""Rich would cut digits off to fit a narrow terminal."""


def print_table(scores: Sequence[Score]) -> None:
    """One row for each sequence and model, then each model's mean."""
    figures = (Column(heading, justify="right") for heading, _ in _COLUMNS.values())
    table = Table(
        "Sequence", "Model", *figures, box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0)
    )
    for score in scores:
        table.add_row(score.sequence, score.model, *_cells([score]))
    if len({score.sequence for score in scores}) > 1:
        table.add_section()
        for model, own in by_model(scores).items():
            table.add_row("Mean", model, *_cells(own), style="bold")
    Console(width=_UNLIMITED_WIDTH, markup=False, emoji=False).print(table)


def _cells(scores: Sequence[Score]) -> list[str]:
    summary = summarise(scores)
    return ["-" if summary[key] is None else format(summary[key], style) for key, (_, style) in _COLUMNS.items()]
