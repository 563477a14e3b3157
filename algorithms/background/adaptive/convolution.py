"""The inner loop of a convolution, written in LLVM's portable vectors.

numba's vectoriser cannot keep a block of sums in registers, and without that a convolution runs at half the speed.
"""

from collections.abc import Sequence
from functools import partial
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

LANES = 8
"""The output channels in a vector, and also the positions in a block."""

_VECTOR, _INDEX = ir.VectorType(ir.FloatType(), LANES), ir.IntType(64)
_FAST = ("fast",)


def _emit(vectors: int, context: Any, builder: Any, signature: Any, arguments: Any) -> None:  # noqa: ANN401
    values, sources, targets, offsets, weights = (
        context.make_array(kind)(context, builder, array).data
        for kind, array in zip(signature.args[:5], arguments, strict=False)
    )
    first, first_tap, taps, first_weight, first_output, skip, floor = arguments[5:12]

    def at(pointer: ir.Value, *indices: ir.Value | int) -> ir.Value:
        for index in indices:
            pointer = builder.gep(pointer, [_INDEX(index) if isinstance(index, int) else index])
        return pointer

    def load_vector(pointer: ir.Value, lanes: int = LANES) -> ir.Value:
        return builder.load(builder.bitcast(pointer, ir.VectorType(ir.FloatType(), lanes).as_pointer()), align=4)

    def shuffled(vector: ir.Value, lanes: Sequence[int]) -> ir.Value:
        return builder.shuffle_vector(vector, vector, ir.VectorType(ir.IntType(32), len(lanes))(list(lanes)))

    def broadcast(scalar: ir.Value, lanes: int = LANES) -> ir.Value:
        return shuffled(builder.insert_element(_VECTOR(ir.Undefined), scalar, ir.IntType(32)(0)), [0] * lanes)

    # Two vectors make one register of AVX-512, and LLVM splits them again for other processors.
    width = vectors * LANES
    pieces = [(start, min(2 * LANES, width - start)) for start in range(0, width, 2 * LANES)]
    # Eight or more sums at a time hide the latency of a multiply-add. Beyond 12, AVX2 and NEON run out of registers.
    group = LANES if vectors == 1 or "+avx512f" in context.codegen().magic_tuple()[2] else LANES // 2
    for lanes in (range(start, start + group) for start in range(0, LANES, group)):
        inputs = [at(values, builder.load(at(sources, first, lane))) for lane in lanes]
        biases = [load_vector(at(weights, first_weight, start), count) for start, count in pieces]
        sums = [[cgutils.alloca_once_value(builder, bias) for bias in biases] for _ in lanes]
        with cgutils.for_range(builder, taps) as loop:
            tap = builder.load(at(offsets, first_tap, loop.index))
            row = at(weights, first_weight, width, builder.mul(loop.index, _INDEX(width)))
            factors = [load_vector(at(row, start), count) for start, count in pieces]
            for source, totals in zip(inputs, sums, strict=True):
                value = builder.load(at(source, tap))
                for factor, total in zip(factors, totals, strict=True):
                    product = builder.fmul(broadcast(value, factor.type.count), factor, flags=_FAST)
                    builder.store(builder.fadd(product, builder.load(total), flags=("contract",)), total)
            body = builder.block
        _forbid_unrolling(body.terminator)
        outputs = [at(values, builder.load(at(offsets, first_output, v))) for v in range(vectors)]
        results = []
        for lane, totals in zip(lanes, sums, strict=True):
            start = builder.load(at(targets, first, lane))
            for v, output in enumerate(outputs):
                half = shuffled(builder.load(totals[v // 2]), range(v % 2 * LANES, (v % 2 + 1) * LANES))
                results.append((at(output, start), cgutils.alloca_once_value(builder, half)))
        with builder.if_then(builder.icmp_signed("!=", skip, _INDEX(0))):
            for target, total in results:
                builder.store(builder.fadd(builder.load(total), load_vector(at(target, skip))), total)
        for target, total in results:
            result, least = builder.load(total), broadcast(floor)
            result = builder.select(builder.fcmp_ordered(">", result, least, flags=_FAST), result, least)
            builder.store(result, builder.bitcast(target, _VECTOR.as_pointer()), align=4)


def _forbid_unrolling(back_edge: ir.Instruction) -> None:
    """An unrolled loop runs out of registers."""
    module = back_edge.module
    option = module.add_metadata(["llvm.loop.unroll.disable"])
    loop = ir.MDValue(module, [option], name=str(len(module.metadata)))
    loop.operands = (loop, option)  # LLVM knows a loop's metadata by its reference to itself.
    back_edge.set_metadata("llvm.loop", loop)


def _typed(  # type: ignore[no-untyped-def]
    _context, values, sources, targets, offsets, weights,  # noqa: ANN001
    _first, _first_tap, _taps, _first_weight, _first_output, _skip, _floor, vectors,  # noqa: ANN001
) -> tuple[object, object]:  # fmt: skip
    """For `LANES` positions i from `first`, and each v < vectors:

        w = weights[first_weight:], as (1 + taps, vectors, LANES)
        t = targets[i] + offsets[first_output + v]
        total = w[0, v] + Σ_k values[sources[i] + offsets[first_tap + k]] w[1 + k, v]
        values[t:][:LANES] = max(total + (values[t + skip:][:LANES] if skip else 0), floor)

    `values` and `weights` are flat float32, the other arrays are flat int64, and `vectors` is a literal from 1 to 3.
    """
    signature = types.void(values, sources, targets, offsets, weights, *[types.int64] * 6, types.float32, vectors)
    return signature, partial(_emit, vectors.literal_value)


convolve_block = intrinsic(prefer_literal=True)(_typed)
