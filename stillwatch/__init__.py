"""The public names. Each is imported when it is first used, since some load large libraries."""

import pkgutil
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from agent.config import DetectionSettings, load_settings
    from agent.errors import UserError
    from agent.messages import Event
    from agent.pipeline import Observation, Pipeline
    from agent.sources import Frame, open_source
    from algorithms.background import create as create_model
    from algorithms.objects import decode_rle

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

_HOMES = {
    "DetectionSettings": "agent.config:DetectionSettings",
    "Event": "agent.messages:Event",
    "Frame": "agent.sources:Frame",
    "Observation": "agent.pipeline:Observation",
    "Pipeline": "agent.pipeline:Pipeline",
    "UserError": "agent.errors:UserError",
    "create_model": "algorithms.background:create",
    "decode_rle": "algorithms.objects:decode_rle",
    "load_settings": "agent.config:load_settings",
    "open_source": "agent.sources:open_source",
}


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'stillwatch' has no attribute '{name}'")
    return pkgutil.resolve_name(_HOMES[name])


def __dir__() -> list[str]:
    return __all__
