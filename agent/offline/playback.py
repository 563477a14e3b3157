"""Drives pipelines over a recording, dropping no frame."""

from collections.abc import Callable, Mapping, Sequence

from agent.errors import UserError
from agent.messages import Event
from agent.pipeline import Observation, Pipeline, Sink
from agent.sources import Source


def play(source: Source, sinks: Mapping[Pipeline, Sequence[Sink]], on_frame: Callable[[], None]) -> float:
    """Gives the seconds played. Each frame is decoded once, for all. Every event gets its end, also after an error."""
    reason, seconds = "shutdown", 0.0
    try:
        for frame in source:
            for pipeline, own in sinks.items():
                observation = pipeline.process(frame)
                for sink in own:
                    sink.write(observation)
            seconds = frame.t + 1 / source.fps
            on_frame()
        reason = "end_of_source"
    except UserError:
        reason = "error"
        raise
    finally:
        for pipeline, own in sinks.items():
            events = pipeline.finish(reason)
            for sink in own:
                sink.interrupt(events)
    return seconds


class OnEvent(Sink):
    """Calls a function with each event message, as it happens."""

    def __init__(self, call: Callable[[Event], None]) -> None:
        self._call = call

    def write(self, observation: Observation) -> None:
        self.interrupt(observation.events)

    def interrupt(self, events: Sequence[Event]) -> None:
        for event in events:
            self._call(event)
