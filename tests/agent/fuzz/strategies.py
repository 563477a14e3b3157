"""Inputs that are nearly right, since those get furthest into a parser."""

import io
import json
import math
import zipfile

import numpy as np
from hypothesis import strategies as st

PASSWORD = "hunter2"
EXTREMES = [0, 1, -1, 2, 255, 2**31 - 1, 2**63, 10**400, 0.5, 1e-320, 1e308, -1e308, math.inf, math.nan]

scalars = st.sampled_from([*EXTREMES, True, False, None, "", "native", "\0", "\ud800", "~nobody-here"]) | st.text(
    max_size=4
)
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text("ab/", max_size=2), inner),
    max_leaves=6,
)


def joined(*pieces, most=8):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


@st.composite
def spliced(draw, content):
    """The bytes, with a few stretches replaced."""
    for _ in range(draw(st.integers(1, 3))):
        # Headers are at the ends.
        start = draw(st.integers(0, len(content)) | st.integers(-200, 200))
        damage = draw(st.binary(min_size=1, max_size=4))
        content = content[:start] + damage + content[start:][draw(st.sampled_from([len(damage)] * 4 + [0, 999])) :]
    return content


@st.composite
def altered(draw, tree):
    """The tree of dictionaries and lists, with one branch replaced or removed."""
    if not (tree and isinstance(tree, dict | list)) or draw(st.integers(0, 7)) == 7:
        return draw(values)
    key = draw(st.sampled_from(list(tree) if isinstance(tree, dict) else range(len(tree))))
    copy = tree.copy()
    copy[key] = draw(altered(tree[key]))
    if copy[key] is None:
        del copy[key]
    return copy


def altered_json(tree):
    return altered(tree).map(lambda it: json.dumps(it).encode()) | spliced(json.dumps(tree).encode())


@st.composite
def altered_arrays(draw, arrays):
    """The named arrays, with one removed, or changed in its values, type or shape."""
    name = draw(st.sampled_from(sorted(arrays)))
    array, how = np.array(arrays[name]), draw(st.sampled_from(["one", "all", "one", "all", "type", "shape", "remove"]))
    if how == "remove":
        return {key: kept for key, kept in arrays.items() if key != name}
    if how == "shape":
        array = draw(st.sampled_from([array.T, array[None], array.ravel()[:0], array.ravel()[1:]]))
    elif how == "type" or array.dtype.kind == "U":
        array = np.full(array.shape, draw(st.sampled_from(["", "V9999999", "(9,9)u1", 1, 1.5, math.inf, True, 1j])))
    elif array.size:
        with np.errstate(all="ignore"):
            value = np.array(draw(st.sampled_from([-1, 0, 1, 99, 255, 5000, 1e5, 2e9, -3e38, 3e38, 1e-44, math.nan])))
            where = draw(st.integers(0, array.size - 1)) if how == "one" else slice(None)
            array.flat[where] = value.astype(array.dtype)
    return arrays | {name: array}


def packed(entries):
    """A NumPy archive of arrays, or of entries that are bytes already."""
    with zipfile.ZipFile(file := io.BytesIO(), "w") as archive:
        for name, entry in entries.items():
            archive.writestr(zipfile.ZipInfo(f"{name}.npy"), entry if isinstance(entry, bytes) else _saved(entry))
    return file.getvalue()


def damaged_archives(arrays):
    """Damage to the archive, to an entry under a right checksum, or to what an entry says."""
    entry = st.sampled_from(sorted(arrays)).flatmap(
        lambda name: spliced(_saved(arrays[name])).map(lambda content: arrays | {name: content})
    )
    return spliced(packed(arrays)) | (entry | altered_arrays(arrays)).map(packed)


def _saved(array):
    np.save(file := io.BytesIO(), array)
    return file.getvalue()
