"""Line counts that outlast restarts, reloads, and deleting a line by mistake."""

from collections.abc import Mapping
from datetime import datetime, timezone

from pydantic import TypeAdapter

from agent.config import DetectionSettings
from agent.messages import LineCounts
from agent.pipeline import Observation, Pipeline, Sink
from agent.state.outbox import Outbox

MAX_LINES = 128
"""Of one camera, deleted ones included. Those that were deleted longest ago are forgotten."""


class StoredCounts(Sink):
    """Kept in the outbox, whose disk is written anyway for the update that reports a crossing."""

    def __init__(self, outbox: Outbox, camera: str, pipeline: Pipeline) -> None:
        self._outbox = outbox
        self._pipeline = pipeline
        self._key = f"counts/{camera}"
        self._known = outbox.recall(self._key, dict[str, LineCounts])
        self._latest: Mapping[str, LineCounts] | None = None

    def write(self, observation: Observation) -> None:
        if observation.states.lines is not self._latest:
            self._keep(observation.states.lines)

    def reconfigure(self, settings: DetectionSettings) -> None:
        """Give the pipeline each line's counts. A line that was never counted starts now."""
        new = LineCounts(since=datetime.now(timezone.utc))
        self._pipeline.count_from({name: self._known.get(name, new) for name in settings.lines})
        self._keep(self._pipeline.states.lines)

    def _keep(self, counts: Mapping[str, LineCounts]) -> None:
        self._latest = counts
        if counts:
            deleted = [(name, count) for name, count in self._known.items() if name not in counts]
            self._known = dict([*deleted, *counts.items()][-MAX_LINES:])
            text = TypeAdapter(dict[str, LineCounts]).dump_json(self._known, by_alias=True).decode()
            self._outbox.remember(self._key, text)
