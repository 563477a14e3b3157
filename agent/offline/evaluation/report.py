"""Results as one HTML file that needs nothing else."""

import base64
import os
from dataclasses import dataclass
from pathlib import Path

lazy from jinja2 import Environment, PackageLoader, StrictUndefined

from agent.errors import UserError
from agent.offline.evaluation import charts
from agent.offline.evaluation.details import ERROR_COLOURS
from agent.offline.evaluation.results import (
    Results,
    Score,
    by_category,
    by_model,
    by_sequence,
    describe_conditions,
    summarise,
    to_json,
)
from agent.offline.evaluation.table import MASK_COLUMNS, format_figures
from agent.offline.extras import require_extra

FEATURED = 6
"""How many models get a colour, a curve and pictures. More could not be told apart."""

_OPEN_SEQUENCES = 12
_COLUMNS = {key: MASK_COLUMNS[key] for key in ("f_measure", "speed", "fps", *MASK_COLUMNS)}
"""A phone shows only the first few."""


@dataclass(frozen=True, slots=True)
class _Row:
    name: str
    rank: int
    colour: int | None
    figures: dict[str, float | None]
    scores: dict[str, Score]
    categories: dict[str, float | None]


def check_report(path: Path) -> None:
    """Refuse now what would otherwise fail after all the work."""
    require_extra("evaluation", "--report", "jinja2")
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise UserError(f"{path} cannot be the report; give --report a file name that ends in .html")
    if not path.parent.is_dir() or not os.access(path if path.exists() else path.parent, os.W_OK):
        raise UserError(f"cannot write {path}; give --report a file in a folder that exists and that you may write to")


def write_report(path: Path, results: Results) -> None:
    templates = Environment(
        loader=PackageLoader(__package__), autoescape=True, undefined=StrictUndefined, trim_blocks=True
    )
    templates.filters["base64"] = lambda data: base64.b64encode(data).decode()
    rows = _rank(results)
    speed_and_f = [(speed, row.figures["f_measure"] or 0) for row in rows if (speed := row.figures["speed"])]
    page = templates.get_template("report.html").render(
        rows=rows,
        featured=[row for row in rows if row.colour is not None],
        sequences={name: scores[0] for name, scores in by_sequence(results.scores).items()},
        unfolded=_OPEN_SEQUENCES,
        columns=_COLUMNS,
        cells=lambda figures: format_figures(figures, _COLUMNS),
        conditions=describe_conditions(results),
        colours=ERROR_COLOURS,
        charts=charts,
        front=charts.pareto_front(speed_and_f),
        json=to_json(results).encode(),
    )
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as cause:
        raise UserError(f"cannot write {path}: {cause.strerror}") from None


def _rank(results: Results) -> list[_Row]:
    """Best F first. The reference is always among the featured."""
    models = by_model(results.scores)
    figures = {name: summarise(own) for name, own in models.items()}
    ranked = sorted(models, key=lambda name: -(figures[name]["f_measure"] or 0))
    chosen = sorted(ranked, key=lambda name: name != results.reference)[:FEATURED]
    featured = [name for name in ranked if name in chosen]
    return [
        _Row(
            name=name,
            rank=rank,
            colour=featured.index(name) if name in featured else None,
            figures=figures[name],
            scores={score.sequence: score for score in models[name]},
            categories={category: summarise(own)["f_measure"] for category, own in by_category(models[name]).items()},
        )
        for rank, name in enumerate(ranked, 1)
    ]
