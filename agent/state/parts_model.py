"""A trained part detector on disk: a NumPy archive of plain arrays, with no pickle."""

import zipfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.files import explaining_failure, replacing
from agent.state.archives import DAMAGE, entry_names, read_entry, unpacked_bytes
from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.parts import PartDetector

VERSION = 1
MAX_BYTES = 512 * 2**20
"""Of the file, and of its arrays once unpacked."""

_VERSION_ENTRY, _SCALE_ENTRY, _DETECTOR_PREFIX = "stillwatch_parts_version", "picture_scale", "detector/"


@dataclass(frozen=True, slots=True)
class PartsModel:
    detector: PartDetector
    picture_scale: float = 1.0
    """What the typical training picture was scaled by before the detector saw it."""


def load_detector(path: Path) -> PartDetector:
    return load_model(path).detector


def load_model(path: Path) -> PartsModel:
    entries = _read_entries(path)
    version, scale = entries.get(_VERSION_ENTRY), entries.get(_SCALE_ENTRY)
    if version is None or version.shape or version.dtype.kind != "i":
        raise _not_a_model(path)
    if version > VERSION:
        raise UserError(f"{path} has version {version}, which is newer than {VERSION}; upgrade stillwatch")
    if scale is None or scale.shape or scale.dtype.kind != "f" or not 0 < scale <= 1:
        raise _damaged(path)
    state = {
        name.removeprefix(_DETECTOR_PREFIX): entries[name] for name in entries if name.startswith(_DETECTOR_PREFIX)
    }
    try:
        return PartsModel(PartDetector.from_state(state), float(scale))
    except ModelError as cause:
        raise UserError(f"cannot use {path}: {cause}") from None


def save_detector(detector: PartDetector, path: Path, picture_scale: float = 1.0) -> None:
    entries = {_VERSION_ENTRY: np.array(VERSION), _SCALE_ENTRY: np.array(float(picture_scale))}
    entries |= {_DETECTOR_PREFIX + name: array for name, array in detector.state().items()}
    with explaining_failure(path), replacing(path) as file:
        np.savez_compressed(file, **entries)  # type: ignore[arg-type]


def _read_entries(path: Path) -> dict[str, Array]:
    try:
        with path.open("rb") as file:
            _check_size(path, path.stat().st_size)
            if file.read(2) != b"PK":
                raise _not_a_model(path)
            with zipfile.ZipFile(file) as archive:
                if f"{_VERSION_ENTRY}.npy" not in archive.namelist():
                    raise _not_a_model(path)
                _check_size(path, unpacked_bytes(archive))
                return {name: read_entry(archive, name) for name in entry_names(archive)}
    except OSError as cause:
        raise UserError(f"cannot read {path}: {cause.strerror or cause}") from None
    except DAMAGE:
        raise _damaged(path) from None


def _check_size(path: Path, size: int) -> None:
    if size > MAX_BYTES:
        raise UserError(f"{path} holds more than the limit of {MAX_BYTES:,} bytes; train on fewer objects")


def _not_a_model(path: Path) -> UserError:
    return UserError(f"{path} is not a parts model; make one with 'stillwatch parts train'")


def _damaged(path: Path) -> UserError:
    return UserError(f"{path} is damaged or cut short; copy it again, or train it again")
