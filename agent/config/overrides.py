"""Settings that were changed by a command. Each holds until the file's value for it changes."""

import json
import logging
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from agent.config.cameras import CameraSettings
from agent.config.detection import DetectionSettings
from agent.config.loading import revise
from agent.errors import UserError
from agent.state_directory import replace_text

logger = logging.getLogger(__name__)

VERSION = 1
FILE_NAME = "commands.json"
ADJUSTABLE = ("sensitivity", "zones", "lines")
"""The only settings of the file that a command, or what is stored of one, can replace."""
DETECTION = "detection"
"""A switch that has no place in the file, and is on until a command says otherwise."""


class Overrides:
    """The caller does the locking. Without a `folder`, nothing is read or kept."""

    def __init__(self, cameras: Mapping[str, CameraSettings], folder: Path | None) -> None:
        self._cameras = cameras
        self._path = None if folder is None else folder / FILE_NAME
        self._values: dict[str, dict[str, Any]] = {name: {} for name in cameras}
        self._stored = self.to_json()
        try:
            self._load()
        except (FileNotFoundError, NotADirectoryError):
            pass
        except OSError as cause:
            logger.warning("Cannot read %s (%s), so earlier commands do not count", self._path, cause.strerror)
        except (UserError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            logger.warning("%s is damaged or of another version, so earlier commands do not count", self._path)

    def commanded(self, camera: str) -> Mapping[str, Any]:
        return self._values[camera]

    def is_detecting(self, camera: str) -> bool:
        return self._values[camera].get(DETECTION) is not False

    def cameras(self) -> dict[str, CameraSettings]:
        """The settings that are in force."""
        return {
            name: self._cameras[name].model_copy(update={key: values[key] for key in ADJUSTABLE if key in values})
            for name, values in self._values.items()
        }

    def origins(self, camera: str) -> str:
        """Each value that a command can set, and whether a command, the file or the default has set it."""
        in_force, parts = self.cameras()[camera], []
        for key in (DETECTION, *ADJUSTABLE):
            value = ("on" if self.is_detecting(camera) else "off") if key == DETECTION else getattr(in_force, key)
            is_default = _value_in(in_force, key) == _value_in(DetectionSettings(), key)
            origin = "command" if key in self._values[camera] else "default" if is_default else "file"
            parts.append(f"{key} {(' '.join(value) or 'none') if isinstance(value, dict) else value} ({origin})")
        return ", ".join(parts)

    def set(self, camera: str, setting: str, value: object) -> None:
        """Take a value that has passed its checks."""
        self._values[camera].pop(setting, None)
        if value != _value_in(self._cameras[camera], setting):
            self._values[camera][setting] = value

    def to_json(self) -> str:
        cameras = {
            name: {key: {"value": value, "file": _value_in(self._cameras[name], key)} for key, value in values.items()}
            for name, values in self._values.items()
        }
        return json.dumps({"version": VERSION, "cameras": {name: kept for name, kept in cameras.items() if kept}})

    def write(self, text: str) -> None:
        """Store a `to_json()`. This waits for the disk, and needs no lock if one thread does all writing."""
        if self._path is None or text == self._stored:
            return
        replace_text(self._path, text)
        self._stored = text

    def _load(self) -> None:
        if self._path is None:
            return
        text = self._path.read_text(encoding="utf-8")
        stored = json.loads(text)
        if stored["version"] != VERSION:
            raise ValueError
        found = []
        for name, camera in self._cameras.items():
            for key, entry in stored["cameras"].get(name, {}).items():
                if key == DETECTION:
                    found.append((name, key, entry["value"] is not False))
                elif key in ADJUSTABLE and entry["file"] == json.loads(json.dumps(getattr(camera, key))):
                    found.append((name, key, getattr(revise(camera, {key: entry["value"]}, FILE_NAME), key)))
        for name, key, value in found:
            self.set(name, key, value)
        self._stored = text


def set_commands_aside(folder: Path) -> None:
    """Once commands are off, what they set must not come back with them. Zones that were drawn are not lost."""
    path = folder / FILE_NAME
    try:
        if path.exists():
            aside = path.replace(path.with_suffix(".off"))
            logger.info("Commands are off, so what they had set is set aside as %s", aside)
    except OSError as cause:
        logger.warning("Cannot set %s aside (%s), so it counts again once commands are on", path, cause.strerror)


def _value_in(settings: DetectionSettings, key: str) -> object:
    return True if key == DETECTION else getattr(settings, key)
