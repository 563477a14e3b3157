"""Every setting, with its default and its limits."""

from typing import Literal

from pydantic import Field, ValidationInfo, field_validator

from agent.config.blindness import check_sight
from agent.config.cameras import CameraSettings
from agent.config.detection import DetectionSettings
from agent.config.mqtt import MqttSettings
from agent.config.table import Name, Table

MAX_CAMERAS = 64


class Settings(Table):
    """The whole settings file."""

    version: Literal[1] = Field(default=1, description="The version of this format.")
    device: Name | None = Field(default=None, description="Its name in topics. Left out, the host name and a hash.")
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    detection: DetectionSettings = Field(default_factory=DetectionSettings)
    cameras: dict[Name, CameraSettings] = Field(default_factory=dict)

    @field_validator("cameras", mode="before")
    @classmethod
    def _count_cameras(cls, cameras: object) -> object:
        if isinstance(cameras, dict) and len(cameras) > MAX_CAMERAS:
            raise ValueError(f"one daemon takes {MAX_CAMERAS}, not {len(cameras):,}; share them among several")
        return cameras

    @field_validator("cameras")
    @classmethod
    def _inherit_detection(cls, cameras: dict[str, CameraSettings], info: ValidationInfo) -> dict[str, CameraSettings]:
        detection = info.data.get("detection", DetectionSettings())
        shared = {key: getattr(detection, key) for key in detection.model_fields_set}
        merged = {}
        for name, camera in cameras.items():
            inherited = {key: shared[key] for key in shared.keys() - camera.model_fields_set}
            # A camera's own privacy regions must not lift those that were meant for all.
            inherited["privacy"] = shared.get("privacy", {}) | camera.privacy
            merged[name] = camera.model_copy(update=inherited)
            check_sight(merged[name], f"{name}: ", detection)
        return merged

    @field_validator("detection")
    @classmethod
    def _check_detection(cls, detection: DetectionSettings) -> DetectionSettings:
        check_sight(detection)
        return detection
