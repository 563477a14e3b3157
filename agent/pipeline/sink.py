"""The one interface of everything that takes a pipeline's results: MQTT topics, stores and output files."""

from collections.abc import Sequence

from agent.config import DetectionSettings
from agent.messages import Event
from agent.pipeline.observation import Observation


class Sink:
    """Override what you need. All calls come from the pipeline's thread, but any thread may read `problem`."""

    @property
    def problem(self) -> str | None:
        """Why it cannot do its job, while it cannot."""
        return None

    def write(self, observation: Observation) -> None:
        """Take a frame's result, before the pipeline takes another frame."""

    def interrupt(self, events: Sequence[Event]) -> None:
        """Frames have stopped, or the pipeline has started again. `events` has the end of the open event, if any."""

    def reconfigure(self, settings: DetectionSettings) -> None:
        """The camera has these settings from now on."""

    def close(self) -> None:
        """Nothing more will come."""
