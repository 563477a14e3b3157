"""One ENVI cube as one frame: a text header, and beside it a file of bare samples."""

import re
from pathlib import Path

import numpy as np

from agent.errors import UserError
from agent.sources.frame import check_size
from algorithms.arrays import Image
from algorithms.background.base import MAX_BANDS

_DATA_SUFFIXES = ("", ".img", ".dat", ".raw", ".bsq", ".bil", ".bip", ".bin")
_TYPES = {1: "u1", 2: "i2", 3: "i4", 4: "f4", 5: "f8", 12: "u2", 13: "u4"}
_AXES = {"bsq": "byx", "bil": "ybx", "bip": "yxb"}
_MAX_HEADER_BYTES = 2**20


def read_envi(header: Path) -> Image:
    """(H, W) or (H, W, bands) of uint8 or uint16. Every other type becomes float32."""
    fields = _fields(header)
    try:
        sides = {"x": int(fields["samples"]), "y": int(fields["lines"]), "b": int(fields["bands"])}
        sample = np.dtype({0: "<", 1: ">"}[int(fields.get("byte order", 0))] + _TYPES[int(fields["data type"])])
        axes, offset = _AXES[fields["interleave"]], int(fields.get("header offset", 0))
        if min(sides.values()) < 1 or offset < 0:
            raise ValueError
    except KeyError, ValueError:
        raise UserError(
            f"{header} is not an ENVI header with samples, lines, bands, interleave and a data type of 1-5, 12 or 13"
        ) from None
    check_size(header, sides["x"], sides["y"])
    if sides["b"] > MAX_BANDS:
        raise UserError(f"{header} has {sides['b']} bands, over the limit of {MAX_BANDS}; select or bin its bands")
    data, count = _data_file(header), sides["x"] * sides["y"] * sides["b"]
    if (found := data.stat().st_size) != (stated := offset + count * sample.itemsize):
        raise UserError(f"{data} has {found:,} bytes, but its header describes {stated:,}; replace or remove it")
    cube = np.fromfile(data, sample, count, offset=offset).reshape([sides[axis] for axis in axes])
    cube = cube.transpose([axes.index(axis) for axis in "yxb"])
    kept = sample.name if sample.name in ("uint8", "uint16") else "float32"
    return np.ascontiguousarray(cube[..., 0] if sides["b"] == 1 else cube, kept)


def _fields(header: Path) -> dict[str, str]:
    with header.open(encoding="utf-8-sig", errors="replace") as file:
        # Braces hold lists and free text, which may span lines and look like fields.
        text = re.sub(r"\{[^{}]*\}", "", file.read(_MAX_HEADER_BYTES).lower())
    pairs = (line.partition("=") for line in text.splitlines())
    return {" ".join(name.split()): value.strip() for name, _, value in pairs}


def _data_file(header: Path) -> Path:
    for suffix in _DATA_SUFFIXES:
        for cased in (suffix, suffix.upper()):
            if (path := header.with_name(header.stem + cased)).is_file():
                return path
    raise UserError(f"{header} has no data beside it, such as {header.stem}.img")
