"""Scores of events, as a table and as JSON."""

import json
from collections.abc import Iterable, Mapping

from agent.offline.evaluation.table import figures_table, format_figures, show
from algorithms.metrics import EventScore, Interval

_COLUMNS = {
    "labels": ("Labels", "d"),
    "events": ("Events", "d"),
    "recall": ("Recall", ".3f"),
    "false_events": ("False", "d"),
    "false_per_hour": ("False/h", ".1f"),
    "median_delay": ("Delay s", ".2f"),
    "max_delay": ("Worst s", ".2f"),
    "share_on": ("On", ".0%"),
}


def print_event_table(scores: Mapping[str, EventScore]) -> None:
    table = figures_table(["Model"], _COLUMNS)
    for model, score in scores.items():
        table.add_row(model, *format_figures(_figures(score), _COLUMNS))
    show(table)


def events_to_json(scores: Mapping[str, EventScore], *, tolerance: float) -> str:
    """The figures, and the intervals that went wrong, so that they can be looked up in the recording."""
    models = [
        {"model": model, **_figures(score), "missed": _rounded(score.missed), "false": _rounded(score.false_events)}
        for model, score in scores.items()
    ]
    seconds = round(next(iter(scores.values())).seconds, 3)
    return json.dumps({"schema": 1, "seconds": seconds, "tolerance": tolerance, "models": models}, indent=2)


def _figures(score: EventScore) -> dict[str, float | None]:
    values = {key: getattr(score, key) for key in _COLUMNS}
    return {key: len(value) if isinstance(value, tuple) else value for key, value in values.items()}


def _rounded(intervals: Iterable[Interval]) -> list[list[float]]:
    return [[round(t, 3) for t in interval] for interval in intervals]
