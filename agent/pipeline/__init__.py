"""Frame -> mask -> tracks -> events, with no I/O and no clock."""

from agent.pipeline.observation import Observation, States
from agent.pipeline.pipeline import Pipeline

__all__ = ["Observation", "Pipeline", "States"]
