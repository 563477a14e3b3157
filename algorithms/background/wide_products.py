"""Products of float32 matrices with a few rows of one value per pixel.

BLAS splits these over threads that then wait for each other, which is many times slower on a machine that is busy.
"""

import numpy as np

from algorithms.arrays import Array, Floats
from algorithms.jit import finite_kernel

_BLOCK = 512  # Columns per step: a block of every row stays in cache between its uses.
_NEGLIGIBLE = np.float32(1e-12)


@finite_kernel
def gram_matrix(rows: Floats) -> Array:
    """rows · rowsᵀ in float64, from (n, p)."""
    gram = np.zeros((len(rows), len(rows)))
    for start in range(0, rows.shape[1], _BLOCK):
        for j in range(len(rows)):
            for k in range(j + 1):
                gram[j, k] += dot(rows[j, start : start + _BLOCK], rows[k, start : start + _BLOCK])
                gram[k, j] = gram[j, k]
    return gram


@finite_kernel
def dot(u: Floats, v: Floats) -> float:
    """The inner product of two (p,)."""
    total = np.float32(0)
    for i in range(u.size):
        total += u[i] * v[i]
    return float(total)


@finite_kernel
def mix_rows(weights: Array, rows: Floats, out: Floats) -> None:
    """out ← weights · rows, as (m, p) from (m, n) and (n, p). `out` may be some of the rows.

    Negligible results become zero: an area that stays black would decay to denormal numbers, which are slow.
    """
    sums = np.empty((len(out), _BLOCK), np.float32)
    last = len(rows) - 1
    for start in range(0, rows.shape[1], _BLOCK):
        stop = start + _BLOCK
        sums[:] = 0
        for j in range(len(out)):
            total = sums[j]
            # Three rows at a time, since the stores are the cost. Rows past the last get no weight.
            for k in range(0, len(rows), 3):
                a, b, c = rows[k, start:stop], rows[min(k + 1, last), start:stop], rows[min(k + 2, last), start:stop]
                wa = np.float32(weights[j, k])
                wb = np.float32(weights[j, k + 1] if k + 1 <= last else 0)
                wc = np.float32(weights[j, k + 2] if k + 2 <= last else 0)
                for i in range(a.size):
                    total[i] += wa * a[i] + wb * b[i] + wc * c[i]
        for j in range(len(out)):
            total, target = sums[j], out[j, start:stop]
            for i in range(target.size):
                target[i] = total[i] if abs(total[i]) > _NEGLIGIBLE else np.float32(0)
