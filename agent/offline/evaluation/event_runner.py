"""Runs models side by side over one recording, and scores their events."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

from agent.errors import UserError
from agent.messages import Event
from agent.offline.playback import OnEvent, Progress, play
from agent.pipeline import Pipeline, Sink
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
    sinks: dict[Pipeline, list[Sink]] = {pipelines[model]: [OnEvent(partial(_note, spans[model]))] for model in spans}
    progress = Progress(on_frame)
    next(iter(sinks.values())).append(progress)
    play(source, sinks)
    seconds = 0.0 if progress.t is None else progress.t + 1 / source.fps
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
