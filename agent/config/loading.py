"""Settings from a file and the command line, with mistakes explained."""

import difflib
import re
import tomllib
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails

from agent.config.cameras import CameraSettings, LayerSettings
from agent.config.detection import DetectionSettings
from agent.config.mqtt import MqttSettings
from agent.config.settings import Settings
from agent.config.table import Table
from agent.errors import UserError

MAX_FILE_BYTES = 1_000_000
MAX_KEY_PARTS = 32

_MAX_PROBLEMS = 10
_MAX_SHOWN_KEY = 80
# The TOML reader's time and memory grow with the square of a dotted key's parts.
_DEEP_KEY = re.compile(rf"""(?:\.[ \t]*(?:[\w-]+|"(?:[^"\\\n]|\\.)*"|'[^'\n]*')[ \t]*){{{MAX_KEY_PARTS}}}""")


def load_settings(path: Path | None) -> Settings:
    """The settings in a file, or the defaults without one."""
    if path is None:
        return Settings()
    try:
        with path.open(encoding="utf-8-sig") as file:
            text = file.read(MAX_FILE_BYTES + 1)
        if len(text.encode()) > MAX_FILE_BYTES:
            raise UserError(f"{path} is over the limit of {MAX_FILE_BYTES:,} bytes; is it the settings file?")
        if _DEEP_KEY.search(text):
            raise UserError(f"{path} has a name of over {MAX_KEY_PARTS} dotted parts, which no setting has")
        tables = tomllib.loads(text)
    except OSError as error:
        raise UserError(f"cannot read the settings file {path}: {error.strerror}") from None
    except UnicodeDecodeError:
        raise UserError(f"{path} is not UTF-8 text; save it as UTF-8") from None
    except tomllib.TOMLDecodeError as error:
        raise UserError(f"{path} is not valid TOML: {error}. {_toml_advice(text, str(error))}") from None
    except RecursionError:
        raise UserError(f"{path} nests lists or tables far deeper than any setting; check its brackets") from None
    except ValueError:
        raise UserError(f"{path} has a number with thousands of digits, which no setting takes") from None
    return _validate(Settings, tables, str(path))


def apply_options(
    settings: Settings,
    *,
    source: str | None,
    broker: str | None,
    device: str | None,
    loop: bool,
    background: str | None = None,
) -> Settings:
    """Let the command line override the file. A `source` replaces the file's cameras with one, named `camera`."""
    if source is not None:
        _keep_privacy(settings, "set it as that camera's source in the file")
    tables: dict[str, Any] = dict(settings)
    cameras = {"camera": {"source": source}} if source is not None else settings.cameras
    if background is not None and len(cameras) > 1:
        raise UserError("--background suits one camera; give each camera its own `background` in the settings")
    given = {key: value for key, value in {"loop": loop, "background": background}.items() if value}
    tables["cameras"] = {name: dict(camera) | given for name, camera in cameras.items()}
    if broker is not None:
        tables["mqtt"] = dict(settings.mqtt) | {"broker": broker}
    if device is not None:
        tables["device"] = device
    return _validate(Settings, tables, "the command line")


def detection_for(settings: Settings, camera: str | None) -> DetectionSettings:
    """The settings for a recording from the named camera. With no name, the only camera's, or else the shared ones."""
    if camera is None and len(settings.cameras) != 1:
        _keep_privacy(settings, "choose one with --camera")
        return settings.detection
    if camera is not None and camera not in settings.cameras:
        raise UserError(f"the settings have no camera '{camera}'; they have {', '.join(settings.cameras) or 'none'}")
    return settings.cameras[camera or next(iter(settings.cameras))]


def revise(settings: DetectionSettings, changes: Mapping[str, object], origin: str) -> DetectionSettings:
    """The detection settings alone, with `changes` checked as a file's would be. A mistake's message names `origin`."""
    current = {key: getattr(settings, key) for key in settings.model_fields_set & DetectionSettings.model_fields.keys()}
    return _validate(DetectionSettings, current | dict(changes), origin)


def _toml_advice(text: str, error: str) -> str:
    """What word processors and Windows paths do to the line that the reader names. It may hold a password."""
    place = re.search(r"at line (\d+)", error)
    line = text.split("\n")[int(place[1]) - 1 if place else -1]
    if re.search("[\u2018\u2019\u201c-\u201e]", line):
        return "That line has curly quotes; write straight ones"
    if "\u00a0" in line:
        return "That line has a no-break space; type its spaces again"
    if re.search(r'"[^"]*\\', line):
        return "Put text with a backslash in 'single quotes'"
    return 'Write name = "text" or name = 1.5, once each'


def _keep_privacy(settings: Settings, advice: str) -> None:
    for name, camera in settings.cameras.items():
        is_turned = camera.rotation or camera.flip  # The regions are drawn on the turned picture.
        if camera.privacy != settings.detection.privacy or (camera.privacy and is_turned):
            raise UserError(f"the privacy regions of camera '{name}' would not apply to this SOURCE; {advice}")


def _validate[T: Table](table: type[T], tables: dict[str, Any], origin: str) -> T:
    try:
        return table.model_validate(tables)
    except ValidationError as error:
        # Values stay out of the message, since any of them could be a misplaced password.
        found = error.errors(include_url=False, include_context=False, include_input=False)
        problems = list(dict.fromkeys(map(_explain, found[:_MAX_PROBLEMS])))
        if len(found) > _MAX_PROBLEMS:
            problems.append(f"and {len(found) - _MAX_PROBLEMS:,} more")
        raise UserError(f"in {origin}: {'; '.join(problems)}") from None


def _shown(key: object) -> str:
    """A URL in the place of a name may hold a password."""
    return "(a URL)" if re.search("@|://", text := str(key)) else text[:_MAX_SHOWN_KEY]


def _explain(problem: ErrorDetails) -> str:
    path = [_shown(part) for part in problem["loc"] if part != "[key]"]
    if problem["type"] == "extra_forbidden":
        tables: dict[str, type[Table]] = {"mqtt": MqttSettings, "detection": DetectionSettings}
        by_depth: dict[int, type[Table]] = {3: CameraSettings, 5: LayerSettings}
        known = list((by_depth.get(len(path)) or tables.get(path[0], Settings)).model_fields)
        close = difflib.get_close_matches(path[-1].lower(), known, n=1)
        advice = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
        return f"unknown setting '{'.'.join(path)}' ({advice})"
    if path[-2:-1] == ["max_pixels"]:  # Pydantic reports each side of a union on its own.
        return f'{".".join(path[:-1])}: should be a whole number of at least 1024, or "native"'
    if problem["type"] == "literal_error" and path[-1] == "rotation":
        return f"{'.'.join(path)}: should be 0, 90, 180 or 270, without quotes"
    if problem["type"] == "string_unicode":
        return f"{'.'.join(path)}: is not UTF-8 text; if it names a file, rename that"
    if path == ["version"]:
        return "version: this stillwatch reads version 1; set version = 1, or upgrade stillwatch"
    if problem["type"] in ("model_type", "dict_type"):
        header = "cameras.NAME" if path[0] == "cameras" else path[0]
        return f"{'.'.join(path)}: should be a table, under the heading [{header}]"
    return f"{'.'.join(path)}: {problem['msg'].removeprefix('Value error, ').removeprefix('Input ')}"
