"""Runs models side by side over one recording, and scores their events."""

from collections.abc import Callable, Iterable, Mapping, Sequence

from agent.errors import UserError
from agent.messages import Event
from agent.pipeline import Pipeline
from agent.sources import Source
from algorithms.metrics import EventScore, Interval


def score_events(
    source: Source,
    pipelines: Mapping[str, Pipeline],
    labels: Sequence[Interval],
    tolerance: float,
    on_frame: Callable[[], None] = lambda: None,
) -> dict[str, EventScore]:
    """Each frame is decoded once. An event lasts from its `start` message to its `end`, as subscribers see it."""
    spans: dict[str, dict[str, Interval]] = {model: {} for model in pipelines}
    seconds = 0.0
    for frame in source:
        for model, pipeline in pipelines.items():
            _note(pipeline.process(frame).events, spans[model])
        seconds = frame.t + 1 / source.fps
        on_frame()
    if late := next((label for label in labels if label.start > seconds + tolerance), None):
        raise UserError(
            f"the label from {late.start:g} to {late.end:g} s starts after the recording's {seconds:g} s; "
            "give times in seconds from its first frame, and check --fps"
        )
    for model, pipeline in pipelines.items():
        _note(pipeline.finish("end_of_source"), spans[model])
    return {model: EventScore.of(own.values(), labels, seconds, tolerance) for model, own in spans.items()}


def _note(events: Iterable[Event], spans: dict[str, Interval]) -> None:
    for event in events:
        if event.event_type == "start":
            spans[event.id] = Interval(event.t, event.t)
        elif event.event_type == "end" and event.id in spans:
            spans[event.id] = spans[event.id]._replace(end=event.t)
