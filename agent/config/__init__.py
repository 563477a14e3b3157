"""The settings, and how they are read from a TOML file."""

from agent.config.loading import apply_options, detection_for, load_settings, revise
from agent.config.mqtt import MqttSettings
from agent.config.settings import CameraSettings, DetectionSettings, Settings

__all__ = [
    "CameraSettings",
    "DetectionSettings",
    "MqttSettings",
    "Settings",
    "apply_options",
    "detection_for",
    "load_settings",
    "revise",
]
