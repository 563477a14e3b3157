"""Scores the events of several models on one recording, and gives the scores as a table and as JSON."""

import json
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial

from agent.errors import UserError
from agent.messages import Event
from agent.offline.evaluation.table import print_figures
from agent.offline.playback import OnEvent, play
from agent.pipeline import Pipeline
from agent.sources import Source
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


def score_events(
    source: Source,
    pipelines: Mapping[str, Pipeline],
    labels: Sequence[Interval],
    tolerance: float,
    on_frame: Callable[[], None],
) -> dict[str, EventScore]:
    """Each frame is decoded once. An event lasts from its `start` message to its `end`, as subscribers see it."""
    spans: dict[str, dict[str, Interval]] = {model: {} for model in pipelines}
    sinks = {pipelines[model]: [OnEvent(partial(_note, own))] for model, own in spans.items()}
    seconds = play(source, sinks, on_frame)
    if late := next((label for label in labels if label.start > seconds + tolerance), None):
        raise UserError(
            f"the label from {late.start:g} to {late.end:g} s starts after the recording's {seconds:g} s; "
            "give times in seconds from its first frame, and check --fps"
        )
    return {model: EventScore.of(own.values(), labels, seconds, tolerance) for model, own in spans.items()}


def _note(spans: dict[str, Interval], event: Event) -> None:
    if event.event_type == "start":
        spans[event.id] = Interval(event.t, event.t)
    elif event.event_type == "end" and event.id in spans:
        spans[event.id] = spans[event.id]._replace(end=event.t)


def print_event_table(scores: Mapping[str, EventScore]) -> None:
    print_figures(["Model"], _COLUMNS, {(model,): _figures(score) for model, score in scores.items()})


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
