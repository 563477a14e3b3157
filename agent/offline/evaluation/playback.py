"""Drives the pipeline over a recording, dropping no frame."""

from collections.abc import Callable, Sequence

from agent.errors import UserError
from agent.messages import Event
from agent.offline.outputs.writers import Writer
from agent.pipeline import Pipeline
from agent.sources import Source


def play(source: Source, pipeline: Pipeline, writers: Sequence[Writer], report: Callable[[Event], None]) -> None:
    """Report each event as it happens. Every start gets its end, also where the recording breaks off."""
    reason = "shutdown"
    try:
        for frame in source:
            observation = pipeline.process(frame)
            for event in observation.events:
                report(event)
            for write in writers:
                write(observation)
        reason = "end_of_source"
    except UserError:
        reason = "error"
        raise
    finally:
        for event in pipeline.finish(reason):
            report(event)
