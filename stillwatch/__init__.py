"""The public names. Each is imported when it is first used, since some load large libraries."""

lazy from agent.config import DetectionSettings, load_settings
lazy from agent.errors import UserError
lazy from agent.messages import Event
lazy from agent.pipeline import Observation, Pipeline
lazy from agent.sources import Frame, open_source
lazy from algorithms.background import create as create_model
lazy from algorithms.objects import decode_rle

__all__ = [
    "DetectionSettings",
    "Event",
    "Frame",
    "Observation",
    "Pipeline",
    "UserError",
    "create_model",
    "decode_rle",
    "load_settings",
    "open_source",
]
