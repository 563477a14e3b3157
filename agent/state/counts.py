"""Line counts that outlast restarts, reloads, and deleting a line by mistake."""

from collections.abc import Mapping
from datetime import UTC, datetime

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
        self._has_stored = outbox.is_loaded
        self._latest: Mapping[str, LineCounts] | None = None

    def write(self, observation: Observation) -> None:
        if self._outbox.is_loaded and not self._has_stored:
            self._add_stored()
        elif observation.states.lines is not self._latest:
            self._keep(observation.states.lines)

    def reconfigure(self, settings: DetectionSettings) -> None:
        """Give the pipeline each line's counts. A line that was never counted starts now."""
        new = LineCounts(since=datetime.now(UTC))
        self._pipeline.count_from({name: self._known.get(name, new) for name in settings.lines})
        self._keep(self._pipeline.states.lines)

    def _add_stored(self) -> None:
        """The outbox could not be read at the start, so counting began from zero."""
        self._keep(self._pipeline.states.lines)
        for name, old in self._outbox.recall(self._key, dict[str, LineCounts]).items():
            new = self._known.get(name, LineCounts())
            self._known[name] = LineCounts(left=old.left + new.left, right=old.right + new.right, since=old.since)
        self._has_stored = True
        self.reconfigure(self._pipeline.settings)

    def _keep(self, counts: Mapping[str, LineCounts]) -> None:
        self._latest = counts
        deleted = [(name, count) for name, count in self._known.items() if name not in counts]
        self._known = dict([*deleted, *counts.items()][-MAX_LINES:])
        if counts and self._has_stored:
            text = TypeAdapter(dict[str, LineCounts]).dump_json(self._known, by_alias=True).decode()
            self._outbox.remember(self._key, text)
