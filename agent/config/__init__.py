"""The settings, and how they are read from a TOML file."""

from agent.config.cameras import CameraSettings
from agent.config.detection import DetectionSettings
from agent.config.loading import apply_options, detection_for, load_settings, revise
from agent.config.mqtt import MqttSettings
from agent.config.settings import Settings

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
