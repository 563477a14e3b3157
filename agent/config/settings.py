"""Every setting, with its default and its limits."""

from typing import Annotated, Literal

from pydantic import Field, ValidationInfo, field_validator

from agent.config.mqtt import MqttSettings
from agent.config.names import Name
from agent.config.shapes import Lines, Polygons
from agent.config.table import Table


class DetectionSettings(Table):
    """How frames become events."""

    model: str = Field(
        default="adaptive", description="The background model: a name with parameters, or package.module:factory."
    )
    max_pixels: Annotated[int, Field(ge=1024)] | Literal["native"] = Field(
        default=400 * 300, description="Larger frames are scaled down by a whole factor until they fit."
    )
    sensitivity: float = Field(default=0.5, ge=0, le=1, description="More finds fainter objects, and more non-objects.")
    hold: float = Field(default=60.0, ge=0, le=1e6, description="Seconds for which what has stopped stays an object.")
    min_area: float = Field(default=0.001, ge=0, le=1, description="The smallest object, as a share of the picture.")
    max_area: float = Field(default=1.0, gt=0, le=1, description="The largest object, as a share of the picture.")
    min_duration: float = Field(default=0.3, ge=0, description="Seconds before a track can be confirmed.")
    off_delay: float = Field(default=5.0, ge=0, description="Seconds without an object that end an event.")
    max_duration: float = Field(default=600.0, ge=1, description="Seconds after which an event ends in any case.")
    tamper: bool = Field(default=True, description="Report a lens that is covered, blinded or turned away.")
    zones: Polygons = Field(default_factory=dict, description="Regions that each have a state of their own.")
    lines: Lines = Field(default_factory=dict, description="Lines whose crossings are counted.")
    ignore: Polygons = Field(default_factory=dict, description="Regions in which nothing is foreground.")
    privacy: Polygons = Field(default_factory=dict, description="Regions blanked before anything looks at a frame.")
    store_mb: float = Field(default=0.0, ge=0, description="Megabytes of events to keep for replay. 0 keeps none.")


class CameraSettings(DetectionSettings):
    """One camera. Detection settings that it leaves out come from `[detection]`."""

    source: str = Field(min_length=1, repr=False, description="A video file, or a folder or glob of images.")
    fps: float | None = Field(default=None, gt=0, description="Left out, a video's own rate, or 25 for images.")
    loop: bool = Field(default=False, description="Start again at the end.")


class Settings(Table):
    """The whole settings file."""

    version: Literal[1] = Field(default=1, description="The version of this format.")
    device: Name | None = Field(default=None, description="Left out, the host name and a hash of the hardware's id.")
    mqtt: MqttSettings = Field(default_factory=MqttSettings)
    detection: DetectionSettings = Field(default_factory=DetectionSettings)
    cameras: dict[Name, CameraSettings] = Field(default_factory=dict)

    @field_validator("cameras")
    @classmethod
    def _inherit_detection(cls, cameras: dict[str, CameraSettings], info: ValidationInfo) -> dict[str, CameraSettings]:
        shared = dict(info.data.get("detection", {}))
        merged = {}
        for name, camera in cameras.items():
            inherited = {key: shared[key] for key in shared.keys() - camera.model_fields_set}
            # A camera's own privacy regions must not lift those that were meant for all.
            inherited["privacy"] = shared.get("privacy", {}) | camera.privacy
            merged[name] = camera.model_copy(update=inherited)
            _check_areas(merged[name], f"{name}: ")
        return merged

    @field_validator("detection")
    @classmethod
    def _check_detection(cls, detection: DetectionSettings) -> DetectionSettings:
        _check_areas(detection)
        return detection


def _check_areas(settings: DetectionSettings, whose: str = "") -> None:
    if settings.min_area > settings.max_area:
        raise ValueError(f"{whose}min_area is above max_area, so nothing could be an object")
