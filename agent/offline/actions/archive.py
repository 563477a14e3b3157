"""Reads sequences of skeletons from a NumPy .npz file."""

from pathlib import Path
from zipfile import ZipFile

import numpy as np

from agent.errors import UserError
from agent.offline.actions.sequences import Sequences
from agent.state.archives import DAMAGE, entry_names, read_entry, unpacked_bytes
from algorithms.actions.clustering import MAX_SEQUENCES
from algorithms.arrays import Array

MAX_UNPACKED_BYTES = 1 << 30

_USED = ("joints", "offsets", "bones", "action", "action_names")
_NUMBERS, _TEXT = "iuf", "US"


def read_archive(path: Path) -> Sequences:
    """Sequence i is `joints[offsets[i]:offsets[i + 1]]`. The other arrays are optional."""
    arrays = _load(path)
    joints = arrays["joints"]
    if joints.ndim != 3 or joints.shape[2] not in (2, 3) or joints.dtype.kind not in _NUMBERS:
        raise UserError(
            f"{path}: `joints` must be numbers shaped (frames, joints, 3) or (frames, joints, 2), "
            f"not {joints.dtype} shaped {joints.shape}"
        )
    offsets = _whole_numbers(path, "offsets", arrays["offsets"]).ravel()
    if len(offsets) < 2 or offsets[0] != 0 or offsets[-1] != len(joints) or (np.diff(offsets) < 0).any():
        raise UserError(
            f"{path}: `offsets` must rise from 0 to the number of frames, {len(joints)}: "
            "each sequence's first frame, and then the end of the last"
        )
    count = len(offsets) - 1
    if count > MAX_SEQUENCES:
        raise UserError(f"{path} has {count:,} sequences, and the limit is {MAX_SEQUENCES:,}; split it")
    actions, names = (_labels(path, name, arrays.get(name)) for name in ("action", "action_names"))
    if actions is not None and len(actions) != count:
        raise UserError(f"{path}: `action` has {len(actions)} labels for {count} sequences; give one for each, or none")
    bones = _whole_numbers(path, "bones", arrays["bones"]) if np.size(arrays.get("bones", ())) else None
    return Sequences(np.split(joints, offsets[1:-1]), bones, actions=actions, action_names=names)


def _load(path: Path) -> dict[str, Array]:
    try:
        with ZipFile(path) as archive:
            names = entry_names(archive)
            for name in ("joints", "offsets"):
                if name not in names:
                    held = ", ".join(names) or "nothing"
                    raise UserError(f"{path} has no `{name}`; it needs `joints` and `offsets`, and holds {held}")
            if unpacked_bytes(archive) > MAX_UNPACKED_BYTES:
                raise UserError(f"{path} unpacks to more than {MAX_UNPACKED_BYTES >> 20} MB; split it")
            return {name: _member(path, archive, name) for name in _USED if name in names}
    except DAMAGE as cause:
        raise UserError(f"{path} is damaged or no .npz ({cause}); save it with numpy.savez") from None


def _member(path: Path, archive: ZipFile, name: str) -> Array:
    try:
        return read_entry(archive, name)
    except DAMAGE:
        raise UserError(
            f"{path}: `{name}` is damaged or needs pickle; save it as a plain array of numbers or strings"
        ) from None


def _whole_numbers(path: Path, name: str, values: Array) -> Array:
    if values.dtype.kind not in _NUMBERS or not np.isfinite(values).all() or (values % 1).any():
        raise UserError(f"{path}: `{name}` must be whole numbers")
    return values.astype(np.int64)


def _labels(path: Path, name: str, values: Array | None) -> Array | None:
    if values is None:
        return None
    if values.dtype.kind in _TEXT:
        return (np.char.decode(values, errors="replace") if values.dtype.kind == "S" else values).ravel()
    return _whole_numbers(path, name, values).ravel()
