"""Solvers by name, behind one call."""

import inspect
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from algorithms.arrays import Array
from algorithms.errors import ModelError
from algorithms.lowrank.decomposition import Decomposition
from algorithms.lowrank.primitives import mean_over_frames
from algorithms.registry import Registry


class _Solver(NamedTuple):
    """A function `(data, *, ...)`, or `(data, observed, *, ...)` if it can leave entries out. It changes neither.

    The data is finite, C-ordered, float32 or float64, zero where unobserved, and has a largest magnitude of 1.
    """

    function: str
    keeps_axes: bool = False
    """It takes the array as it is, and not as a (frames, values) matrix."""


_SOLVERS = {
    "pcp": _Solver("robust.pcp:pcp"),
    "stable-pcp": _Solver("robust.pcp:stable_pcp"),
    "godec": _Solver("robust.godec:godec"),
    "3wd": _Solver("robust.three_way:three_way", keeps_axes=True),
    "rmamr": _Solver("robust.rmamr:rmamr", keeps_axes=True),
    "scm-rpca": _Solver("robust.scm_rpca:scm_rpca", keeps_axes=True),
    "lrgeomcg": _Solver("completion.lrgeomcg:lrgeomcg"),
    "lmafit": _Solver("completion.lmafit:lmafit"),
    "ialm": _Solver("completion.ialm:ialm"),
    "grouse": _Solver("completion.grouse:grouse"),
    "mc-nmf": _Solver("completion.mc_nmf:mc_nmf"),
    "tmac": _Solver("tensors.tmac:tmac", keeps_axes=True),
    "t-svd": _Solver("tensors.t_svd:t_svd", keeps_axes=True),
    "falrtc": _Solver("tensors.falrtc:falrtc", keeps_axes=True),
    "spc": _Solver("tensors.spc:spc", keeps_axes=True),
    "horpca": _Solver("tensors.horpca:horpca", keeps_axes=True),
    "cp": _Solver("tensors.factorisations:cp", keeps_axes=True),
    "tucker": _Solver("tensors.factorisations:tucker", keeps_axes=True),
}
SOLVER_NAMES = tuple(_SOLVERS)
load_solver = Registry("method", "algorithms.lowrank", {name: own.function for name, own in _SOLVERS.items()}).load
"""Also refuses an unknown solver or parameter name, before any data is read."""


def solve(name: str, data: ArrayLike, observed: ArrayLike | None = None, **parameters: object) -> Decomposition:
    """Split `data`, whose first axis counts frames: (T, values), (T, H, W) or (T, H, W, bands).

    `observed` is false where an entry is unknown, and may leave out the bands' axis. A method that cannot leave entries
    out sees the mean over frames there. The result is in the data's units: float64 for float64 data, else float32.
    """
    function, values = load_solver(name, parameters), _as_floats(data)
    known = None if observed is None else _as_mask(observed, values.shape)
    if known is not None:
        values[~known] = 0
    scale = max(values.max(), -values.min())
    if not np.isfinite(scale):
        raise ModelError("the data holds NaN or infinity; mark such entries as not observed")
    if scale == 0:
        return Decomposition(values, np.zeros_like(values), converged=True, iterations=0)
    values /= scale

    arguments = [values]
    if "observed" in inspect.signature(function).parameters:
        arguments.append(np.broadcast_to(True, values.shape) if known is None else known)
    elif known is not None:
        np.copyto(values, mean_over_frames(values, known), where=~known)
    shape = values.shape if _SOLVERS[name].keeps_axes else (len(values), -1)
    found: Decomposition = function(*(argument.reshape(shape) for argument in arguments), **parameters)

    low_rank, sparse = (part.reshape(values.shape) for part in (found.low_rank, found.sparse))
    low_rank *= scale
    sparse *= scale
    if known is not None:
        sparse[~known] = 0
    return Decomposition(low_rank, sparse, bool(found.converged), int(found.iterations))


def _as_floats(data: ArrayLike) -> Array:
    given = np.asarray(data)
    if given.dtype.kind not in "buif" or not 2 <= given.ndim <= 4 or given.size == 0:
        raise ModelError(f"the data must be real numbers on 2 to 4 axes, not {given.dtype} of shape {given.shape}")
    return np.array(given, np.float64 if given.dtype == np.float64 else np.float32, order="C")


def _as_mask(observed: ArrayLike, shape: tuple[int, ...]) -> Array:
    known = np.asarray(observed, bool)
    if known.shape != shape:
        if known.shape != shape[:-1] or len(shape) < 4:
            raise ModelError(f"observed has shape {known.shape}, but the data has shape {shape}")
        known = np.broadcast_to(known[..., None], shape)
    if not known.any():
        raise ModelError("no entry is observed, so there is nothing to complete from")
    return np.ascontiguousarray(known)
