"""The decision: a small U-Net over the cells, evaluated only in the tiles that are asked for.

Outside those tiles every activation is zero, as it was in training, so a frame costs in proportion to what moves.
"""

from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Literal, NamedTuple

import numpy as np
from numpy import float32 as f32
from numpy import uint64 as u64

from algorithms.arrays import Array, Floats
from algorithms.background.adaptive.convolution import LANES, convolve_block
from algorithms.background.adaptive.grid import TILE, Flags
from algorithms.jit import finite_kernel, inline

Weights = Mapping[str, Floats]
"""For each layer `name`, (outputs, inputs, size, size), and `name.bias`, (outputs,)."""


class Layer(NamedTuple):
    """output = relu(convolution(source) + skip). The sizes of kernels and channels are those of the weights."""

    name: str
    source: str
    kind: Literal["down", "same", "up"]
    """`down` has a stride of 2. `up` is a 1x1 convolution whose outputs are (2, 2, channels), for four positions."""
    level: int
    """The output has a position for each 2**level cells in both directions."""
    skip: str | None = None
    rectified: bool = True


LAYERS = (
    Layer("down1", "features", "down", 1),
    Layer("encode1", "down1", "same", 1, skip="down1"),
    Layer("down2", "encode1", "down", 2),
    Layer("encode2", "down2", "same", 2, skip="down2"),
    Layer("down3", "encode2", "down", 3),
    Layer("encode3", "down3", "same", 3, skip="down3"),
    Layer("down4", "encode3", "down", 4),
    Layer("encode4", "down4", "same", 4, skip="down4"),
    Layer("decode4", "encode4", "same", 4, skip="encode4"),
    Layer("up3", "decode4", "up", 3, skip="encode3"),
    Layer("decode3", "up3", "same", 3, skip="up3"),
    Layer("up2", "decode3", "up", 2, skip="encode2"),
    Layer("decode2", "up2", "same", 2, skip="up2"),
    Layer("up1", "decode2", "up", 1, skip="encode1"),
    Layer("decode1", "up1", "same", 1),
    Layer("up0", "decode1", "up", 0, rectified=False),
    Layer("decode0", "features", "same", 0, skip="up0"),
    Layer("logits", "decode0", "same", 0, rectified=False),
)
"""Levels 0 to 2 exist in the active tiles, and levels 3 and 4 in each square of 2x2 tiles that has an active one."""

_STEP = np.dtype([
    (field, np.int64)
    for field in (
        "side", "coarse", "source", "source_row", "source_column", "target", "target_row", "target_column", "skip",
        "rectified", "padded", "first_tap", "taps", "first_block", "blocks", "vectors", "first_weight",
    )
])  # fmt: skip
"""A layer for the kernel: it visits side x side positions in each tile, or in each square of tiles if `coarse`."""


@cache
def shipped_weights() -> Weights:
    """The weights that `python -m training` makes. training/README.md is their model card."""
    with files(__package__).joinpath("weights.npz").open("rb") as file, np.load(file) as stored:
        return {name: stored[name].astype(f32) for name in stored}


