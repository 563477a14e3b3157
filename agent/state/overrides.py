"""The settings in force: the file's, with what commands have changed."""

import json
import logging
import threading
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

from agent.config.cameras import CameraSettings
from agent.config.detection import DetectionSettings
from agent.config.loading import revise
from agent.config.model_spec import parse_model
from agent.config.mqtt import MqttSettings
from agent.config.shapes import MAX_SHAPES
from agent.errors import UserError
from agent.files import replace_text

logger = logging.getLogger(__name__)

VERSION = 1
FILE_NAME = "commands.json"
ADJUSTABLE = ("sensitivity", "zones", "lines")
"""The only settings of the file that a command, or what is stored of one, can replace."""
DETECTION = "detection"
"""A switch that has no place in the file, and is on until a command says otherwise."""

type _Changes = dict[str, dict[str, Any]]
"""By setting: the `value` that a command gave, and what the `file` said at that time."""


class Overrides:
    """A command's value holds until the file's changes. Zones and lines go by name. Safe to call from any thread."""

    def __init__(self, cameras: Mapping[str, CameraSettings], folder: Path, mqtt: MqttSettings) -> None:
        self._path = folder / FILE_NAME
        self._lock = threading.RLock()
        self._files: dict[str, CameraSettings] = {}
        self._changes: dict[str, _Changes] = {}  # Also of cameras that have left the file, since they may be back.
        self._stored = self._to_json()
        self._aside: str | None = None
        try:
            self._load()
        except FileNotFoundError, NotADirectoryError:
            pass
        except OSError as cause:
            logger.warning("Cannot read %s (%s), so earlier commands do not count", self._path, cause.strerror)
        except UserError, ValueError, LookupError, TypeError, AttributeError, RecursionError:
            logger.warning("%s is damaged or of another version, so earlier commands do not count", self._path)
            self._aside = ".damaged"
        self.permit(mqtt)
        for name, camera in cameras.items():
            self.rebase(name, camera)

    def permit(self, mqtt: MqttSettings) -> None:
        """`commands = false` undoes them all. Where they are off by default, what was drawn stays, but no pause."""
        with self._lock:
            if mqtt.commands is False and any(self._changes.values()):
                self._changes, self._aside = {}, ".off"
            elif not mqtt.takes_commands:
                for changes in self._changes.values():
                    changes.pop(DETECTION, None)

    def rebase(self, name: str, file: CameraSettings) -> None:
        """Take the file's settings for a camera. They win wherever they differ from what the file said before."""
        with self._lock:
            self._files[name] = file
            for key, change in self._changes.pop(name, {}).items():
                # The setting itself has not changed if its value comes from a parameter of the model.
                was_default = change["file"] == _value_in(DetectionSettings(), key)
                before = _value_in(file, key) if was_default and key in parse_model(file.model)[1] else change["file"]
                self._note(name, key, _merged(before, change["value"], _value_in(file, key)))

    def set(self, name: str, key: str, value: object) -> None:
        """Raises a `UserError` for a value that the file could not hold either."""
        with self._lock:
            if key != DETECTION:
                value = getattr(revise(self.camera(name), {key: value}, "the new settings"), key)
            self._note(name, key, value)

    def commanded(self, name: str) -> dict[str, Any]:
        with self._lock:
            return {key: change["value"] for key, change in self._changes.get(name, {}).items()}

    def is_detecting(self, name: str) -> bool:
        return self.commanded(name).get(DETECTION) is not False

    def camera(self, name: str) -> CameraSettings:
        with self._lock:
            commanded = {key: value for key, value in self.commanded(name).items() if key in ADJUSTABLE}
            return self._files[name].model_copy(update=commanded)

    def origins(self, name: str) -> str:
        """Each value that a command can set, and whether a command, the file or the default has set it."""
        in_force, parts = self.camera(name), []
        for key in (DETECTION, *ADJUSTABLE):
            value = ("on" if self.is_detecting(name) else "off") if key == DETECTION else getattr(in_force, key)
            is_default = _value_in(in_force, key) == _value_in(DetectionSettings(), key)
            origin = "command" if key in self.commanded(name) else "default" if is_default else "file"
            parts.append(f"{key} {(' '.join(value) or 'none') if isinstance(value, dict) else value} ({origin})")
        return ", ".join(parts)

    def save(self) -> None:
        """This waits for the disk, so let one thread of its own do all saving. Raises an `OSError`."""
        if suffix := self._aside:
            with suppress(FileNotFoundError):
                logger.info("Earlier commands are set aside as %s", self._path.replace(self._path.with_suffix(suffix)))
            self._aside, self._stored = None, _json({})
        if (text := self._to_json()) != self._stored:
            replace_text(self._path, text)
            self._stored = text

    def _note(self, name: str, key: str, value: object) -> None:
        changes, in_file = self._changes.setdefault(name, {}), _value_in(self._files[name], key)
        changes[key] = {"value": value, "file": in_file}
        if value == in_file:
            del changes[key]

    def _to_json(self) -> str:
        with self._lock:
            return _json({name: changes for name, changes in self._changes.items() if changes})

    def _load(self) -> None:
        text = self._path.read_text(encoding="utf-8")
        stored = json.loads(text)
        if stored["version"] != VERSION:
            raise ValueError
        self._changes = {
            name: {
                key: {side: _checked(key, change[side]) for side in ("value", "file")}
                for key, change in changes.items()
                if key in (DETECTION, *ADJUSTABLE)
            }
            for name, changes in stored["cameras"].items()
        }
        self._stored = text


def _json(cameras: Mapping[str, _Changes]) -> str:
    return json.dumps({"version": VERSION, "cameras": cameras})


def _checked(key: str, value: object) -> object:
    if key == DETECTION:
        return value is not False
    return getattr(revise(DetectionSettings(), {key: value}, FILE_NAME), key)


def _merged(old_file: object, commanded: object, new_file: object) -> object:
    """A three-way merge, in which the file wins a conflict."""
    if not (isinstance(old_file, dict) and isinstance(commanded, dict) and isinstance(new_file, dict)):
        return commanded if new_file == old_file else new_file
    shapes = {
        name: _merged(old_file.get(name), commanded.get(name), new_file.get(name)) for name in commanded | new_file
    }
    drawn = [name for name, points in shapes.items() if points and name not in new_file]
    kept = {name: points for name, points in shapes.items() if points}
    while len(kept) > MAX_SHAPES:
        del kept[name := drawn.pop()]
        logger.warning("'%s' is deleted, since the file's shapes leave no room for it among %d", name, MAX_SHAPES)
    return kept


def _value_in(settings: DetectionSettings, key: str) -> object:
    return True if key == DETECTION else getattr(settings, key)
