"""Scores as a table for the terminal."""

from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Column, Table

from agent.offline.evaluation.results import Score, by_category, by_model, summarise

type Columns = Mapping[str, tuple[str, str]]
"""Each figure's heading and format."""
type Rows = Mapping[tuple[str, ...], Mapping[str, float | None]]
"""Each row's figures, by the names that begin it."""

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
    sections: list[Rows] = [{(score.sequence, score.model): summarise([score]) for score in scores}]
    if len(categories := by_category(scores)) > 1:
        sections.append(_means({f"Mean of {category}": within for category, within in categories.items()}))
    totals = _means({"Mean": scores}) if len({score.sequence for score in scores}) > 1 else {}
    print_figures(["Sequence", "Model"], MASK_COLUMNS, *sections, totals=totals)


def print_figures(headings: Sequence[str], columns: Columns, *sections: Rows, totals: Rows | None = None) -> None:
    """`headings` stand over the rows' names. A rule divides the sections, and the totals come last, in bold."""
    numeric = (Column(heading, justify="right") for heading, _ in columns.values())
    table = Table(*headings, *numeric, box=box.HORIZONTALS, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for rows in (*sections, totals or {}):
        table.add_section()
        for names, figures in rows.items():
            table.add_row(*names, *format_figures(figures, columns), style="bold" if rows is totals else None)
    Console(width=_UNLIMITED_WIDTH, markup=False, emoji=False).print(table)


def format_figures(figures: Mapping[str, float | None], columns: Columns) -> list[str]:
    return ["-" if figures[key] is None else format(figures[key], style) for key, (_, style) in columns.items()]


def _means(groups: Mapping[str, Sequence[Score]]) -> Rows:
    return {(name, model): summarise(own) for name, group in groups.items() for model, own in by_model(group).items()}
