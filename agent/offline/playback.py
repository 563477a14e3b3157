"""Drives pipelines over a recording, dropping no frame."""

from collections.abc import Callable, Mapping, Sequence

from agent.errors import UserError
from agent.messages import Event
from agent.pipeline import Observation, Pipeline, Sink
from agent.sources import Source


def play(source: Source, sinks: Mapping[Pipeline, Sequence[Sink]]) -> None:
    """Each frame is decoded once, for all. Every event gets its end, also where the recording breaks off."""
    reason = "shutdown"
    try:
        for frame in source:
            for pipeline, own in sinks.items():
                observation = pipeline.process(frame)
                for sink in own:
                    sink.write(observation)
        reason = "end_of_source"
    except UserError:
        reason = "error"
        raise
    finally:
        for pipeline, own in sinks.items():
            events = pipeline.finish(reason)
            for sink in own:
                sink.interrupt(events)


class OnEvent(Sink):
    """Calls a function with each event message, as it happens."""

    def __init__(self, call: Callable[[Event], None]) -> None:
        self._call = call

    def write(self, observation: Observation) -> None:
        self.interrupt(observation.events)

    def interrupt(self, events: Sequence[Event]) -> None:
        for event in events:
            self._call(event)


class Progress(Sink):
    """Moves a progress bar on by one for each frame."""

    def __init__(self, advance: Callable[[], None]) -> None:
        self._advance = advance
        self.t: float | None = None
        """The time of the latest frame."""

    def write(self, observation: Observation) -> None:
        self.t = observation.frame.t
        self._advance()