class Network:
    """Fill `features`, call `run`, and read `logits`.

    Args:
        tiles: The rows and columns of tiles, both even.
    """

    def __init__(self, tiles: tuple[int, int], weights: Weights) -> None:
        rows, columns = tiles[0] * TILE, tiles[1] * TILE
        # A spare row keeps the planes from competing for the same sets of the cache.
        shapes = {"features": (weights["down1"].shape[1], rows + 1, columns)}
        for layer in LAYERS:
            channels = len(weights[layer.name]) // (4 if layer.kind == "up" else 1)
            # A border of zeros is the padding of the 3x3 kernels.
            shapes[layer.name] = (rows >> layer.level) + 2, (columns >> layer.level) + 2, -(-channels // LANES) * LANES
        ends = np.cumsum([np.prod(shape) for shape in shapes.values()])
        self._values = _aligned(np.zeros(ends[-1], f32))
        parts = zip(shapes.items(), np.split(self._values, ends[:-1]), strict=True)
        maps = {name: part.reshape(shape) for (name, shape), part in parts}
        self.features: Floats = maps["features"]
        """(planes, rows + 1, columns)."""
        self.logits: Floats = maps["logits"]
        """(1 + rows + 1, 1 + columns + 1, `LANES`), of which the first two channels count, in the active tiles."""
        maps = {name: m.transpose(1, 2, 0) if name == "features" else m[1:-1, 1:-1] for name, m in maps.items()}
        steps, offsets, packed = [], list[int](), list[Floats]()
        for layer in LAYERS:
            kernel, source, target = weights[layer.name], maps[layer.source], maps[layer.name]
            (source_row, source_column, source_channel), (target_row, target_column, _) = map(
                _strides, (source, target)
            )
            size, stride, spread = kernel.shape[2], 1 + (layer.kind == "down"), 1 + (layer.kind == "up")
            y, x, channel = np.indices((size, size, kernel.shape[1])).reshape(3, -1)
            taps = (y - (size - 1) // 2) * source_row + (x - (size - 1) // 2) * source_column + channel * source_channel
            y, x, block = np.indices((spread, spread, target.shape[2] // LANES)).reshape(3, -1)
            blocks = y * target_row + x * target_column + block * LANES
            vectors = next(count for count in (2, 3, 1) if len(blocks) % count == 0)
            coarse = 2**layer.level >= TILE
            steps.append((
                ((1 + coarse) * TILE >> layer.level) // spread, coarse,
                self._offset(source), stride * source_row, stride * source_column,
                self._offset(target), spread * target_row, spread * target_column,
                self._offset(maps[layer.skip or layer.name]) - self._offset(target), layer.rectified, layer.level > 0,
                len(offsets), len(taps), len(offsets) + len(taps), len(blocks), vectors, sum(map(len, packed)),
            ))  # fmt: skip
            offsets += [*taps, *blocks]
            packed.append(_packed(kernel, weights[f"{layer.name}.bias"], vectors))
        self._steps, self._offsets = np.array(steps, _STEP), np.array(offsets, np.int64)
        self._weights = _aligned(np.concatenate(packed))

    def run(self, active: Flags) -> None:
        """Evaluate the tiles that are non-zero in `active`, which is (rows, columns) of tiles."""
        _run(active, self._steps, self._offsets, self._weights, self._values)

    def _offset(self, view: Floats) -> int:
        return int(view.ctypes.data - self._values.ctypes.data) // view.itemsize


def _strides(view: Floats) -> list[int]:
    return [stride // view.itemsize for stride in view.strides]


def _aligned(values: Floats) -> Floats:
    """A copy in which no vector straddles two cache lines."""
    room = np.zeros(len(values) + LANES, f32)
    copy = room[-room.ctypes.data // room.itemsize % LANES :][: len(values)]
    copy[:] = values
    return copy


def _packed(kernel: Floats, bias: Floats, vectors: int) -> Floats:
    """Flat (blocks of outputs, 1 + taps, vectors, `LANES`): the order in which `convolve_block` reads them."""
    matrix = np.column_stack([bias, kernel.transpose(0, 2, 3, 1).reshape(len(kernel), -1)])
    matrix = np.pad(matrix, ((0, -len(matrix) % LANES), (0, 0)))
    return matrix.reshape(-1, vectors * LANES, matrix.shape[1]).transpose(0, 2, 1).astype(f32).ravel()


@inline
def _positions(active: Flags, step: Array, sources: Array, targets: Array) -> int:
    """List where a layer reads and writes, and return how many positions that is."""
    count, side, span = 0, step["side"], 1 + step["coarse"]
    for i in range(active.shape[0] // span):
        for j in range(active.shape[1] // span):
            top, left, last = i * span, j * span, span - 1
            if (
                active[top, left]
                | active[top, left + last]
                | active[top + last, left]
                | active[top + last, left + last]
            ):
                for y in range(i * side, (i + 1) * side):
                    for x in range(j * side, (j + 1) * side):
                        sources[u64(count)] = step["source"] + y * step["source_row"] + x * step["source_column"]
                        targets[u64(count)] = step["target"] + y * step["target_row"] + x * step["target_column"]
                        count += 1
    return count


@finite_kernel
def _run(active: Flags, steps: Array, offsets: Array, weights: Floats, values: Floats) -> None:
    """One forward pass. `values` holds every layer's map; `offsets` and `weights` are indexed by `steps`."""
    room = active.size * TILE * TILE + LANES
    sources, targets = np.empty(room, np.int64), np.empty(room, np.int64)
    for step in steps:
        count = _positions(active, step, sources, targets)
        for spare in range(count, count + LANES):  # A short block repeats the first position.
            sources[spare], targets[spare] = sources[0], targets[0]
        floor, vectors = f32(0) if step["rectified"] else np.finfo(f32).min, step["vectors"]
        first_tap, taps, skip = step["first_tap"], step["taps"], step["skip"]
        for first in range(0, count, LANES):
            for block in range(0, step["blocks"], vectors):
                weight, out = step["first_weight"] + block * (1 + taps) * LANES, step["first_block"] + block
                if vectors == 1:
                    convolve_block(
                        values, sources, targets, offsets, weights, first, first_tap, taps, weight, out, skip, floor, 1
                    )
                elif vectors == 2:
                    convolve_block(
                        values, sources, targets, offsets, weights, first, first_tap, taps, weight, out, skip, floor, 2
                    )
                else:
                    convolve_block(
                        values, sources, targets, offsets, weights, first, first_tap, taps, weight, out, skip, floor, 3
                    )
    # The next frame has other tiles, and must find zeros around them.
    for step in steps:
        for position in range(_positions(active, step, sources, targets) if step["padded"] else 0):
            for block in range(step["first_block"], step["first_block"] + step["blocks"]):
                start = u64(targets[u64(position)] + offsets[u64(block)])
                for lane in range(LANES):
                    values[start + u64(lane)] = 0
