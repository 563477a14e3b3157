"""The settings, and how they are read from a TOML file."""

import difflib
import re
import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, ValidationError, ValidationInfo, field_validator
from pydantic_core import ErrorDetails

from agent.errors import UserError
from agent.mqtt.address import BrokerAddress

if sys.version_info >= (3, 11):
    import tomllib
else:
    import tomli as tomllib

_NAME = r"[A-Za-z0-9_-]{1,64}"


def _check_name(name: str) -> str:
    # Names become topic levels, where "/", "+" and "#" have meanings, and ids in Home Assistant.
    if not re.fullmatch(_NAME, name):
        raise ValueError("a name must be 1 to 64 letters (a-z, A-Z), digits, '_' or '-'")
    return name


def _check_prefix(prefix: str) -> str:
    if not re.fullmatch(f"{_NAME}(/{_NAME}){{0,7}}", prefix):
        raise ValueError("a prefix must be names of letters, digits, '_' or '-', joined by '/'")
    return prefix


Name = Annotated[str, AfterValidator(_check_name)]


class _Table(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, strict=True, allow_inf_nan=False, hide_input_in_errors=True, defer_build=True
    )


class DetectionSettings(_Table):
    """How frames become events."""

    model: str = Field(
        default="adaptive", description="The background model: a name with parameters, or package.module:factory."
    )
    max_pixels: Annotated[int, Field(ge=1024)] | Literal["native"] = Field(
        default=400 * 300, description="Larger frames are scaled down by a whole factor until they fit."
    )
    min_area: float = Field(default=0.001, ge=0, le=1, description="The smallest object, as a share of the picture.")
    min_duration: float = Field(default=0.3, ge=0, description="Seconds that objects must stay to start an event.")
    off_delay: float = Field(default=5.0, ge=0, description="Seconds without an object that end an event.")


class CameraSettings(DetectionSettings):
    """One camera. Detection settings that it leaves out come from `[detection]`."""

    source: str = Field(min_length=1, repr=False, description="A video file, or a folder or glob of images.")
    fps: float | None = Field(default=None, gt=0, description="Left out, a video's own rate, or 25 for images.")
    loop: bool = Field(default=False, description="Start again at the end.")


class MqttSettings(_Table):
    """Where and how often to publish."""

    broker: BrokerAddress | None = Field(default=None, description="Left out, the embedded broker starts on loopback.")
    prefix: Annotated[str, AfterValidator(_check_prefix)] = Field(
        default="stillwatch", description="The first levels of every topic."
    )
    mask_interval: float = Field(default=0.2, ge=0, description="Seconds between masks, and objects, during motion.")
    stats_interval: float = Field(default=60.0, gt=0, description="Seconds between statistics.")

    @field_validator("broker", mode="before")
    @classmethod
    def _parse_url(cls, url: object) -> object:
        return url if url is None or isinstance(url, BrokerAddress) else BrokerAddress.parse(str(url))


class Settings(_Table):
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
        return {
            name: camera.model_copy(update={key: shared[key] for key in shared.keys() - camera.model_fields_set})
            for name, camera in cameras.items()
        }


def load_settings(path: Path | None) -> Settings:
    """The settings in a file, or the defaults without one."""
    if path is None:
        return Settings()
    try:
        tables = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise UserError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f'{path} is not valid TOML: {error}. Write name = "text" or name = 1.5, once each') from None
    return _validate(tables, str(path))


def apply_options(
    settings: Settings, *, source: str | None, broker: str | None, device: str | None, loop: bool
) -> Settings:
    """Let the command line override the file. A `source` replaces the file's cameras with one, named `camera`."""
    tables: dict[str, Any] = dict(settings)
    cameras = {"camera": {"source": source}} if source is not None else settings.cameras
    tables["cameras"] = {name: dict(camera) | ({"loop": True} if loop else {}) for name, camera in cameras.items()}
    if broker is not None:
        tables["mqtt"] = dict(settings.mqtt) | {"broker": broker}
    if device is not None:
        tables["device"] = device
    return _validate(tables, "the command line")


def _validate(tables: dict[str, Any], origin: str) -> Settings:
    try:
        return Settings.model_validate(tables)
    except ValidationError as error:
        # Values stay out of the message, since any of them could be a misplaced password.
        problems = dict.fromkeys(_explain(problem) for problem in error.errors(include_input=False))
        raise UserError(f"in {origin}: {'; '.join(problems)}") from None


def _explain(problem: ErrorDetails) -> str:
    path = [str(part) for part in problem["loc"] if part != "[key]"]
    if problem["type"] == "extra_forbidden":
        tables: dict[str, type[_Table]] = {"mqtt": MqttSettings, "detection": DetectionSettings}
        known = list((CameraSettings if len(path) == 3 else tables.get(path[0], Settings)).model_fields)
        close = difflib.get_close_matches(path[-1].lower(), known, n=1)
        advice = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
        return f"unknown setting '{'.'.join(path)}' ({advice})"
    if path[-2:-1] == ["max_pixels"]:  # Pydantic reports each side of a union on its own.
        return f'{".".join(path[:-1])}: should be a whole number of at least 1024, or "native"'
    if path == ["version"]:
        return "version: this stillwatch reads version 1; set version = 1, or upgrade stillwatch"
    if problem["type"] in ("model_type", "dict_type"):
        header = "cameras.NAME" if path[0] == "cameras" else path[0]
        return f"{'.'.join(path)}: should be a table, under the heading [{header}]"
    return f"{'.'.join(path)}: {problem['msg'].removeprefix('Value error, ').removeprefix('Input ')}"
