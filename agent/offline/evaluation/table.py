"""Scores as a table for the terminal."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from agent.offline.evaluation.results import Score, by_category, by_model, summarise

MASK_COLUMNS = {
    "recall": ("Recall", ".4f"),
    "specificity": ("Spec.", ".4f"),
    "fpr": ("FPR", ".4f"),
    "fnr": ("FNR", ".4f"),
    "pwc": ("PWC", ".2f"),
    "precision": ("Prec.", ".4f"),
    "f_measure": ("F", ".4f"),
    "fps": ("fps", ".0f"),
    "speed": ("Speed", ".2f"),
}
_UNLIMITED_WIDTH = 10_000
"""Rich would cut digits off to fit a narrow terminal."""


def print_table(scores: Sequence[Score]) -> None:
    """One row for each sequence and model, then each model's mean in each category and over all."""
    table = figures_table(["Sequence", "Model"], MASK_COLUMNS)
    for score in scores:
        table.add_row(score.sequence, score.model, *_cells([score]))
    if len(categories := by_category(scores)) > 1:
        table.add_section()
        for category, within in categories.items():
            for model, own in by_model(within).items():
                table.add_row(f"Mean of {category}", model, *_cells(own))
    if len({score.sequence for score in scores}) > 1:
        table.add_section()
        for model, own in by_model(scores).items():
            table.add_row("Mean", model, *_cells(own), style="bold")
    show(table)


def figures_table(names: Sequence[str], columns: Mapping[str, tuple[str, str]]) -> Table:
    """`columns` gives each figure's heading and format."""
    figures = (Column(heading, justify="right") for heading, _ in columns.values())
    return Table(*names, *figures, box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))


def format_figures(figures: Mapping[str, float | None], columns: Mapping[str, tuple[str, str]]) -> list[str]:
    return ["-" if figures[key] is None else format(figures[key], style) for key, (_, style) in columns.items()]


def show(table: Table) -> None:
    Console(width=_UNLIMITED_WIDTH, markup=False, emoji=False).print(table)


def _cells(scores: Sequence[Score]) -> list[str]:
    return format_figures(summarise(scores), MASK_COLUMNS)
