"""Frame -> mask -> tracks -> events, with no I/O and no clock."""

from agent.pipeline.observation import Observation, States
from agent.pipeline.pipeline import Pipeline
from agent.pipeline.sink import Sink

__all__ = ["Observation", "Pipeline", "Sink", "States"]
