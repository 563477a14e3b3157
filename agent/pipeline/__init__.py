"""Frame -> mask -> objects -> events, with no I/O and no clock."""

from agent.pipeline.observation import Observation
from agent.pipeline.pipeline import Pipeline

__all__ = ["Observation", "Pipeline"]
